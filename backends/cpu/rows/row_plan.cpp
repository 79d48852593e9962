// A fused group as row steps joined by ring buffers.
#include "backends/cpu/rows/row_plan.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <utility>

#include "api/planner/footprints.hpp"
#include "backends/cpu/rows/relay_builder.hpp"
#include "backends/cpu/rows/whole_pixels.hpp"
#include "support/arithmetic.hpp"
#include "support/overloaded.hpp"

namespace pixlane::cpu {
namespace {

using core::PlaneId;
using core::Reach;

ValueBytes converted(RowKernel convert, std::span<const float> values, SampleType type) {
  alignas(ops::u64) const ValueBytes samples = bytes_of(values, type);
  if (convert == nullptr) return samples;
  alignas(ops::u64) ValueBytes result{};
  convert({.in = {samples.data()}, .out = {result.data()}, .count = static_cast<int>(values.size())});
  return result;
}

// The node that takes the luma of a port's pixels, if nothing else in the group reads them.
const core::Node* only_luma_of(const core::Port& port, const core::Group& group) {
  const auto reads_port = [&](const auto& planes) {
    return std::ranges::any_of(
        planes, [&](PlaneId plane) { return plane != core::no_plane && std::ranges::count(port.planes, plane) != 0; });
  };
  if (std::ranges::count_if(group.nodes, reads_port, &core::Node::inputs) != 1 ||
      std::ranges::any_of(group.stores, reads_port, &core::Port::planes))
    return nullptr;
  const core::Node& reader = *std::ranges::find_if(group.nodes, reads_port, &core::Node::inputs);
  return core::is_byte_luma(reader, port) ? &reader : nullptr;
}

// The least reach at which rows repeat. A wrapping window that is taller than the image has seen all of its input
// before its first result. That is simple to arrange only for a group's one stencil, on planes as they are loaded.
int repeating_reach_of(const core::Group& group) {
  const bool simple = !group.nodes.empty() && group.nodes[0].stencil() != nullptr &&
                      std::ranges::count_if(group.nodes, &core::Node::stencil) == 1;
  return simple ? group.size.height : std::numeric_limits<int>::max();
}

StencilKernels kernels_for(const core::Program& program, const core::Node& node, Target target) {
  const core::Stencil& stencil = *node.stencil();
  const SampleType from = program.planes[node.inputs[0]].type;
  const SampleType to = program.planes[node.outputs[0]].type;
  const auto weighted = [&] {
    std::optional<StencilKernels> found = whole_weight_kernels(target, stencil, from, to);
    if (!found && stencil.separates()) found = separable_kernels(target, stencil, from, to);
    return found ? *found : weighted_kernels(target, stencil, from, to);
  };
  const core::Overloaded find{[&](const core::Separable&) { return weighted(); },
                              [&](const core::Dense&) { return weighted(); },
                              [&](const core::Box&) { return box_kernels(target, stencil, from); },
                              [&](const core::Extremum&) { return extremum_kernels(target, stencil, from); },
                              [&](const core::Median&) { return small_median_kernels(target, from); }};
  return std::visit(find, stencil.filter);
}

}  // namespace

// In a group without stencils, a result takes the ring of a plane that nothing reads any more. A long formula's rows
// then stay in the first-level cache.
class RowPlan::SpareRings {
 public:
  SpareRings(const core::Group& group, const LastReaders& readers)
      : readers_(readers), lends_(std::ranges::none_of(group.nodes, &core::Node::stencil)) {}

  // One that is stored gets a ring of its own, which can then be the store itself.
  std::optional<RingId> take(PlaneId plane, int bytes_a_sample) {
    if (!lends_ || readers_.reaches_sink(plane)) return std::nullopt;
    passing_.insert(plane);
    std::vector<RingId>& fitting = spare_[bytes_a_sample];
    if (fitting.empty()) return std::nullopt;
    const RingId ring = fitting.back();
    fitting.pop_back();
    return ring;
  }

  // `reader` is the last node of a step that reads the plane.
  void note_read(PlaneId plane, const core::Node& reader, RingId ring, int bytes_a_sample) {
    if (!readers_.is_read_after(plane, reader) && passing_.erase(plane) != 0) spare_[bytes_a_sample].push_back(ring);
  }

 private:
  const LastReaders& readers_;
  bool lends_;
  std::set<PlaneId> passing_;  // The planes on their way from one point operation to others.
  std::map<int, std::vector<RingId>> spare_;
};

RowPlan::RowPlan(const core::Program& program, const core::Group& group, Target target)
    : size(group.size), repeating_reach_(repeating_reach_of(group)) {
  std::map<const core::Node*, StencilKernels> stencils;
  for (const core::Node& node : group.nodes) {
    if (node.stencil() != nullptr) stencils[&node] = kernels_for(program, node, target);
  }
  if (std::ranges::all_of(stencils, [](const auto& stencil) { return stencil.second.takes_pixels; }))
    channels = alike_channels(program, group);
  for (const auto& [plane, needed] : group.reach) reach = {std::max(reach.x, needed.x), std::max(reach.y, needed.y)};
  for (int index = 0; index < std::ssize(group.loads); ++index) add_load(program, group, index, target);
  const LastReaders readers(group);
  SpareRings spare(group, readers);
  RelayBuilder relay(program, group, readers, target);
  const auto is_there = [&](PlaneId plane) {
    return ring_of.contains(plane) || program.planes[plane].constant || std::ranges::count(relay.outputs(), plane) != 0;
  };
  for (const core::Node& node : group.nodes) {
    // A load may have made it. In whole pixels, the planes of the other channels have no rings.
    if (ring_of.contains(node.outputs[0]) || (node.point() != nullptr && !std::ranges::all_of(node.inputs, is_there)))
      continue;
    if (relay.add(node)) continue;
    add_relay(program, group, relay, target, spare);
    if (relay.add(node)) continue;
    if (node.point() != nullptr) {
      add_point(program, group, node, target, spare);
      continue;
    }
    add_constants(program, group, node.inputs);
    for (std::size_t i = 0; i < node.inputs.size() && node.stencil() != nullptr; i += channels)
      add_stencil(program, node, i, group.reach.at(node.outputs[0]), stencils.at(&node));
  }
  add_relay(program, group, relay, target, spare);
  for (const core::Port& port : group.stores)
    add_constants(program, group, std::span(port.planes).first(port.channels));
  choose_batch();
}

void RowPlan::add_constants(const core::Program& program, const core::Group& group, std::span<const PlaneId> planes) {
  for (const PlaneId plane : planes) {
    const core::PlaneInfo& info = program.planes[plane];
    if (!info.constant || ring_of.contains(plane)) continue;
    // Every row of a constant is the same, so it needs no lead.
    const RingId id = add_plane(program, plane, {group.reach.at(plane).x, 0});
    rings[id].slides = false;
    constants.emplace_back(id, bytes_of(std::vector(channels, *info.constant), info.type));
  }
}

void RowPlan::add_point(const core::Program& program, const core::Group& group, const core::Node& node, Target target,
                        SpareRings& spare) {
  const core::PointOperation& operation = node.point()->operation;
  const SampleType from = program.planes[node.inputs[0]].type;
  const SampleType to = program.planes[node.outputs[0]].type;
  add_constants(program, group, node.inputs);
  add_point_step(program,
                 {.reach = group.reach.at(node.outputs[0]),
                  .kernel = point_kernel(target, operation, from, to),
                  .parameters = parameters_of(operation)},
                 node.inputs, node.outputs, node, spare);
}

void RowPlan::add_relay(const core::Program& program, const core::Group& group, RelayBuilder& relay, Target target,
                        SpareRings& spare) {
  if (relay.pays(channels)) {
    const core::Node& last = *relay.nodes().back();
    add_point_step(
        program,
        {.reach = group.reach.at(last.outputs[0]), .kernel = relay_kernel(target).run, .prepared = relay.build()},
        relay.inputs(), relay.outputs(), last, spare);
  } else {
    for (const core::Node* node : relay.nodes()) add_point(program, group, *node, target, spare);
  }
  relay.clear();
}

void RowPlan::add_point_step(const core::Program& program, Step step, std::span<const PlaneId> inputs,
                             std::span<const PlaneId> outputs, const core::Node& last, SpareRings& spare) {
  const auto bytes = [&](PlaneId plane) { return size_of(program.planes[plane].type); };
  for (const PlaneId plane : inputs) step.inputs.push_back(ring_of.at(plane));
  for (const PlaneId plane : outputs) {
    const std::optional<RingId> used = spare.take(plane, bytes(plane));
    step.outputs.push_back(used ? ring_of[plane] = *used : add_plane(program, plane, step.reach));
  }
  for (const PlaneId plane : inputs) spare.note_read(plane, last, ring_of.at(plane), bytes(plane));
  add_step(std::move(step));
}

void RowPlan::add_load(const core::Program& program, const core::Group& group, int index, Target target) {
  const core::Port& port = group.loads[index];
  const int planes = port.channels / channels;
  if (index == 0) sample_bytes = size_of(port.type);
  Step step{.kind = Step::Kind::load,
            .reach = port.reach,
            .port = index,
            .split = (planes == 1 ? whole_pixel_kernels(target, port.pixel_bytes())
                                  : pixel_kernels(target, port.type, planes))
                         .split,
            .view = port.view,
            .widen = port.view.shift_x != 0 ? widen_kernel(target, port.type) : nullptr};
  if (port.view.is_neighbour()) step.outside = bytes_of(core::fills_of(program, port), port.type);
  if (const core::Node* luma = only_luma_of(port, group)) {
    step.split = luma_kernel(target, port.channels, luma->inputs[0] == port.planes[2]);
    step.outputs = {add_plane(program, luma->outputs[0], port.reach)};
  } else {
    for (const PlaneId plane : std::span(port.planes).first(planes)) {
      step.outputs.push_back(plane == core::no_plane ? add_ring(size_of(port.type), port.reach, port.reach.x)
                                                     : add_plane(program, plane, port.reach));
    }
    rings[step.outputs[0]].may_be_source = planes == 1 && port.view.is_crop();
  }
  add_step(std::move(step));
}

// Taller batches make larger rings, which at some point leave only narrow blocks in the cache.
void RowPlan::choose_batch() {
  if (std::ranges::count(steps, Step::Kind::strips, &Step::kind) == 0) return;
  std::vector<std::size_t> turn_of(rings.size());  // That of each ring's writer.
  std::size_t turn = 0;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    Step& step = steps[index];
    step.shares_turn = index > 0 && step.goes_by_rows() && steps[index - 1].goes_by_rows();
    if (!step.shares_turn) turn = index;
    for (const RingId id : step.inputs) rings[id].batched |= turn_of[id] != turn;
    for (const RingId id : step.outputs) turn_of[id] = turn;
    rings[step.outputs[0]].batched = step.kind == Step::Kind::strips;
  }
  constexpr std::size_t most_added_bytes = 512;
  const std::size_t unbatched = column_bytes();
  // Each row of a batch is a stream for the memory to follow. That weighs more the less there is to compute.
  int tallest = 0;
  for (const Step& step : steps) tallest = std::max(tallest, step.stencil != nullptr ? step.stencil->window.height : 0);
  batch = std::min(tallest > 9 ? most_batch_rows : (tallest > 5 || sample_bytes < 4 ? 8 : 4), size.height);
  while (batch > 4 && column_bytes() > 2 * unbatched + most_added_bytes) batch /= 2;
}

Rect RowPlan::grown(const Rect& block, const Reach& by) const {
  const Rect rect = core::grow(block, by, size);
  return repeats_rows(by) ? Rect{rect.x, 0, rect.width, size.height} : rect;
}

RingId RowPlan::add_ring(int value_bytes, const Reach& ring_reach, int margin) {
  rings.push_back({value_bytes * channels, ring_reach, margin});
  return static_cast<RingId>(rings.size()) - 1;
}

RingId RowPlan::add_plane(const core::Program& program, PlaneId plane, const Reach& plane_reach) {
  return ring_of[plane] = add_ring(size_of(program.planes[plane].type), plane_reach, plane_reach.x);
}

void RowPlan::hold(RingId id, int rows) {
  Ring& ring = rings[id];
  if (!ring.slides) return;
  ring.rows = std::max(ring.rows, ring.reach.wraps && !repeats_rows(ring.reach) ? rows : std::min(rows, size.height));
}

void RowPlan::add_step(Step step, int behind) {
  for (const RingId id : step.inputs) hold(id, rings[id].reach.y - step.reach.y + behind + 1);
  steps.push_back(std::move(step));
}

void RowPlan::add_stencil(const core::Program& program, const core::Node& node, std::size_t index,
                          const Reach& result_reach, const StencilKernels& kernels) {
  const core::Stencil& stencil = *node.stencil();
  taps = std::max(taps, stencil.window.height + most_batch_rows + kernels.taps);
  const Reach window{result_reach.x + stencil.radius_x(), result_reach.y + stencil.radius_y(),
                     stencil.border == Border::wrap};
  const RingId source = ring_of.at(node.inputs[index]);
  Step step{.reach = window,
            .outputs = {source},
            .parameters = &stencil,
            .stencil = &stencil,
            .result_reach = result_reach,
            .fill = converted(kernels.convert, std::span(stencil.fills).subspan(index, channels),
                              program.planes[node.inputs[index]].type),
            // Each of a row's three pieces has the halo again.
            .ends_only = kernels.in_strips && kernels.convert == nullptr && stencil.radius_x() <= strip_pixels,
            .prepared = kernels.prepared};
  const auto then = [&](Step::Kind kind, RowKernel kernel, RingId output) {
    step.kind = kind;
    step.kernel = kernel;
    step.inputs.assign(1, std::exchange(step.outputs[0], output));
    if (kind == Step::Kind::strips && step.ends_only) step.inputs.push_back(source);
    add_step(step,
             kind == Step::Kind::down || kind == Step::Kind::strips ? stencil.radius_y() + kernels.rows_behind : 0);
  };
  then(Step::Kind::pad, kernels.convert, add_ring(kernels.value_bytes, window, window.x));
  if (kernels.across != nullptr)
    then(Step::Kind::across, kernels.across, add_ring(kernels.value_bytes, window, result_reach.x));
  rings[step.outputs[0]].has_fill_row = stencil.border == Border::constant;
  step.reach = result_reach;
  if (kernels.state_rows > 0) {
    step.state_gap = kernels.state_has_halo ? core::round_up(2 * stencil.radius_x(), strip_pixels) + strip_pixels : 0;
    step.state = add_ring(kernels.state_bytes, {}, result_reach.x + (3 * step.state_gap + strip_pixels) / 2);
    rings[step.state].rows = std::min(kernels.state_rows, size.height + 2 * result_reach.y + 3);
    rings[step.state].slides = false;
  }
  const Step::Kind down = kernels.in_strips ? Step::Kind::strips : Step::Kind::down;
  if (kernels.finish != nullptr) then(down, kernels.down, add_ring(kernels.value_bytes, result_reach, result_reach.x));
  then(kernels.finish != nullptr ? Step::Kind::point : down, kernels.finish != nullptr ? kernels.finish : kernels.down,
       add_plane(program, node.outputs[index], result_reach));
}

void RowPlan::keep(PlaneId plane, int rows, bool in_working_memory) {
  const RingId id = ring_of.at(plane);
  hold(id, rings[id].reach.y + rows);
  rings[id].batched = true;
  if (in_working_memory) rings[id].may_be_source = false;
}

void RowPlan::store_in_place(std::span<const RingId> stored) {
  const auto can = [&](RingId id) {
    const auto writes = [&](const Step& step) {
      return (step.kind == Step::Kind::strips || step.kind == Step::Kind::point) &&
             std::ranges::count(step.outputs, id) != 0;
    };
    const auto reads = [&](const Step& step) { return std::ranges::count(step.inputs, id) != 0; };
    return std::ranges::count(stored, id) == 1 && std::ranges::any_of(steps, writes) &&
           std::ranges::none_of(steps, reads) && rings[id].reach.x == 0 && rings[id].reach.y == 0;
  };
  if (!std::ranges::all_of(stored, can)) return;
  for (int index = 0; index < std::ssize(stored); ++index) rings[stored[index]].store = index;
}

int RowPlan::rows_of(const Ring& ring) const { return ring.slides && ring.batched ? ring.rows + batch - 1 : ring.rows; }

std::size_t RowPlan::column_bytes() const {
  std::size_t bytes = 0;
  for (const Ring& ring : rings) bytes += static_cast<std::size_t>(rows_of(ring)) * ring.value_bytes;
  return std::max<std::size_t>(bytes, 1);
}

}  // namespace pixlane::cpu
