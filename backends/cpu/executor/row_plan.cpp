// A fused group as row steps joined by ring buffers.
#include "backends/cpu/executor/row_plan.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <utility>

#include "api/planner/footprints.hpp"
#include "api/program/sample_types.hpp"
#include "support/overloaded.hpp"

namespace pixlane::cpu {
namespace {

using core::PlaneId;
using core::Reach;

ValueBytes bytes_of(float value, SampleType type) {
  ValueBytes bytes{};
  with_sample_type(type, [&]<class T>() {
    const auto sample = static_cast<T>(value);
    std::memcpy(bytes.data(), &sample, sizeof sample);
  });
  return bytes;
}

ValueBytes converted(RowKernel convert, float value, SampleType type) {
  alignas(ops::u64) const ValueBytes sample = bytes_of(value, type);
  alignas(ops::u64) ValueBytes result{};
  convert({.in = {sample.data()}, .out = {result.data()}, .count = 1});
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

StencilKernels kernels_for(const core::Stencil& stencil, SampleType from, SampleType to, Target target) {
  const core::Overloaded find{
      [&](const core::Separable&) { return separable_kernels(target, stencil, from, to); },
      [&](const core::Dense&) { return dense_kernels(target, stencil, from, to); },
      [&](const core::Box&) { return box_kernels(target, stencil, from); },
      [&](const core::Extremum&) { return extremum_kernels(target, stencil, from); },
      [](const core::Median&) -> StencilKernels { throw std::logic_error("a median has a kernel to itself"); }};
  return std::visit(find, stencil.filter);
}

}  // namespace

RowPlan::RowPlan(const core::Program& program, const core::Group& group, Target target)
    : size(group.size), repeating_reach_(repeating_reach_of(group)) {
  for (const auto& [plane, needed] : group.reach) {
    reach = {std::max(reach.x, needed.x), std::max(reach.y, needed.y)};
    const core::PlaneInfo& info = program.planes[plane];
    // Every row of a constant is the same, so it needs no lead.
    if (info.constant)
      constants.emplace_back(add_plane(program, plane, {needed.x, 0}), bytes_of(*info.constant, info.type));
  }
  for (std::size_t index = 0; index < group.loads.size(); ++index) {
    const core::Port& port = group.loads[index];
    Step step{.kind = Step::Kind::load,
              .reach = port.reach,
              .port = static_cast<int>(index),
              .split = pixel_kernels(target, port.type, port.channels).split,
              .view = port.view,
              .widen = port.view.shift_x != 0 ? widen_kernel(target) : nullptr};
    if (const core::Node* luma = only_luma_of(port, group)) {
      step.split = luma_kernel(target, port.channels, luma->inputs[0] == port.planes[2]);
      step.outputs = {add_plane(program, luma->outputs[0], port.reach)};
      add_step(std::move(step));
      continue;
    }
    for (int c = 0; c < port.channels; ++c) {
      const PlaneId plane = port.planes[c];
      step.outputs.push_back(plane == core::no_plane ? add_ring(size_of(port.type), port.reach, port.reach.x)
                                                     : add_plane(program, plane, port.reach));
    }
    rings[step.outputs[0]].may_be_source = port.channels == 1 && !port.view.enlarges();
    add_step(std::move(step));
  }
  for (const core::Node& node : group.nodes) {
    if (node.reduces() || ring_of.contains(node.outputs[0])) continue;
    const Reach& needed = group.reach.at(node.outputs[0]);
    if (node.stencil() != nullptr) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) add_stencil(program, node, i, needed, target);
      continue;
    }
    const core::PointOperation& operation = node.point()->operation;
    Step step{.reach = needed,
              .kernel = point_kernel(target, operation, program.planes[node.inputs[0]].type,
                                     program.planes[node.outputs[0]].type),
              .parameters = std::visit([](const auto& held) -> const void* { return &held; }, operation)};
    for (const PlaneId plane : node.inputs) step.inputs.push_back(ring_of.at(plane));
    for (const PlaneId plane : node.outputs) step.outputs.push_back(add_plane(program, plane, needed));
    add_step(std::move(step));
  }
}

Rect RowPlan::grown(const Rect& block, const Reach& by) const {
  const Rect rect = core::grow(block, by, size);
  return repeats_rows(by) ? Rect{rect.x, 0, rect.width, size.height} : rect;
}

RingId RowPlan::add_ring(int value_bytes, const Reach& ring_reach, int margin) {
  rings.push_back({value_bytes, ring_reach, margin});
  return static_cast<RingId>(rings.size()) - 1;
}

RingId RowPlan::add_plane(const core::Program& program, PlaneId plane, const Reach& plane_reach) {
  return ring_of[plane] = add_ring(size_of(program.planes[plane].type), plane_reach, plane_reach.x);
}

void RowPlan::hold(RingId id, int rows) {
  Ring& ring = rings[id];
  if (std::ranges::count(constants, id, &std::pair<RingId, ValueBytes>::first) != 0) return;
  ring.rows = std::max(ring.rows, ring.reach.wraps && !repeats_rows(ring.reach) ? rows : std::min(rows, size.height));
}

void RowPlan::add_step(Step step) {
  const int behind = step.kind == Step::Kind::down ? step.stencil->radius_y() : 0;
  for (const RingId id : step.inputs) hold(id, rings[id].reach.y - step.reach.y + behind + 1);
  steps.push_back(std::move(step));
}

void RowPlan::add_stencil(const core::Program& program, const core::Node& node, std::size_t index,
                          const Reach& result_reach, Target target) {
  const core::Stencil& stencil = *node.stencil();
  const SampleType from = program.planes[node.inputs[index]].type;
  const StencilKernels kernels = kernels_for(stencil, from, program.planes[node.outputs[index]].type, target);
  taps = std::max(taps, kernels.taps);
  const Reach window{result_reach.x + stencil.radius_x(), result_reach.y + stencil.radius_y(),
                     stencil.border == Border::wrap};
  Step step{.reach = window,
            .outputs = {ring_of.at(node.inputs[index])},
            .parameters = &stencil,
            .stencil = &stencil,
            .result_reach = result_reach,
            .fill = converted(kernels.convert, stencil.fills[index], from)};
  const auto then = [&](Step::Kind kind, RowKernel kernel, RingId output) {
    step.kind = kind;
    step.kernel = kernel;
    step.inputs.assign(1, std::exchange(step.outputs[0], output));
    add_step(step);
  };
  then(Step::Kind::pad, kernels.convert, add_ring(kernels.padded_bytes, window, window.x));
  if (kernels.across != nullptr)
    then(Step::Kind::across, kernels.across, add_ring(kernels.value_bytes, window, result_reach.x));
  rings[step.outputs[0]].has_fill_row = stencil.border == Border::constant;
  step.reach = result_reach;
  if (kernels.state_rows > 0) {
    step.state = add_ring(kernels.value_bytes, {}, kernels.state_has_halo ? window.x : result_reach.x);
    rings[step.state].rows = std::min(kernels.state_rows, size.height + 2 * result_reach.y + 2);
  }
  if (kernels.finish != nullptr)
    then(Step::Kind::down, kernels.down, add_ring(kernels.value_bytes, result_reach, result_reach.x));
  then(kernels.finish != nullptr ? Step::Kind::point : Step::Kind::down,
       kernels.finish != nullptr ? kernels.finish : kernels.down,
       add_plane(program, node.outputs[index], result_reach));
}

void RowPlan::keep(PlaneId plane, int rows, bool in_working_memory) {
  const RingId id = ring_of.at(plane);
  hold(id, rings[id].reach.y + rows);
  if (in_working_memory) rings[id].may_be_source = false;
}

std::size_t RowPlan::column_bytes() const {
  std::size_t bytes = 0;
  for (const Ring& ring : rings) bytes += static_cast<std::size_t>(ring.rows) * ring.value_bytes;
  return std::max<std::size_t>(bytes, 1);
}

}  // namespace pixlane::cpu
