// Picks the backend for a call's tasks, and runs them there; under `Backend::automatic`, on the CPU if the GPU fails.
#pragma once

#include <span>
#include <vector>

#include "engine/cost/choice.hpp"
#include "engine/dispatch/file_runner.hpp"
#include "engine/dispatch/host.hpp"

namespace pixlane::engine {

/// One call at a time. The context must outlive it.
class Dispatcher {
 public:
  /// That of a plan waits for kernels to compile, and keeps its working memory on the GPU.
  Dispatcher(Context& context, bool for_plan)
      : context_(&context), for_plan_(for_plan), host_(context), file_runner_(context, host_) {}
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher() = default;

  /// Readies the backends that a plan is likely to use.
  void ready(Prepared& prepared);
  /// The task of a stack comes alone. It adds to all of `timings` but the total.
  void run(std::span<const Task> tasks, const RunOptions& options, Timings& timings);

  [[nodiscard]] std::size_t memory_held() const {
    return host_.memory_held() + file_runner_.memory_held() + singles_.capacity() * sizeof(Task) +
           patches_.capacity() * sizeof(core::Patch) + gpu_jobs_.capacity() * sizeof(core::GpuJob);
  }

 private:
  /// Waits for what is still in a caller's stream, and gives back the working memory on the GPU.
  void settle() {
    if (streams_ && !streams_->is_captured()) streams_.reset();
  }
  /// Calls `use` with the tasks, or with those of a stack's images, some at a time.
  template <class Use>
  void unstack(std::span<const Task> tasks, const Use& use);
  [[nodiscard]] bool is_compiled(std::span<const Task> tasks) const;
  Backend choose(std::span<const Task> tasks);
  [[nodiscard]] Model model_of(std::span<const Task> tasks);
  [[nodiscard]] StartupState startup_of(std::span<const Task> tasks) const;
  [[nodiscard]] bool fits_gpu() const;
  [[nodiscard]] Backend refine_hybrid(std::span<const Task> tasks);

  void run_automatic(std::span<const Task> tasks, const RunOptions& options, Timings& timings);
  void run_on(Backend backend, std::span<const Task> tasks, const RunOptions& options, Timings& timings);
  void run_files_on(Backend backend, std::span<const Task> tasks, const RunOptions& options, Timings& timings);

  Context* context_;
  bool for_plan_;
  bool has_chosen_gpu_ = false;
  int callers_ = 1;  // Of this call.
  Host host_;
  FileRunner file_runner_;
  RunHistory history_;
  std::vector<Load> loads_;
  std::vector<Task> singles_;
  std::vector<core::Patch> patches_;
  std::vector<core::GpuJob> gpu_jobs_;
  GpuOwned<core::StreamSet> streams_;
};

}  // namespace pixlane::engine
