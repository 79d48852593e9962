// Picks the backend for a call's tasks, and runs them there; under `Backend::automatic`, on the CPU if the GPU fails.
#pragma once

#include <span>
#include <vector>

#include "engine/cost/choice.hpp"
#include "engine/host.hpp"

namespace pixlane::engine {

/// One call at a time. The context, and the programs that it has run, must outlive it or a call of `settle`.
class Dispatcher {
 public:
  /// That of a plan waits for kernels to compile, and keeps its working memory on the GPU.
  Dispatcher(Context& context, bool for_plan) : context_(&context), for_plan_(for_plan) {}

  /// Readies the backends that a plan is likely to use.
  void ready(Prepared& prepared);
  /// Tasks of one program must lie together. It fills in all of `timings` but the total.
  void run(std::span<const Task> tasks, const RunOptions& options, Timings& timings);
  /// Waits for what is still in a caller's stream, and gives back the working memory on the GPU.
  void settle() { streams_.reset(); }
  [[nodiscard]] std::size_t memory_held() const { return host_.memory_held(); }

 private:
  Backend choose(std::span<const Task> tasks);
  [[nodiscard]] Model model_of(std::span<const Task> tasks);
  [[nodiscard]] StartupState startup_of(std::span<const Task> tasks) const;
  [[nodiscard]] bool fits_gpu() const;
  [[nodiscard]] Backend refine_hybrid(std::span<const Task> tasks);

  void run_automatic(std::span<const Task> tasks, const RunOptions& options, Timings& timings);
  void run_on(Backend backend, std::span<const Task> tasks, const RunOptions& options, Timings& timings);

  Context* context_;
  bool for_plan_;
  Host host_;
  RunHistory history_;
  std::vector<Load> loads_;
  std::vector<core::GpuJob> gpu_jobs_;
  GpuOwned<core::StreamSet> streams_;
};

}  // namespace pixlane::engine
