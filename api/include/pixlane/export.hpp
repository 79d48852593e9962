// Marks what the shared libraries export. All else is built hidden.
#pragma once

#ifdef __CUDACC_RTC__
#define PIXLANE_PUBLIC
#else
#define PIXLANE_PUBLIC [[gnu::visibility("default")]]
#endif
/// For the private state of a public class, which would otherwise share its visibility.
#define PIXLANE_PRIVATE [[gnu::visibility("hidden")]]
