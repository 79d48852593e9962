// Checking pipeline text that a person typed.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/export.hpp"
#include "pixlane/pipeline.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A message for each place that parses but may not mean what its writer thought, such as `gaussian(1,5)`: two values,
/// or a decimal comma? It takes and throws what `Pipeline::parse` does.
std::vector<std::string> doubts_about(std::string_view text, std::span<const std::string> inputs = {});

/// One value as pipeline text spells it, such as `1.2`, `50%` or `[[1, 0, 3], [0, 1, 4]]`. Throws `PipelineError`.
Value parse_value(std::string_view text);

}  // namespace PIXLANE_PUBLIC pixlane
