// A class of programs as a sequence of kernels, and one program's way through it.
#include "backends/cuda/launch/kernel_sequence.hpp"

#include <algorithm>
#include <optional>

#include "api/image/views.hpp"
#include "api/planner/footprints.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {

Binding::Binding(SharedSequence sequence)
    : sequence_(std::move(sequence)),
      schedule_(sequence_->schedule),
      regions_(schedule_),
      blocks_(schedule_.buffers + 1) {
  for (const core::Group& group : schedule_.groups) surfaces_.reserve(group.loads.size() + group.stores.size());
}

ConstantBytes Binding::constant_bytes() const {
  ConstantBytes bytes;
  for (std::size_t i = 0; i < schedule_.groups.size(); ++i)
    sequence_->kernels[i]->count_constants(*schedule_.program, schedule_.groups[i], bytes);
  return bytes;
}

const core::Regions& Binding::regions(const Rect& output) {
  regions_.update(output);
  return regions_;
}

std::size_t Binding::block_bytes(std::size_t index) const {
  if (index > 0) return regions_.buffer_bytes(index - 1);
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < schedule_.groups.size(); ++i)
    bytes = std::max(
        bytes, sequence_->kernels[i]->scratch_bytes({*schedule_.program, schedule_.groups[i], regions_.group(i)}));
  return bytes;
}

std::size_t Binding::working_bytes() const {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < blocks_.size(); ++i) bytes += block_bytes(i);
  return bytes;
}

void Binding::launch(const core::Job& job, Launcher& launcher, Memo& memo) {
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    if (const Rect held = job.inputs[i].rect(); core::unite(held, regions_.input(i)) != held)
      throw BackendError("this GPU's kernels need more of an input than the part that they were given");
  }
  memo.rewind();
  for (std::size_t i = 0; i < schedule_.groups.size(); ++i) {
    std::optional<Range> range;
    if (launcher.stream()) range.emplace(sequence_->names[i].c_str());
    const core::Group& group = schedule_.groups[i];
    surfaces_.clear();
    regions_.add_surfaces(group, job, std::span(blocks_).subspan(1), surfaces_);
    const std::span<const core::Surface> all = surfaces_;
    sequence_->kernels[i]->launch({{*schedule_.program, group, regions_.group(i)},
                                   all.first(group.loads.size()),
                                   all.subspan(group.loads.size()),
                                   blocks_[0],
                                   launcher,
                                   memo});
  }
}

bool suits_fused_kernels(const core::Job& job) {
  return job.every_view([](const ImageView& view) {
    const int sample = size_of(view.format().type);
    const auto aligned = [&](const Plane& plane) {
      return ((plane.row_stride | reinterpret_cast<std::intptr_t>(plane.data)) & (sample - 1)) == 0;
    };
    return !core::on_device(view) || (core::has_adjacent_pixels(view) && std::ranges::all_of(view.planes(), aligned));
  });
}

}  // namespace pixlane::gpu
