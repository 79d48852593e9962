// The memory that a prepared program takes.
#include "engine/task.hpp"

namespace pixlane::engine {

std::size_t planning_bytes(const core::Program& program) {
  constexpr std::size_t for_any = 16 << 10;
  constexpr std::size_t for_a_node = 2 << 10;
  std::size_t bytes = for_any + program.nodes.size() * for_a_node + program.planes.size() * sizeof(core::PlaneInfo);
  for (const core::Node& node : program.nodes) bytes += node.weight_bytes();
  return bytes;
}

}  // namespace pixlane::engine
