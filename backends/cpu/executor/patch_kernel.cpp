// What the kernels of single nodes share.
#include "backends/cpu/executor/patch_kernel.hpp"

#include <cstdint>

#include "backends/cpu/rows/whole_pixels.hpp"

namespace pixlane::cpu {
namespace {

Loader loader_for(const KernelSetup& setup, int channels) {
  const core::Node& node = setup.group.nodes[0];
  // One fetch then serves all channels of a tap, which saves more than putting them together costs.
  if (setup.group.weighted_sampler || node.gather_as<ops::Warp>() != nullptr)
    channels = static_cast<int>(node.source().size());
  if (const core::Stencil* stencil = node.stencil())
    return {setup, node.inputs, false, stencil->border, stencil->fills};
  if (const auto* gather = node.as<core::Gather>())
    return {setup, node.source(), true, gather->border, gather->fills, channels};
  return {setup, node.inputs, true, Border::replicate, {}, channels};
}

}  // namespace

PatchKernel::PatchKernel(const KernelSetup& setup, Pixels pixels)
    : node_(setup.group.nodes[0]),
      source_(loader_for(setup, pixels == Pixels::whole ? alike_channels(setup.program, setup.group) : 1)),
      size_(setup.group.size),
      result_channels_(pixels == Pixels::whole ? alike_channels(setup.program, setup.group) : 1),
      result_bytes_(result_channels_ * size_of(setup.group.stores[0].type)),
      writer_(setup.group, setup.target, result_channels_) {
  for (const core::Port& port : setup.group.stores) {
    std::ranges::transform(port.planes, output_of_.emplace_back().begin(), [&](core::PlaneId plane) {
      return static_cast<int>(std::ranges::find(node_.outputs, plane) - node_.outputs.begin());
    });
  }
}

void PatchKernel::set_patch(core::Size size) {
  patch_ = {std::clamp(size.width, 1, size_.width), std::clamp(size.height, 1, size_.height)};
}

// The writer's spare row comes first.
std::size_t PatchKernel::memory_needed() const {
  Scratch scratch;
  scratch.take<std::byte>(patch_.width * writer_.spare_bytes());
  reserve(scratch);
  return scratch.used();
}

void PatchKernel::run_part(const Part& part) {
  for_patches(part, [&](const Part& patch, Scratch& scratch) { compute(patch, scratch); });
}

core::Grid PatchKernel::split(const Rect& rect, std::size_t images, int threads) const {
  // A few blocks a thread even out their speeds.
  constexpr std::size_t blocks_a_thread = 4;
  core::Grid grid{rect, patch_.width, patch_.height};
  const std::size_t bands = threads == 1 ? 1 : core::divide_up(blocks_a_thread * threads, grid.columns() * images);
  const int even =
      core::divide_up(rect.height, std::max(static_cast<int>(bands), core::divide_up(rect.height, patch_.height)));
  grid.height = std::min(core::round_up(std::max(even, fewest_rows_), 8), patch_.height);
  // Patches side by side share the cache lines at their ends, so one thread takes a run of them.
  constexpr std::size_t runs_a_thread = 8;
  const std::size_t runs = core::divide_up(runs_a_thread * threads, grid.blocks() / grid.columns() * images);
  grid.width *= static_cast<int>(std::max<std::size_t>(grid.columns() / runs, 1));
  return grid;
}

PlaneRows PatchKernel::results(Scratch& scratch, int rows) const {
  return scratch.planes(node_.outputs.size() / result_channels_, result_bytes_, {patch_.width, rows});
}

void PatchKernel::store(const Part& patch, const PlaneRows& rows, int top, int bottom) const {
  const std::ptrdiff_t offset = std::ptrdiff_t{patch.rect.x - rows.left} * result_bytes_;
  for (int y = top; y < bottom; ++y) {
    writer_.write(patch.stores, {patch.rect.x, y, patch.rect.width, 1}, patch.memory,
                  [&](std::size_t port, int c) { return rows.row(output_of_[port][c], y) + offset; });
  }
}

}  // namespace pixlane::cpu
