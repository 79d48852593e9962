// Fuzzes the PNM, PAM and PFM readers.
#include "tests/fuzz/images.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) { try_image(bytes, "P"); }
