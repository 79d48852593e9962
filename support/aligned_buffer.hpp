// Host memory that is aligned for any vector, and grows on demand.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <memory>
#include <new>

#include "pixlane/error.hpp"

namespace pixlane::core {

class AlignedBuffer {
 public:
  /// A cache line, and the widest vector.
  static constexpr std::size_t alignment = 64;

  /// At least `bytes`. Growing loses the contents.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_) {
      memory_.reset();
      capacity_ = 0;
      memory_.reset(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{alignment}, std::nothrow)));
      if (!memory_) throw Error(fmt::format("out of memory: could not allocate {} bytes", bytes));
      capacity_ = bytes;
    }
    return data();
  }

  [[nodiscard]] std::byte* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  struct Free {
    void operator()(std::byte* memory) const { ::operator delete(memory, std::align_val_t{alignment}); }
  };

  std::unique_ptr<std::byte, Free> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace pixlane::core
