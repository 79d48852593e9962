// Carries jobs through the GPU. Small images go together, in rounds. Large host images go in bands, on several streams,
// so that transfers overlap compute.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/cuda/batch/batch.hpp"
#include "backends/cuda/fused/textures.hpp"
#include "backends/cuda/jpeg/decoder.hpp"
#include "backends/cuda/launch/program_kernels.hpp"
#include "backends/cuda/streams/label_fault.hpp"
#include "backends/cuda/streams/timeline.hpp"
#include "backends/cuda/streams/transfers.hpp"
#include "backends/interface/gpu.hpp"

namespace pixlane::gpu {

/// What the jobs that a `StreamSet` is given point to.
class CudaProgram : public core::GpuProgram {
 public:
  /// The GPU must be current.
  [[nodiscard]] virtual ProgramKernels& kernels(bool has_variables) = 0;
};

/// The GPU must be current when it is made. The resources and the workers must outlive it.
class StreamSet {
 public:
  StreamSet(Resources& resources, const core::Workers& workers);
  ~StreamSet() { drain(); }
  StreamSet(const StreamSet&) = delete;
  StreamSet& operator=(const StreamSet&) = delete;

  /// As in `core::StreamSet`.
  void run(std::span<const core::GpuJob> jobs, const core::RunContext& context);
  void serve(const std::function<std::optional<core::GpuJob>()>& next, Timings* timings);
  void decode(std::span<core::JpegJob> jobs, std::optional<cudaStream_t> stream);
  [[nodiscard]] bool is_captured() const { return !captured_.empty(); }

  /// Waits for whatever is still in a caller's stream, and forgets its last user.
  void release() noexcept;
  /// Frees its GPU memory, once it has been released.
  void shed() noexcept {
    slots_.clear();
    decoder_.shed();
  }

 private:
  template <class Work>
  void guarded(const core::Workers& copiers, Timings* timings, const Work& work);
  /// Calls `use(kernels, job)` for each image of the job.
  template <class Use>
  void each_image(const core::GpuJob& job, const Use& use);
  void settle() noexcept;
  void drain() noexcept;
  void hold(const std::shared_ptr<Constants>& constants, cudaStream_t stream);
  [[nodiscard]] bool needs_no_bands(const core::GpuJob& job);

  void run_in_stream(cudaStream_t stream);
  void run_in_slots(std::optional<cudaStream_t> stream, bool asynchronous);
  void capture(cudaStream_t stream, bool for_plan);
  void release_after(cudaStream_t stream);
  /// The next of the first `count` slots, ready for this call.
  StreamSlot& next_slot(std::size_t count, bool after_handover);
  /// Returns the slot of its last band.
  StreamSlot& queue(ProgramKernels& kernels, const core::Job& job, const core::Program& program, bool after_handover);
  void queue_band(ProgramKernels& kernels, const core::Job& job, const core::Regions& regions, const Rect& band,
                  StreamSlot& slot);
  void wait_for_slots();

  Resources& resources_;
  int device_;
  const core::Workers& workers_;
  core::Workers one_thread_{1};
  Transfers transfers_;
  Timeline timeline_;
  Textures textures_;
  LabelFault label_fault_;
  Batch batch_;
  JpegDecoder decoder_;
  std::deque<StreamSlot> slots_;  // Their buffers point at their streams, so they must not move.
  std::size_t turn_ = 0;
  std::size_t slots_used_ = 0;  // By this call.
  std::vector<core::Patch> staged_;
  std::vector<core::Patch> one_of_stack_;
  std::vector<Event> served_;  // The ends of the last few jobs of `serve`.
  Event handover_;
  Event last_use_;
  bool in_callers_stream_ = false;  // Whether `last_use_` has been recorded.
  bool has_decoded_ = false;        // Whether the next run reads the decoder's memory.
  bool waits_for_kernels_ = false;  // In this call.
  std::array<bool, 2> has_run_{};   // A lone image, and several.
  std::vector<std::shared_ptr<Constants>> in_flight_;
  std::vector<std::shared_ptr<const void>> captured_;  // The kernels and constants of CUDA graphs.
};

}  // namespace pixlane::gpu
