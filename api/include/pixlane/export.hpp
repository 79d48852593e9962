// Marks what the shared libraries export. All else is built hidden.
#pragma once

#define PIXLANE_PUBLIC [[gnu::visibility("default")]]
/// For the private state of a public class, which would otherwise share its visibility.
#define PIXLANE_PRIVATE [[gnu::visibility("hidden")]]
