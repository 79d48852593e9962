// Memory that is kept from call to call, and grows in steps.
#pragma once

#include <cstddef>
#include <memory>

namespace pixlane::gpu {

/// Sizes that creep upward should not each cost an allocation.
std::size_t with_room_to_grow(std::size_t bytes);

class PinnedBuffer {
 public:
  /// At least `bytes`. Growing loses the contents.
  std::byte* reserve(std::size_t bytes, int device);

 private:
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace pixlane::gpu
