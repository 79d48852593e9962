// A stream, and the device memory for the one piece of work that is in flight on it.
#pragma once

#include <cstddef>
#include <vector>

#include "backends/cuda/device/runtime.hpp"
#include "pixlane/image.hpp"

namespace pixlane::gpu {

class StreamSlot {
 public:
  explicit StreamSlot(Pool& pool) : pool_(&pool) {}

  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] bool has_memory() const { return !staging_.empty() || !working_.empty(); }
  /// Device memory that stands in for an input or for an output.
  ImageView staging(std::size_t index, const ImageSpec& spec, int device);
  /// The memory between two groups, or within one.
  std::byte* working(std::size_t index, std::size_t bytes) { return reserve(working_, index, bytes); }
  /// From now on, memory that is outgrown is not freed, since a CUDA graph may use it.
  void keep_outgrown_memory() { keeps_outgrown_ = true; }

 private:
  std::byte* reserve(std::vector<Buffer>& buffers, std::size_t index, std::size_t bytes);

  Pool* pool_;
  Stream stream_;
  std::vector<Buffer> staging_;
  std::vector<Buffer> working_;
  std::vector<Buffer> outgrown_;
  bool keeps_outgrown_ = false;
};

}  // namespace pixlane::gpu
