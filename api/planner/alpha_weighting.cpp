// Recognises the nodes that weight colour by alpha and then sample it.
#include "api/planner/alpha_weighting.hpp"

#include <algorithm>

namespace pixlane::core {

std::optional<AlphaWeighting> alpha_weighting_of(std::span<const Node> nodes) {
  // Within the sampler's own stage, every cast is to floats, and every product has the same scale.
  if (nodes.size() < 2 || !nodes.back().samples() || nodes[0].pass != nodes.back().pass) return std::nullopt;
  const auto maker_of = [&](PlaneId plane) -> const Node* {
    const auto makes_it = [&](const Node& node) { return node.outputs[0] == plane; };
    const auto found = std::ranges::find_if(nodes, makes_it);
    return found == nodes.end() ? nullptr : &*found;
  };
  const std::span<const PlaneId> inputs = nodes.back().source();
  AlphaWeighting weighting{{inputs.begin(), inputs.end()}, 0};
  for (PlaneId& colour : std::span(weighting.planes).first(inputs.size() - 1)) {
    const Node* product = maker_of(colour);
    if (product == nullptr || product->point_as<ops::Multiply>() == nullptr || product->inputs[1] != inputs.back())
      return std::nullopt;
    colour = product->inputs[0];
    weighting.scale = product->point_as<ops::Multiply>()->scale;
  }
  for (PlaneId& plane : weighting.planes) {
    if (const Node* cast = maker_of(plane); cast != nullptr && cast->point_as<ops::Cast>() != nullptr)
      plane = cast->inputs[0];
    if (maker_of(plane) != nullptr) return std::nullopt;
  }
  return inputs.size() > 1 ? std::optional(weighting) : std::nullopt;
}

}  // namespace pixlane::core
