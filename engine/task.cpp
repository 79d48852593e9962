// The memory that a prepared program takes.
#include "engine/task.hpp"

namespace pixlane::engine {

std::size_t planning_bytes(const core::Program& program) {
  constexpr std::size_t for_any = 16 << 10;
  constexpr std::size_t for_a_node = 2 << 10;
  // Up to six taps of eight bytes for each row or column, on whichever side has more.
  constexpr std::size_t for_a_line = 48;
  std::size_t bytes = for_any + program.nodes.size() * for_a_node + program.planes.size() * sizeof(core::PlaneInfo);
  for (const core::Node& node : program.nodes) {
    if (node.point() != nullptr && node.point()->table) bytes += node.point()->table->size();
    if (const auto* resample = node.as<core::Resample>()) {
      for (const core::ResampleAxis& axis : {resample->across, resample->down})
        bytes += for_a_line * std::max(axis.from, axis.to);
    }
    if (node.stencil() == nullptr) continue;
    if (const auto* dense = std::get_if<core::Dense>(&node.stencil()->filter))
      bytes += dense->weights.size() * sizeof(float);
    if (const auto* separable = std::get_if<core::Separable>(&node.stencil()->filter))
      bytes += (separable->across.size() + separable->down.size()) * sizeof(float);
  }
  return bytes;
}

}  // namespace pixlane::engine
