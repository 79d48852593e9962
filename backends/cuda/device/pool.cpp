// Pooled device memory.
#include <fmt/core.h>

#include <cstdint>
#include <utility>

#include "backends/cuda/device/runtime.hpp"
#include "support/arithmetic.hpp"
#include "support/resources.hpp"

namespace pixlane::gpu {
namespace {

// Up to this much freed memory stays in the pool for the next plan; the rest goes back to the driver.
constexpr std::uint64_t kept_bytes = std::uint64_t{256} << 20;
// Other programs take and free memory too, but asking costs as much as a small run.
constexpr std::chrono::milliseconds reading_lasts{100};

}  // namespace

// It counts itself in its pool.
struct Buffer::Memory {
  Memory(Pool& owner, cudaStream_t its_stream) : pool(owner), stream(its_stream) {}

  void allocate(std::size_t bytes) {
    const std::size_t all = pool.used_ += counted = bytes;
    if (all <= pool.current_limit(all)) {
      const cudaError_t status = cudaMallocFromPoolAsync(&on_device, bytes, pool.pool_.get(), stream);
      if (status != cudaSuccess) on_device = nullptr;
      return check(status, fmt::format("allocating {} bytes of GPU memory", bytes));
    }
    pool.used_ -= std::exchange(counted, 0);
    const cudaError_t status = cudaHostAlloc(&on_host, bytes, cudaHostAllocMapped);
    if (status != cudaSuccess) on_host = nullptr;
    if (on_host != nullptr) ++pool.spilled_;
    check(status, fmt::format("allocating {} bytes of pinned memory, in place of the GPU's", bytes));
  }

  ~Memory() {
    pool.used_ -= counted;
    if (on_device != nullptr) cudaFreeAsync(on_device, stream);
    if (on_host == nullptr) return;
    cudaStreamSynchronize(stream);
    cudaFreeHost(on_host);
    --pool.spilled_;
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  Pool& pool;
  cudaStream_t stream;
  std::size_t counted = 0;
  void* on_device = nullptr;
  void* on_host = nullptr;
};

Pool::Pool(int device, std::size_t limit) : limit_is_fixed_(limit != 0), limit_(limit) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  const cudaError_t status = cudaMemPoolCreate(&pool, &properties);
  if (status == cudaSuccess) pool_.reset(pool);
  check(status, "making a memory pool");
  std::uint64_t threshold = kept_bytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold), "making a memory pool");
  int integrated = 0;
  check(cudaDeviceGetAttribute(&integrated, cudaDevAttrIntegrated, device), "asking about the GPU");
  shares_host_memory_ = integrated != 0;
  current_limit(1);
}

std::size_t Pool::limit(std::size_t wanted) { return wanted <= used_ ? limit_.load() : current_limit(wanted); }

std::size_t Pool::current_limit(std::size_t wanted) {
  if (limit_is_fixed_ || (wanted <= limit_ && Clock::now() < limit_holds_until_.load())) return limit_;
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total), "asking how much GPU memory is free");
  // CUDA counts the host's cached files as used, though they give way.
  if (shares_host_memory_) available = core::available_bytes();
  std::uint64_t reserved = 0;
  check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &reserved),
        "asking about a memory pool");
  limit_holds_until_ = Clock::now() + reading_lasts;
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
  auto memory = std::make_unique<Memory>(*pool_, stream_->get());
  memory->allocate(bytes + alignment);
  stream_->wait();
  memory_ = std::move(memory);
  const void* start = memory_->on_host != nullptr ? memory_->on_host : memory_->on_device;
  data_ = reinterpret_cast<std::byte*>(core::round_up(reinterpret_cast<std::uintptr_t>(start), alignment));
  capacity_ = bytes;
  return data_;
}

}  // namespace pixlane::gpu
