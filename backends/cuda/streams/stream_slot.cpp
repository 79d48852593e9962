// A stream, and the device memory for the one piece of work that is in flight on it.
#include "backends/cuda/streams/stream_slot.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "api/planner/regions.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {

std::byte* StreamSlot::reserve(std::vector<Buffer>& buffers, std::size_t index, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  while (buffers.size() <= index) buffers.emplace_back(*pool_, stream_);
  if (const std::size_t held = buffers[index].capacity(); keeps_outgrown_ && held > 0 && held < bytes) {
    outgrown_.push_back(std::exchange(buffers[index], {*pool_, stream_}));
    bytes = std::max(bytes, 2 * held);
  }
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

}  // namespace pixlane::gpu
