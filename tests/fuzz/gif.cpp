// Fuzzes the code that composes a GIF's frames.
#include "tests/fuzz/images.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) { try_image(bytes, "GIF8"); }
