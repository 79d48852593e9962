// A program as a sequence of kernel launches.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/cuda/kernel.hpp"

namespace pixlane::gpu {

/// A stream, and the device memory for the one piece of work that is in flight on it.
class StreamSlot {
 public:
  explicit StreamSlot(Pool& pool) : pool_(&pool) {}

  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] bool has_memory() const { return !staging_.empty() || !working_.empty(); }

  /// Device memory that stands in for an input or for the output.
  ImageView staging(std::size_t index, const ImageSpec& spec, int device);
  /// The memory between two groups, or within one.
  std::byte* working(std::size_t index, std::size_t bytes) { return reserve(working_, index, bytes); }

 private:
  std::byte* reserve(std::vector<Buffer>& buffers, std::size_t index, std::size_t bytes);

  Pool* pool_;
  Stream stream_;
  std::vector<Buffer> staging_;
  std::vector<Buffer> working_;
};

/// A schedule, with a kernel for each of its groups.
class KernelSequence {
 public:
  using MakeKernel = std::function<std::unique_ptr<Kernel>(const core::Group& group, std::size_t index)>;

  KernelSequence(core::Schedule schedule, const MakeKernel& make_kernel);
  KernelSequence(const KernelSequence&) = delete;
  KernelSequence& operator=(const KernelSequence&) = delete;
  ~KernelSequence() = default;

  /// What a rectangle of the output needs. It holds until the next call.
  const core::Regions& regions(const Rect& output);

  /// The memory within and between groups that the rectangle of the last `regions` takes.
  [[nodiscard]] std::size_t working_bytes() const;

  /// Queues every group for a job whose images are all in device memory.
  void launch(const core::Job& job, StreamSlot& slot, cudaStream_t stream);

 private:
  [[nodiscard]] std::size_t scratch_bytes() const;

  core::Schedule schedule_;
  core::Regions regions_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::vector<std::string> names_;
  std::vector<std::byte*> buffers_;
  std::vector<core::Surface> surfaces_;
};

}  // namespace pixlane::gpu
