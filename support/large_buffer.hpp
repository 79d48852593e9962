// Host memory for one image after another.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "support/aligned_buffer.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::core {

/// Huge pages spare a large image most of its page faults and TLB misses. The advice may be declined.
inline void advise_huge_pages(std::byte* data, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (bytes < 2 * huge_page) return;
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  const std::size_t skipped = round_up(address, huge_page) - address;
  madvise(data + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}

/// Using one again matters: the system takes a third as long to clear fresh memory as a JPEG takes to decode.
class LargeBuffer {
 public:
  /// At least `bytes`. Growing loses the contents.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity()) {
      // Room to spare costs nothing until it is used, and saves starting again for a slightly larger image.
      constexpr std::size_t most_to_spare = std::size_t{16} << 20;
      advise_huge_pages(memory_.reserve(bytes + std::min(bytes / 2, most_to_spare)), bytes);
    }
    return memory_.data();
  }

  void release() { memory_ = AlignedBuffer(); }
  [[nodiscard]] std::size_t capacity() const { return memory_.capacity(); }

 private:
  AlignedBuffer memory_;
};

}  // namespace pixlane::core
