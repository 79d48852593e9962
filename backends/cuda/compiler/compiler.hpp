// Compiles each generated kernel once: from this process's memory, else from the disk cache, else with NVRTC.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "backends/cuda/compiler/loaded_kernel.hpp"
#include "backends/cuda/compiler/nvrtc.hpp"

namespace pixlane::gpu {

/// One kernel, named `pixlane_fused`, on its way from source to the GPU.
class Compilation {
 public:
  Compilation(std::string source, int compute_capability)
      : source_(std::move(source)), compute_capability_(compute_capability) {}
  ~Compilation();
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  /// The memory that it takes, with the driver's copy and the registry's.
  [[nodiscard]] std::size_t bytes() const {
    return 2 * (source_.size() + (done() ? result_.code.size() + result_.log.size() : 0));
  }
  [[nodiscard]] bool done() const { return done_.load(std::memory_order_acquire); }

  // These four are for when it is done.
  /// Why there is no kernel; empty if there is one.
  [[nodiscard]] const std::string& problem() const { return result_.log; }
  [[nodiscard]] bool rejected() const { return result_.rejected; }
  [[nodiscard]] const std::string& code() const { return result_.code; }
  /// The kernel stays loaded, for every GPU, as long as this object lives.
  const LoadedKernel& load();
  /// Then it stays until the process ends, as one must that a CUDA graph may launch.
  void keep_loaded() { keep_loaded_ = true; }

  /// Finishes it from the disk cache, if it is there.
  bool try_cache();
  /// Finishes it, or waits for the thread that is doing so.
  void finish();
  void fail(std::string problem);

 private:
  [[nodiscard]] std::string key() const;
  void complete(Nvrtc::Result result);

  std::string source_;
  int compute_capability_;
  std::mutex mutex_;
  std::atomic<bool> done_{false};
  Nvrtc::Result result_;
  std::atomic<bool> keep_loaded_{false};
  std::unique_ptr<LoadedKernel> loaded_;
};

enum class Urgency : std::uint8_t {
  now,
  soon,  ///< The caller will call `finish`.
  background,
  only_if_cached,
};

/// Unless `urgency` is `soon` or `background`, the result is done.
std::shared_ptr<Compilation> compile(const std::string& source, int compute_capability, Urgency urgency);

/// Sets how many bytes of kernels that no plan uses stay in memory, and returns the last limit. It is for tests.
std::size_t limit_unused_kernels(std::size_t bytes);

/// Why nothing can be compiled; empty if it can.
std::string compiler_problem();

/// Waits for the compiles that are under way, and refuses later ones.
void stop_compiling();

}  // namespace pixlane::gpu
