// Recognises the nodes that weight colour by alpha and then resample it.
#include "backends/cuda/launch/alpha_weighting.hpp"

#include <algorithm>

namespace pixlane::gpu {

std::optional<AlphaWeighting> alpha_weighting_of(std::span<const core::Node> nodes) {
  // Within the resample's own stage, every cast is to floats, and every product has the same scale.
  if (nodes.size() < 2 || nodes.back().as<core::Resample>() == nullptr || nodes[0].pass != nodes.back().pass)
    return std::nullopt;
  const auto maker_of = [&](core::PlaneId plane) -> const core::Node* {
    const auto makes_it = [&](const core::Node& node) { return node.outputs[0] == plane; };
    const auto found = std::ranges::find_if(nodes, makes_it);
    return found == nodes.end() ? nullptr : &*found;
  };
  const std::vector<core::PlaneId>& inputs = nodes.back().inputs;
  AlphaWeighting weighting{inputs, 0};
  for (core::PlaneId& colour : std::span(weighting.planes).first(inputs.size() - 1)) {
    const core::Node* product = maker_of(colour);
    if (product == nullptr || product->point_as<ops::Multiply>() == nullptr || product->inputs[1] != inputs.back())
      return std::nullopt;
    colour = product->inputs[0];
    weighting.scale = product->point_as<ops::Multiply>()->scale;
  }
  for (core::PlaneId& plane : weighting.planes) {
    if (const core::Node* cast = maker_of(plane); cast != nullptr && cast->point_as<ops::Cast>() != nullptr)
      plane = cast->inputs[0];
    if (maker_of(plane) != nullptr) return std::nullopt;
  }
  return inputs.size() > 1 ? std::optional(weighting) : std::nullopt;
}

}  // namespace pixlane::gpu
