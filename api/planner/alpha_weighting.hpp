// Recognises the nodes that weight colour by alpha and then sample it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "api/program/program.hpp"

namespace pixlane::core {

/// The sampler takes each colour times `scale` times alpha, and then alpha, as floats.
struct AlphaWeighting {
  std::vector<PlaneId> planes;  ///< As they were before, with alpha last.
  float scale;
};

/// Empty unless the nodes do just that.
std::optional<AlphaWeighting> alpha_weighting_of(std::span<const Node> nodes);

}  // namespace pixlane::core
