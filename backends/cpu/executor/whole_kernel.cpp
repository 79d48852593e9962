// What the kernels share that make one plane from the whole of several.
#include "backends/cpu/executor/whole_kernel.hpp"
#include "backends/interface/pieces.hpp"

#include <algorithm>

namespace pixlane::cpu {

WholeKernel::WholeKernel(const KernelSetup& setup, std::size_t spare_bytes)
    : size_(setup.program.planes[setup.group.nodes[0].inputs[0]].size), writer_(setup.group, setup.target) {
  Scratch scratch;
  scratch.take<float>(piece);
  merging_start_ = scratch.used();
  scratch.take<std::byte>(piece * writer_.spare_bytes());
  spare_start_ = scratch.used();
  scratch.take<std::byte>(spare_bytes);
  for (const core::PlaneId& plane : setup.group.nodes[0].inputs) {
    room_starts_.push_back(scratch.used());
    static_cast<void>(loaders_.emplace_back(setup, std::span(&plane, 1), true).room(scratch, {piece, 1}));
  }
  memory_bytes_ = scratch.used();
}

void WholeKernel::run(const Parts& parts, const core::Workers& workers) {
  for (std::size_t image = 0; image < parts.images; ++image) run_image({parts, image, workers});
}

core::Grid WholeKernel::Turn::bands(const Rect& rect, int for_a_thread) const {
  const int count = workers.slots() == 1 ? 1 : for_a_thread * workers.slots();
  return {rect, rect.width,
          std::max(core::divide_up(rect.height, count), core::divide_up(core::fewest_block_pixels, rect.width))};
}

const std::byte* WholeKernel::read_bytes(std::size_t input, const Part& part, const Rect& row) const {
  const Loader& loader = loaders_[input];
  if (const std::optional<PlaneRows> there = loader.in_place(part, core::area_of(row))) return there->first;
  Scratch scratch(part.memory + room_starts_[input]);
  return loader.load(part, core::area_of(row), loader.room(scratch, {piece, 1})).first;
}

void WholeKernel::write(const Part& part, const Rect& row, const void* samples) const {
  writer_.write(part.stores, row, part.memory + merging_start_,
                [&](std::size_t /*store*/, int /*channel*/) { return static_cast<const std::byte*>(samples); });
}

}  // namespace pixlane::cpu
