// Device memory for weights and tables that outlast a call.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backends/cuda/device/runtime.hpp"

namespace pixlane::gpu {

/// Its GPU must be current whenever it is used or destroyed. The pool and the stream must outlive it.
class Constants {
 public:
  Constants(Pool& pool, const Stream& stream) : pool_(&pool), stream_(&stream) {}

  [[nodiscard]] bool empty() const { return buffers_.empty(); }
  std::byte* allocate(std::size_t bytes) { return buffers_.emplace_back(*pool_, *stream_).reserve(bytes); }

  /// Any stream sees the bytes on return.
  void fill(std::byte* memory, std::span<const std::byte> bytes) const {
    check(cudaMemcpyAsync(memory, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream_->get()),
          "uploading weights");
    stream_->wait();
  }

 private:
  Pool* pool_;
  const Stream* stream_;
  std::vector<Buffer> buffers_;
};

}  // namespace pixlane::gpu
