// Deals out a kernel's scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "support/arithmetic.hpp"

namespace pixlane::gpu {

/// Without any memory, it only counts how much that takes.
class Carver {
 public:
  explicit Carver(std::byte* memory) : start_(reinterpret_cast<std::uintptr_t>(memory)) {}

  template <class T>
  T* take(std::size_t count) {
    constexpr std::size_t line = 128;
    return reinterpret_cast<T*>(start_ + std::exchange(used_, used_ + core::round_up(count * sizeof(T), line)));
  }
  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::uintptr_t start_;
  std::size_t used_ = 0;
};

}  // namespace pixlane::gpu
