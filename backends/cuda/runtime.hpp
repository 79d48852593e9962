// Thin owners of CUDA resources. CCCL stays behind this header, since it adds seconds to every file that includes it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string_view>

namespace pixlane::gpu {

/// Throws `BackendError`, saying what was being done, unless `status` is success.
void check(cudaError_t status, std::string_view doing);

/// Makes a GPU current, and puts the caller's choice back.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  ~CurrentDevice();
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

 private:
  int previous_ = 0;
  int device_;
};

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
  explicit Event(bool timed = false);

  void record(cudaStream_t stream) { check(cudaEventRecord(get(), stream), "recording an event"); }
  /// Later work in `stream` waits for the last `record`.
  void hold_back(cudaStream_t stream) const { check(cudaStreamWaitEvent(stream, get()), "ordering two streams"); }
  void wait() const { check(cudaEventSynchronize(get()), "waiting for the GPU"); }
  [[nodiscard]] cudaEvent_t get() const { return event_.get(); }

 private:
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
};

/// A stream on the current GPU. Like the caller's own, it follows what was put in the default stream before.
class Stream {
 public:
  Stream();

  void wait() const { check(cudaStreamSynchronize(get()), "waiting for the GPU"); }
  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

 private:
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
};

/// An engine's pool of working memory on one GPU.
class Pool {
 public:
  explicit Pool(int device);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

 private:
  friend class Buffer;
  struct Resource;
  std::unique_ptr<Resource> resource_;
};

/// Device memory from a pool, allocated and freed in a stream's order. The pool and the stream must outlive it.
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

 private:
  struct Memory;
  Pool* pool_;
  const Stream* stream_;
  std::unique_ptr<Memory> memory_;
  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace pixlane::gpu
