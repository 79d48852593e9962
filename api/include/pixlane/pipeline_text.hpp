// Checking pipeline text that a person typed.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/export.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A message for each place that parses but may not mean what its writer thought, such as `gaussian(1,5)`: two values,
/// or a decimal comma? It takes and throws what `Pipeline::parse` does.
std::vector<std::string> doubts_about(std::string_view text, std::span<const std::string> inputs = {});

}  // namespace PIXLANE_PUBLIC pixlane
