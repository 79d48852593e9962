// Asks for memory before it is needed, where the hardware's prefetcher would not.
#pragma once

#include <cstddef>

namespace pixlane::cpu {

constexpr std::ptrdiff_t cache_line = 64;

enum class Prefetch { to_first_level, to_second_level, for_writing };

/// The line at `first`, and one for every further `cache_line` of `bytes`.
template <Prefetch How = Prefetch::to_first_level>
inline __attribute__((always_inline)) void prefetch_lines(const void* first, std::ptrdiff_t bytes) {
  for (std::ptrdiff_t at = 0; at < bytes; at += cache_line) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + at, How == Prefetch::for_writing ? 1 : 0,
                       How == Prefetch::to_second_level ? 2 : 3);
  }
}

}  // namespace pixlane::cpu
