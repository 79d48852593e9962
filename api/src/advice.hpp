// The stages that a message advises for turning one format into another. Each works on the format that it is given.
#pragma once

#include <string>

#include "pixlane/format.hpp"

namespace pixlane::core {

/// Whether colour stages can tell what the channels are.
constexpr bool has_colors(Format format) { return !format.is_bands() || format.rgb_first; }

inline std::string stages_to_gray(Format format) { return has_colors(format) ? "gray" : "channel(0)"; }

inline std::string stages_to_rgb(Format format) {
  return format.is_bands() && format.bands < 3 ? "channel(0) | color(rgb)" : "color(rgb)";
}

}  // namespace pixlane::core
