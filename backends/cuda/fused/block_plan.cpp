// Plans a block kernel: its passes, the planes between them in shared memory, and the rectangle that a block owns.
#include "backends/cuda/fused/block_plan.hpp"

#include <algorithm>
#include <set>

#include "backends/cuda/kernels/arguments.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

using core::PlaneId;
using core::Reach;

// A stencil's outermost lanes read up to this far past the ends of a row, and so of a slot.
constexpr int guard_bytes = 128;
// Beyond this, recomputing the halo in every block costs more than a second trip through memory.
constexpr int farthest_reach = 32;
constexpr int table_bytes = BlockPlan::most_tables * 256;

class StepFinder {
 public:
  StepFinder(const core::Program& program, std::span<const core::Node> nodes, BlockPlan& plan)
      : program_(program), reach_(core::reach_of(nodes)), plan_(plan) {
    for (const core::Node& node : nodes) {
      for (const PlaneId plane : node.outputs) maker_[plane] = &node;
    }
  }

  void add_node(const core::Node& node) {
    BlockPlan::Step step{&node, node.tile() != nullptr ? Reach{} : reach_.at(node.outputs[0])};
    const core::Stencil* stencil = node.stencil();
    const Reach window = stencil == nullptr
                             ? Reach{}
                             : Reach{step.reach.x + stencil->radius_x(), step.reach.y + stencil->radius_y(),
                                     stencil->border == Border::wrap};
    BlockPlan::Step pass{nullptr, window};
    std::vector<PlaneId> computed;
    for (const PlaneId plane : node.inputs) {
      // A border overwrites what lies past the edge, so a plane that repeats there, or is read twice, needs a copy.
      const auto found = made_.find(plane);
      if (found != made_.end() && (stencil == nullptr || window.wraps ||
                                   (!reach_.at(plane).wraps && std::ranges::count(step.inputs, found->second) == 0))) {
        step.inputs.push_back(found->second);
      } else {
        computed.push_back(plane);
        step.inputs.push_back(add_slot(plane, window));
        pass.outputs.push_back(step.inputs.back());
      }
    }
    if (!computed.empty()) add_pass(pass, computed);
    for (const PlaneId plane : stencil != nullptr ? node.outputs : std::vector<PlaneId>())
      step.outputs.push_back(made_[plane] = add_slot(plane, step.reach));
    add_step(step);
  }

  void add_pass(BlockPlan::Step pass, std::span<const PlaneId> wanted) {
    std::set<PlaneId> seen;
    for (const PlaneId plane : wanted) find_inputs(plane, seen, pass.inputs);
    if (pass.outputs.empty() && can_store_directly(pass, seen)) {
      plan_.steps.back().outputs.clear();
      plan_.slots.pop_back();
    } else {
      add_step(std::move(pass));
    }
  }

 private:
  // The last stencil can finish its pixels from registers if they need no other stencil, and no load to wait for.
  [[nodiscard]] bool can_store_directly(const BlockPlan::Step& pass, const std::set<PlaneId>& read) const {
    const auto loaded = [&](PlaneId plane) { return !maker_.contains(plane) && !program_.planes[plane].constant; };
    return pass.inputs.size() == 1 && pass.inputs == plan_.steps.back().outputs && std::ranges::none_of(read, loaded);
  }

  std::size_t add_slot(PlaneId plane, const Reach& reach) {
    plan_.slots.push_back({plane, program_.planes[plane].type, reach, plan_.steps.size(), plan_.steps.size()});
    return plan_.slots.size() - 1;
  }

  void add_step(BlockPlan::Step step) {
    for (const std::size_t slot : step.inputs) plan_.slots[slot].last_step = plan_.steps.size();
    plan_.steps.push_back(std::move(step));
  }

  // A pass recomputes the point operations that it needs, from the outputs of stencils and from the group's loads.
  void find_inputs(PlaneId plane, std::set<PlaneId>& seen, std::vector<std::size_t>& slots) const {
    if (!seen.insert(plane).second) return;
    if (const auto made = made_.find(plane); made != made_.end()) {
      slots.push_back(made->second);
    } else if (const auto maker = maker_.find(plane); maker != maker_.end()) {
      for (const PlaneId input : maker->second->inputs) find_inputs(input, seen, slots);
    }
  }

  const core::Program& program_;
  std::map<PlaneId, Reach> reach_;
  BlockPlan& plan_;
  std::map<PlaneId, const core::Node*> maker_;
  std::map<PlaneId, std::size_t> made_;  // The slots that hold the outputs of stencils.
};

// Gives each slot the lowest place that no slot in use at the same time has.
void place_slots(BlockPlan& plan, bool counters) {
  std::vector<std::pair<int, int>> places;
  plan.bytes = 0;
  for (BlockPlan::Slot& slot : plan.slots) {
    const int row = plan.width * size_of(slot.type);
    const int size = (plan.own_height + 2 * slot.reach.y) * row + 2 * guard_bytes;
    std::vector<std::pair<int, int>> taken;
    for (std::size_t other = 0; other < places.size(); ++other) {
      if (plan.slots[other].last_step >= slot.first_step) taken.push_back(places[other]);
    }
    std::ranges::sort(taken);
    int start = 0;
    for (const auto& [begin, end] : taken) start = start + size <= begin ? start : std::max(start, end);
    places.emplace_back(start, start + size);
    slot.offset = start + guard_bytes + slot.reach.y * row;
    plan.bytes = std::max(plan.bytes, start + size);
  }
  plan.counts_offset = plan.bytes;
  if (counters) plan.bytes += plan.warps * kernels::digit_values * static_cast<int>(sizeof(ops::u32));
}

// The work for each useful pixel, made dearer where so few blocks fit a multiprocessor that barriers leave it idle.
double cost_of(const BlockPlan& plan, const Reach& reach) {
  constexpr double roomy_bytes = 36 << 10;  // Six blocks on an H100.
  const double waste =
      static_cast<double>(plan.width) * (plan.own_height + 2 * reach.y + 4) / plan.own_width / plan.own_height;
  return waste * (1 + std::max(0.0, plan.bytes / roomy_bytes - 1) / 3);
}

}  // namespace

std::optional<BlockPlan> BlockPlan::make(const core::Program& program, std::span<const core::Node> nodes,
                                         std::span<const PlaneId> stored, const Architecture& architecture) {
  BlockPlan plan;
  StepFinder finder(program, nodes, plan);
  std::size_t planes = 1;
  for (const core::Node& node : nodes) {
    if (node.point() == nullptr) finder.add_node(node);
    if (node.stencil() != nullptr) planes = std::max(planes, node.inputs.size());
  }
  const ops::Tile* tile = nodes.back().tile();
  if (tile == nullptr) finder.add_pass({}, stored);
  Reach reach;
  for (const Slot& slot : plan.slots) reach = {std::max(reach.x, slot.reach.x), std::max(reach.y, slot.reach.y)};
  const int unit = tile != nullptr ? tile->size : 1;
  if (std::max(reach.x, reach.y) > farthest_reach || unit > 256) return std::nullopt;
  plan.margin = core::round_up(reach.x, 8);
  plan.warps = planes == 3 ? 6 : 4;  // More warps mean shorter strips, each with its own halo.

  std::optional<BlockPlan> best;
  for (const int width : {256, 128}) {
    for (const int height : {96, 64, 48, 32, 24, 16, 8}) {
      plan.width = width;
      plan.own_width = (width - 2 * plan.margin) / unit * unit;
      plan.own_height = std::max(height / unit, 1) * unit;
      if (plan.own_width == 0 || plan.own_height < reach.y) continue;
      place_slots(plan, tile != nullptr);
      const bool fits = static_cast<std::size_t>(plan.bytes) + table_bytes <= architecture.shared_bytes;
      if (fits && (!best || cost_of(plan, reach) < cost_of(*best, reach))) best = plan;
    }
  }
  return best;
}

}  // namespace pixlane::gpu
