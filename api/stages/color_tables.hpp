// The colours of `colormap`.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "pixlane/stages.hpp"

namespace pixlane::core {

constexpr int color_table_length = 256;

/// In the order of `Colormap`.
const std::vector<std::string>& colormap_names();

/// The u8 levels of red, green and blue.
std::array<std::vector<double>, 3> color_table(Colormap map);

}  // namespace pixlane::core
