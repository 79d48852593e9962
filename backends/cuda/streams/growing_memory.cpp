// Memory that is kept from call to call, and grows in steps.
#include "backends/cuda/streams/growing_memory.hpp"

#include <algorithm>
#include <bit>

#include "backends/cuda/backend.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {

std::size_t with_room_to_grow(std::size_t bytes) {
  return core::round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 4, 1));
}

std::byte* PinnedBuffer::reserve(std::size_t bytes, int device) {
  if (bytes > capacity_) {
    // Pinning memory is slow, and freeing it waits for the GPU, so neither should happen for each round that is larger.
    constexpr std::size_t least = 64 << 10;
    const std::size_t capacity = std::bit_ceil(std::max(bytes, least));
    memory_ = memory().allocate(capacity, {Memory::pinned, device});
    capacity_ = capacity;
  }
  return static_cast<std::byte*>(memory_.get());
}

}  // namespace pixlane::gpu
