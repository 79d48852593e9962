// Thin owners of CUDA resources. Unlike CCCL's, they never throw when they are destroyed.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace pixlane::gpu {

/// Throws `BackendError`, saying what was being done, unless `status` is success.
void check(cudaError_t status, std::string_view doing);

/// For tests: after this many more calls of `check` that succeed, one reports that memory ran out. A negative number
/// calls that off. Returns whether the last one asked for was still to come.
bool inject_failure(int after);

/// Names a stretch of host time for profilers.
class Range {
 public:
  explicit Range(const char* name);
  ~Range();
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
};

class Event {
 public:
  enum class Kind : std::uint8_t {
    plain,
    timed,
    sleeping,  ///< `wait` gives up the processor, where otherwise it spins.
  };

  explicit Event(Kind kind = Kind::plain);
  explicit Event(bool timed) : Event(timed ? Kind::timed : Kind::plain) {}

  void record(cudaStream_t stream) { check(cudaEventRecord(get(), stream), "recording an event"); }
  /// Later work in `stream` waits for the last `record`.
  void hold_back(cudaStream_t stream) const { check(cudaStreamWaitEvent(stream, get()), "ordering two streams"); }
  void wait() const { check(cudaEventSynchronize(get()), "waiting for the GPU"); }
  [[nodiscard]] cudaEvent_t get() const { return event_.get(); }

 private:
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
};

/// A stream on the current GPU.
class Stream {
 public:
  enum class Kind : std::uint8_t {
    plain,        ///< Like the caller's own, it follows what was put in the default stream before.
    independent,  ///< For work that touches none of the caller's memory.
  };

  Stream() : Stream(Kind::plain) {}
  explicit Stream(Kind kind);

  void wait() const { check(cudaStreamSynchronize(get()), "waiting for the GPU"); }
  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

 private:
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
};

/// An engine's pool of working memory on one GPU.
class Pool {
 public:
  /// A `limit` of 0 means the memory that is free. The GPU must be current.
  explicit Pool(int device, std::size_t limit = 0);

  /// The most that its buffers may hold together. If `wanted` is more than they hold, that is by what is free now.
  std::size_t limit(std::size_t wanted = 0);
  /// What its buffers hold on the GPU.
  [[nodiscard]] std::size_t used() const { return used_; }
  /// Whether any buffer is in host memory.
  [[nodiscard]] bool has_spilled() const { return spilled_ > 0; }

 private:
  friend class Buffer;
  using Clock = std::chrono::steady_clock;

  std::size_t current_limit(std::size_t wanted);

  std::unique_ptr<CUmemPoolHandle_st, decltype(&cudaMemPoolDestroy)> pool_{nullptr, cudaMemPoolDestroy};
  bool limit_is_fixed_;
  bool shares_host_memory_ = false;
  std::atomic<Clock::time_point> limit_holds_until_{};
  std::atomic<std::size_t> limit_;
  std::atomic<std::size_t> used_{0};
  std::atomic<int> spilled_{0};
};

/// Device memory from a pool, allocated and freed in a stream's order. The pool and the stream must outlive it.
/// Past the pool's limit it spills: it is then pinned host memory, which kernels reach across the bus.
class Buffer {
 public:
  /// What a texture needs.
  static constexpr std::size_t alignment = 512;

  Buffer(Pool& pool, const Stream& stream);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  /// At least `bytes`, ready for any stream on return. Growing loses the contents.
  std::byte* reserve(std::size_t bytes);
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  struct Memory;
  Pool* pool_;
  const Stream* stream_;
  std::unique_ptr<Memory> memory_;
  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace pixlane::gpu
