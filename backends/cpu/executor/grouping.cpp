// The CPU's own limits on which nodes share a group.
#include <algorithm>
#include <map>
#include <span>

#include "backends/cpu/executor/alpha_stages.hpp"
#include "backends/cpu/executor/backend.hpp"

namespace pixlane::cpu {
namespace {

// Every stencil in a group widens the halo that each block recomputes, so long iterations run a few dozen at a time.
constexpr std::ptrdiff_t most_stencils = 32;
// Planning a group takes time that grows with the square of its length.
constexpr std::size_t most_nodes = 1024;

// A block computes its halo again, and a wrapping halo can be far larger than the image. So what comes before a wide
// window is stored instead, once its halo is more than a small part of one thread's share of the image.
bool recomputes_too_much(const core::Program& program, std::span<const core::Node> nodes) {
  if (nodes.back().stencil() == nullptr) return false;
  const core::Size size = program.planes[nodes.back().inputs[0]].size;
  constexpr int always_cheap = 8;
  const core::Size affordable{std::max(always_cheap, size.width / 32), std::max(always_cheap, size.height / 128)};
  const std::map<core::PlaneId, core::Reach> reach = core::reach_of(nodes);
  return std::ranges::any_of(nodes, [&](const core::Node& node) {
    // A point operation costs little beside the window that follows it.
    const int allowance = node.point() != nullptr ? 4 : 1;
    const core::Reach& halo = reach.at(node.outputs[0]);
    return halo.x > allowance * affordable.width || halo.y > allowance * affordable.height;
  });
}

// What does not pass through rings has a group to itself, and joins others in a segment.
bool can_fuse(const core::Program& program, std::span<const core::Node> nodes) {
  return nodes.size() <= most_nodes &&
         std::ranges::count_if(nodes, [](const core::Node& node) { return node.stencil() != nullptr; }) <=
             most_stencils &&
         std::ranges::none_of(nodes, [](const core::Node& node) { return node.samples() || node.keeps_samples(); }) &&
         !recomputes_too_much(program, nodes);
}

}  // namespace

core::Schedule schedule_for(const core::Program& program, bool fusion) {
  const AlphaStages alpha(program);
  const auto can_share = [&](auto nodes, auto /*kept*/) {
    return alpha.are_apart_from(nodes) ? can_fuse(program, nodes) : alpha.is_whole(nodes);
  };
  core::Schedule schedule = core::make_schedule(program, fusion, can_share, core::Buffers::whole_for_gathers);
  alpha.mark(schedule);
  return schedule;
}

}  // namespace pixlane::cpu
