// Fuzzes the code that gives meaning to what libtiff decompresses.
#include "tests/fuzz/images.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) { try_image(bytes, "II"); }
