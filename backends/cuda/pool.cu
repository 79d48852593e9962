// Pooled device memory, on CCCL.
#include <cuda/buffer>
#include <cuda/devices>
#include <cuda/memory_pool>
#include <cuda/stream>

#include <cstdint>
#include <string>

#include "api/src/arithmetic.hpp"
#include "backends/cuda/runtime.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {

// Up to this much freed memory stays in the pool for the next plan; the rest goes back to the driver.
constexpr std::size_t kept_bytes = std::size_t{256} << 20;

struct Pool::Resource {
  cuda::device_memory_pool pool;
};

struct Buffer::Memory {
  cuda::device_buffer<unsigned char> bytes;
};

Pool::Pool(int device) {
  try {
    resource_.reset(
        new Resource{cuda::device_memory_pool(cuda::device_ref(device), {.release_threshold = kept_bytes})});
  } catch (const std::exception& error) {
    throw BackendError(std::string("CUDA failed while making a memory pool: ") + error.what());
  }
}

Pool::~Pool() = default;

Buffer::Buffer(Pool& pool, const Stream& stream) : pool_(&pool), stream_(&stream) {}
Buffer::Buffer(Buffer&& other) noexcept = default;
Buffer& Buffer::operator=(Buffer&& other) noexcept = default;
Buffer::~Buffer() = default;

std::byte* Buffer::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return data_;
  memory_.reset();
  capacity_ = 0;
  try {
    memory_.reset(new Memory{cuda::device_buffer<unsigned char>(
        cuda::stream_ref(stream_->get()), pool_->resource_->pool.as_ref(), bytes + alignment, cuda::no_init)});
  } catch (const std::exception& error) {
    throw BackendError("CUDA failed while allocating " + std::to_string(bytes) +
                       " bytes of GPU memory: " + error.what());
  }
  stream_->wait();
  data_ =
      reinterpret_cast<std::byte*>(core::round_up(reinterpret_cast<std::uintptr_t>(memory_->bytes.data()), alignment));
  capacity_ = bytes;
  return data_;
}

}  // namespace pixlane::gpu
