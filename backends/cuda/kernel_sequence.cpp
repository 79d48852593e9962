// A program as a sequence of kernel launches.
#include "backends/cuda/kernel_sequence.hpp"

#include <algorithm>
#include <array>

#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {

std::byte* StreamSlot::reserve(std::vector<Buffer>& buffers, std::size_t index, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  while (buffers.size() <= index) buffers.emplace_back(*pool_, stream_);
  return buffers[index].reserve(bytes);
}

ImageView StreamSlot::staging(std::size_t index, const ImageSpec& spec, int device) {
  const int count = spec.format.planes();
  std::array<Plane, max_channels> planes;
  std::array<std::size_t, max_channels + 1> starts{};
  for (int i = 0; i < count; ++i) {
    const ImageSpec own = spec.plane(i);
    const std::ptrdiff_t pixel = own.format.plane_pixel_bytes();
    planes[i] = {nullptr, core::round_up(pixel * own.width, core::Regions::buffer_alignment), pixel};
    starts[i + 1] = starts[i] + core::round_up<std::size_t>(planes[i].row_stride * own.height, Buffer::alignment);
  }
  std::byte* data = reserve(staging_, index, starts[count]);
  for (int i = 0; i < count; ++i) planes[i].data = data + starts[i];
  return {spec, std::span(planes).first(count), {Memory::device, device}};
}

KernelSequence::KernelSequence(core::Schedule schedule, const MakeKernel& make_kernel)
    : schedule_(std::move(schedule)), regions_(schedule_), buffers_(schedule_.buffers) {
  for (const core::Group& group : schedule_.groups) {
    kernels_.push_back(make_kernel(group, kernels_.size()));
    names_.push_back(group.name());
    surfaces_.reserve(group.loads.size() + group.stores.size());
  }
}

const core::Regions& KernelSequence::regions(const Rect& output) {
  regions_.update(output);
  return regions_;
}

std::size_t KernelSequence::scratch_bytes() const {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < kernels_.size(); ++i)
    bytes = std::max(bytes, kernels_[i]->scratch_bytes(regions_.group(i)));
  return bytes;
}

std::size_t KernelSequence::working_bytes() const {
  std::size_t bytes = scratch_bytes();
  for (std::size_t i = 0; i < buffers_.size(); ++i) bytes += regions_.buffer_bytes(i);
  return bytes;
}

void KernelSequence::launch(const core::Job& job, StreamSlot& slot, cudaStream_t stream) {
  regions_.update(job.output.rect());
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    if (const Rect held = job.inputs[i].rect(); core::unite(held, regions_.input(i)) != held)
      throw BackendError("this GPU's kernels need more of an input than the part that they were given");
  }
  std::byte* scratch = slot.working(0, scratch_bytes());
  for (std::size_t i = 0; i < buffers_.size(); ++i) buffers_[i] = slot.working(i + 1, regions_.buffer_bytes(i));
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const Range range(names_[i].c_str());
    const core::Group& group = schedule_.groups[i];
    surfaces_.clear();
    regions_.add_surfaces(group, job, buffers_, surfaces_);
    const std::span<const core::Surface> all = surfaces_;
    kernels_[i]->launch(
        {regions_.group(i), all.first(group.loads.size()), all.subspan(group.loads.size()), scratch, stream});
  }
}

}  // namespace pixlane::gpu
