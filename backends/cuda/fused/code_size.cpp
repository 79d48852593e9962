// How much a generated kernel may hold.
#include "backends/cuda/fused/code_size.hpp"

#include <algorithm>
#include <type_traits>
#include <unordered_set>

#include "backends/cuda/fused/block_plan.hpp"
#include "backends/cuda/fused/window_type.hpp"
#include "backends/cuda/kernels/arguments.hpp"

namespace pixlane::gpu {
namespace {

using core::Node;

// A kernel's argument has 4,096. The rest is for its extent, its padding and the channels that pass through.
constexpr std::size_t most_argument_bytes = 3600;

int size_of_node(const core::Program& program, const Node& node) {
  if (node.stencil() != nullptr)
    return 6 + 2 * static_cast<int>(node.inputs.size()) + taps_a_sample(*node.stencil()) / 2;
  if (node.point() == nullptr) return 1;
  const auto is_series = []<class Operation>(const Operation& /*operation*/) {
    return std::is_base_of_v<ops::OnFloats<Operation::inputs, ops::Effort::curve>, Operation>;
  };
  return (std::visit(is_series, node.point()->operation) ? 4 : 1) + (program.reads_neighbours(node) ? 2 : 0);
}

// Each takes shared memory.
bool has_too_many_tables(std::span<const Node> nodes) {
  const auto has_table = [](const Node& node) { return node.point() != nullptr && node.point()->table; };
  return std::ranges::count_if(nodes, has_table) > BlockPlan::most_tables;
}

// At most: every plane that is loaded or stored may have a port to itself.
std::size_t argument_bytes(const core::Program& program, std::span<const Node> points, std::size_t kept) {
  std::size_t bytes = kept * sizeof(kernels::Surface);
  std::unordered_set<core::PlaneId> known;
  for (const Node& node : points) {
    bytes += node.point()->parameter_bytes();
    for (const core::PlaneId plane : node.inputs) {
      const core::PlaneInfo& info = program.planes[plane];
      if (!known.insert(plane).second) continue;
      bytes += info.constant ? sizeof(float) : sizeof(kernels::Surface);
      if (info.view && info.view->neighbour.border == Border::constant) bytes += max_channels * sizeof(float);
    }
    known.insert(node.outputs.begin(), node.outputs.end());
  }
  return bytes;
}

}  // namespace

int code_size(const core::Program& program, std::span<const Node> nodes) {
  int size = 0;
  for (const Node& node : nodes) size += size_of_node(program, node);
  return size;
}

bool is_too_large(const core::Program& program, std::span<const Node> nodes, std::size_t kept) {
  if (has_too_many_tables(nodes)) return true;
  if (!std::ranges::all_of(nodes, &Node::point)) return code_size(program, nodes) > largest_code_size;
  return code_size(program, nodes) * shortest_chunk > largest_code_size * longest_chunk ||
         argument_bytes(program, nodes, kept) > most_argument_bytes;
}

}  // namespace pixlane::gpu
