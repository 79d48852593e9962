// Pooled device memory, on CCCL.
#include <cuda/buffer>
#include <cuda/devices>
#include <cuda/memory_pool>
#include <cuda/stream>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "api/src/arithmetic.hpp"
#include "backends/cuda/runtime.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {

// Up to this much freed memory stays in the pool for the next plan; the rest goes back to the driver.
constexpr std::size_t kept_bytes = std::size_t{256} << 20;

struct Pool::Resource {
  cuda::device_memory_pool pool;
};

// It counts itself in its pool.
struct Buffer::Memory {
  Memory(Pool& owner, cudaStream_t its_stream, std::size_t bytes) : pool(owner), stream(its_stream), counted(bytes) {
    const std::size_t all = pool.used_ += counted;
    try {
      if (all <= pool.limit(all)) {
        on_device.emplace(cuda::stream_ref(stream), pool.resource_->pool.as_ref(), bytes, cuda::no_init);
        return;
      }
    } catch (const std::exception& error) {
      pool.used_ -= counted;
      cudaGetLastError();  // The next launch should not see this error again.
      throw BackendError("CUDA failed while allocating " + std::to_string(bytes) +
                         " bytes of GPU memory: " + error.what());
    }
    pool.used_ -= std::exchange(counted, 0);
    void* data = nullptr;
    const cudaError_t status = cudaHostAlloc(&data, bytes, cudaHostAllocMapped);
    on_host.reset(data);
    check(status, "allocating " + std::to_string(bytes) + " bytes of pinned memory, in place of the GPU's");
    ++pool.spilled_;
  }

  ~Memory() {
    pool.used_ -= counted;
    if (!on_host) return;
    cudaStreamSynchronize(stream);
    --pool.spilled_;
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  Pool& pool;
  cudaStream_t stream;
  std::size_t counted;
  std::optional<cuda::device_buffer<unsigned char>> on_device;
  std::unique_ptr<void, decltype(&cudaFreeHost)> on_host{nullptr, cudaFreeHost};
};

Pool::Pool(int device, std::size_t limit) : limit_is_fixed_(limit != 0), limit_(limit) {
  try {
    resource_.reset(
        new Resource{cuda::device_memory_pool(cuda::device_ref(device), {.release_threshold = kept_bytes})});
  } catch (const std::exception& error) {
    throw BackendError(std::string("CUDA failed while making a memory pool: ") + error.what());
  }
  this->limit(1);
}

Pool::~Pool() = default;

std::size_t Pool::limit(std::size_t wanted) {
  if (limit_is_fixed_ || wanted <= limit_) return limit_;
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total), "asking how much GPU memory is free");
  cudaMemPool_t pool = resource_->pool.get();
  std::uint64_t reserved = 0;
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved), "asking about a memory pool");
  // The driver needs some too, and the pool takes memory in large steps.
  return limit_ = reserved + available / 8 * 7;
}

Buffer::Buffer(Pool& pool, const Stream& stream) : pool_(&pool), stream_(&stream) {}
Buffer::Buffer(Buffer&& other) noexcept = default;
Buffer& Buffer::operator=(Buffer&& other) noexcept = default;
Buffer::~Buffer() = default;

std::byte* Buffer::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return data_;
  memory_.reset();
  capacity_ = 0;
  memory_ = std::make_unique<Memory>(*pool_, stream_->get(), bytes + alignment);
  stream_->wait();
  const void* start = memory_->on_host ? memory_->on_host.get() : memory_->on_device->data();
  data_ = reinterpret_cast<std::byte*>(core::round_up(reinterpret_cast<std::uintptr_t>(start), alignment));
  capacity_ = bytes;
  return data_;
}

}  // namespace pixlane::gpu
