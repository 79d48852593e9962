// Rough times of the ways to run stencils.
#include "backends/cuda/fused/stencil_times.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "api/planner/schedule.hpp"
#include "backends/cuda/launch/lone_window.hpp"
#include "support/overloaded.hpp"

namespace pixlane::gpu {
namespace {

using core::Node;

// To read or to write one byte of each pixel.
constexpr double byte_time = 12;

// One plane's window.
struct Subject {
  Subject(const core::Program& program, const Node& node)
      : stencil(*node.stencil()),
        planes(static_cast<double>(node.inputs.size())),
        type(program.planes[node.inputs[0]].type),
        width(stencil.window.width),
        sides(width + stencil.window.height),
        area(width * stencil.window.height) {}

  [[nodiscard]] double for_floats(double factor) const { return type == SampleType::f32 ? factor : 1; }

  const core::Stencil& stencil;
  double planes;
  SampleType type;
  double width, sides, area;
};

// Its arithmetic in registers. Interleaved channels lengthen the span that a thread unpacks and keeps.
double register_time(const Subject& s, bool interleaved) {
  const double wider = interleaved ? 1 : 0;
  const double kept_spans = 1 + wider * 3 * std::pow(s.width / 11, 4);
  const core::Overloaded time{
      [&](const core::Separable&) {
        return (2.2 + 0.016 * s.sides) * s.sides * (1 + wider * s.width * (s.planes - 1) / 128) * s.for_floats(1.15);
      },
      // The smallest are mostly crosses, whose corners cost nothing.
      [&](const core::Dense&) { return (s.area <= 9 ? 1.3 : 2.2) * s.area * kept_spans * s.for_floats(1.15); },
      [&](const core::Box&) { return 1.3 * s.sides * (1 + wider * s.width / 30) * s.for_floats(s.sides / 11); },
      [&](const core::Extremum& filter) {
        if (filter.separates()) return 1.55 * s.sides * (1 + wider * s.width / 30) * s.for_floats(3);
        return (filter.shape == Shape::disk ? 0.95 * kept_spans : 0.75 * (1 + wider / 2)) * s.area * s.for_floats(1.9);
      },
      [&](const core::Median&) { return 4 * s.area * s.for_floats(2.1); }};
  return s.planes * std::visit(time, s.stencil.filter);
}

// The planes that the nodes take from others, and those that none of them reads.
double memory_time(const core::Program& program, std::span<const Node> nodes) {
  std::set<core::PlaneId> read;
  std::set<core::PlaneId> made;
  for (const Node& node : nodes) {
    read.insert(node.inputs.begin(), node.inputs.end());
    made.insert(node.outputs.begin(), node.outputs.end());
  }
  std::vector<core::PlaneId> moved;
  std::ranges::set_symmetric_difference(read, made, std::back_inserter(moved));
  double bytes = 0;
  for (const core::PlaneId plane : moved) {
    const bool is_tiles = nodes.back().reduces() && made.contains(plane);
    if (!program.planes[plane].constant && !is_tiles) bytes += size_of(program.planes[plane].type);
  }
  return bytes * byte_time;
}

// The nodes from the first on that would share a kernel if no window were fused with anything else.
std::span<const Node> first_part(std::span<const Node> nodes) {
  const auto rest = std::ranges::find_if(nodes.subspan(1), &Node::stencil);
  if (nodes[0].stencil() == nullptr) return {nodes.begin(), rest};
  const auto is_later = [&](const Node& node) { return node.pass != nodes[0].pass; };
  const std::span<const Node> stage(nodes.begin(), std::ranges::find_if(nodes, is_later));
  return is_unsharp(stage) ? stage : nodes.first(1);
}

}  // namespace

double march_time(const core::Program& program, std::span<const Node> nodes) {
  const Subject subject(program, nodes[0]);
  const bool interleaved = subject.planes > 1 && program.inputs[0].spec.format.planes() == 1;
  return std::max(memory_time(program, nodes) + 4 * subject.planes,
                  register_time(subject, interleaved) * (nodes.size() > 1 ? 1.1 : 1));
}

double prebuilt_time(const core::Program& program, std::span<const Node> nodes) {
  const Subject s(program, nodes[0]);
  const core::Overloaded time{
      [&](const core::Separable&) { return std::min(58 + 1.5 * s.sides, 110 + 1.2 * s.sides); },
      [&](const core::Dense&) { return 78 + 1.25 * s.area; },
      [&](const core::Box&) { return s.type == SampleType::u8 ? 130 : 190 * s.for_floats(3.2); },
      [&](const core::Extremum& filter) {
        return (filter.shape == Shape::disk ? 110 + 2.8 * s.width : 125) * s.for_floats(1.7);
      },
      [&](const core::Median&) { return (150 + 3.5 * s.area) * size_of(s.type); }};
  return std::max(1.3 * memory_time(program, nodes),
                  s.planes * (std::visit(time, s.stencil.filter) + (nodes.size() > 1 ? 15 : 0)));
}

double block_time(const core::Program& program, std::span<const Node> nodes) {
  double planes = 0;
  double windows = 0;
  for (const Node& node : nodes) {
    if (node.stencil() == nullptr) continue;
    const Subject subject(program, node);
    planes = std::max(planes, subject.planes);
    // Wider results, as in `unsharp`, leave room for fewer rows in shared memory.
    const int widening = size_of(program.planes[node.outputs[0]].type) - size_of(subject.type);
    windows += register_time(subject, false) + 8 * widening * subject.planes;
  }
  int farthest = 0;
  for (const auto& [plane, reach] : core::reach_of(nodes)) farthest = std::max({farthest, reach.x, reach.y});
  // Each block computes its halo again.
  return std::max(memory_time(program, nodes), 20 * planes + 1.2 * windows * (1 + farthest / 32.0));
}

double time_apart(const core::Program& program, std::span<const Node> nodes) {
  double time = 0;
  while (!nodes.empty()) {
    const std::span<const Node> part = first_part(nodes);
    time += part[0].stencil() != nullptr ? std::min(march_time(program, part), prebuilt_time(program, part))
                                         : memory_time(program, part);
    nodes = nodes.subspan(part.size());
  }
  return time;
}

}  // namespace pixlane::gpu
