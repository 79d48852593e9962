// Fuzzes the reader of calibration profiles.
#include "pixlane/profile.hpp"

#include "tests/fuzz/target.hpp"

void pixlane::fuzz::try_input(std::string_view bytes) { expect(!Profile::parse(bytes).text().empty()); }
