// Recognises the nodes that a stencil's kernel takes with it.
#include "backends/cuda/launch/lone_window.hpp"

namespace pixlane::gpu {
namespace {

// For each plane: one that sharpens or, for integer samples, that between two casts.
std::size_t nodes_a_plane(std::span<const core::Node> nodes) { return (nodes.size() - 1) / nodes[0].outputs.size(); }

}  // namespace

bool is_unsharp(std::span<const core::Node> nodes) {
  if (nodes.size() < 2 || nodes[0].stencil() == nullptr) return false;
  const core::Node& blur = nodes[0];
  const std::size_t steps = nodes_a_plane(nodes);
  if ((steps != 1 && steps != 3) || nodes.size() != 1 + steps * blur.outputs.size()) return false;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    const core::Node& node = nodes[i];
    const std::size_t c = (i - 1) / steps;
    const std::size_t step = (i - 1) % steps;
    const bool is_its_kind = step == steps / 2
                                 ? node.point_as<ops::Sharpen>() != nullptr && node.inputs[1] == blur.outputs[c]
                                 : node.point_as<ops::Cast>() != nullptr;
    if (!is_its_kind || node.pass != blur.pass) return false;
    if (node.inputs[0] != (step == 0 ? blur.inputs[c] : nodes[i - 1].outputs[0])) return false;
  }
  return true;
}

std::span<const core::Node> before_table(std::span<const core::Node> nodes) {
  constexpr std::size_t table_bytes = 256;
  const std::size_t planes = nodes[0].outputs.size();
  if (nodes.size() <= planes || !is_lone_window(nodes.first(nodes.size() - planes))) return nodes;
  const std::span<const core::Node> window = nodes.first(nodes.size() - planes);
  const std::vector<core::PlaneId> results = results_of(window);
  for (std::size_t c = 0; c < planes; ++c) {
    const core::Node& node = nodes[window.size() + c];
    if (node.point() == nullptr || node.weight_bytes() != table_bytes || node.inputs[0] != results[c] ||
        node.point()->table != nodes[window.size()].point()->table)
      return nodes;
  }
  return window;
}

std::vector<core::PlaneId> results_of(std::span<const core::Node> nodes) {
  std::vector<core::PlaneId> results = nodes[0].outputs;
  for (std::size_t c = 0; c < results.size() && nodes.size() > 1; ++c)
    results[c] = nodes[(c + 1) * nodes_a_plane(nodes)].outputs[0];
  return results;
}

std::optional<ops::Sharpen> sharpening_of(std::span<const core::Node> nodes) {
  if (nodes.size() == 1) return std::nullopt;
  return *nodes[1 + nodes_a_plane(nodes) / 2].point_as<ops::Sharpen>();
}

}  // namespace pixlane::gpu
