// Carries jobs through the GPU. Host images go in bands, on several streams, so that transfers overlap compute.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "api/planner/bands.hpp"
#include "backends/cuda/program_kernels.hpp"
#include "backends/cuda/timeline.hpp"
#include "backends/cuda/transfers.hpp"
#include "backends/interface/gpu.hpp"

namespace pixlane::gpu {

/// What the jobs that a `StreamSet` is given point to.
class CudaProgram : public core::GpuProgram {
 public:
  [[nodiscard]] virtual ProgramKernels& kernels() = 0;
};

/// The GPU must be current when it is made. The pool and the workers must outlive it.
class StreamSet {
 public:
  StreamSet(int device, Pool& pool, const core::Workers& workers);
  ~StreamSet() { drain(); }
  StreamSet(const StreamSet&) = delete;
  StreamSet& operator=(const StreamSet&) = delete;

  /// As in `core::StreamSet`.
  void run(std::span<const core::GpuJob> jobs, const core::RunContext& context);
  void serve(const std::function<std::optional<core::GpuJob>()>& next, Timings* timings);

  /// Waits for whatever is still in a caller's stream.
  void settle() noexcept;
  /// Frees its GPU memory, once it has settled.
  void shed() noexcept { slots_.clear(); }

 private:
  template <class Work>
  void guarded(const core::Workers& copiers, Timings* timings, const Work& work);
  void drain() noexcept;
  void check_location(const ImageView& view) const;
  [[nodiscard]] bool needs_no_bands(const core::GpuJob& job);

  void run_in_stream(std::span<const core::GpuJob> jobs, cudaStream_t stream);
  void run_in_slots(std::span<const core::GpuJob> jobs, std::optional<cudaStream_t> stream);
  void capture(std::span<const core::GpuJob> jobs, cudaStream_t stream, bool for_plan);
  void release_after(cudaStream_t stream);
  /// Returns the slot of its last band.
  StreamSlot& queue(const core::GpuJob& job, bool after_handover);
  void queue_band(const core::Job& job, const Rect& band, KernelSequence& sequence, StreamSlot& slot);
  void wait_for_slots();

  int device_;
  Pool& pool_;
  const core::Workers& workers_;
  core::Workers one_thread_{1};
  Transfers transfers_;
  Timeline timeline_;
  std::deque<StreamSlot> slots_;  // Their buffers point at their streams, so they must not move.
  std::size_t turn_ = 0;
  std::size_t slots_used_ = 0;  // By this call.
  std::vector<core::Patch> staged_;
  std::vector<Event> served_;  // The ends of the last few jobs of `serve`.
  Event handover_;
  Event last_use_;
  bool in_callers_stream_ = false;  // Whether `last_use_` has been recorded.
};

}  // namespace pixlane::gpu
