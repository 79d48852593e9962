// What all the plans of one engine share: its options, its backends, and what it has learnt about the machine.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/interface/gpu.hpp"
#include "engine/cost/costs.hpp"
#include "engine/cost/decoding.hpp"

namespace pixlane::engine {

/// Owns something of the GPU's. A forked child leaks it instead, since freeing it would call into CUDA.
struct FreeUnlessInherited {
  const core::GpuDriver* driver = nullptr;

  template <class T>
  void operator()(T* object) const {
    if (!driver->inherited()) delete object;
  }
};
template <class T>
using GpuOwned = std::unique_ptr<T, FreeUnlessInherited>;

/// This machine's processor, with no GPU filled in.
Machine this_processor();

/// It serves many threads at once, and goes on working in a forked child.
class Context {
 public:
  /// The driver must outlive it.
  Context(EngineOptions options, const core::GpuDriver& driver);

  [[nodiscard]] const EngineOptions& options() const { return options_; }
  [[nodiscard]] const core::Workers& workers() const { return *workers_; }
  [[nodiscard]] const core::GpuDriver& driver() const { return driver_; }
  /// The one of the host's backends that it uses.
  [[nodiscard]] Backend host_backend() const {
    return options_.backend == Backend::reference ? options_.backend : Backend::cpu;
  }
  /// `cpu` or `reference`.
  [[nodiscard]] core::Executor& host(Backend backend) const { return backend == Backend::cpu ? *cpu_ : *reference_; }

  /// Starts the GPU if need be. Throws `BackendError` with the reason if it is unavailable.
  core::Accelerator& gpu();
  /// The same, but it says whether it could. After one refusal, `gpu_may_help` stays false.
  bool try_gpu();
  [[nodiscard]] bool has_gpu() const { return has_gpu_; }
  /// False if the GPU is known to be unavailable, or has just failed.
  [[nodiscard]] bool gpu_may_help() const;
  /// Says so, and keeps host images off the GPU for a while.
  void note_failure(const std::exception& error);
  /// Waits until it is the caller's turn to have files on the GPU. The GPU must have started.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn();
  template <class T>
  [[nodiscard]] GpuOwned<T> own(std::unique_ptr<T> object) const {
    return {object.release(), {&driver_}};
  }

  /// From the options' profile, the user's or the defaults.
  [[nodiscard]] const Costs& costs() const { return calibrated_ ? *profiled_ : defaults_; }
  [[nodiscard]] bool calibrated() const { return calibrated_; }
  /// Puts the user's profile aside if it was made with another GPU than this one.
  void check_profile(const core::GpuInfo& gpu);

  /// Counts a call's images, and returns how many such calls to reckon with, this one included.
  double calls_ahead(std::size_t images);
  /// Whether the caller said how many images there would be, and that still holds.
  [[nodiscard]] bool knows_the_end() const { return images_ <= options_.expected_images; }
  /// Adds to the share of a start of the GPU that going without has cost, and says whether it now comes to a whole.
  bool regret(double share);

  void notify(const std::string& notice, bool again = true);

  /// Gives a notice, unless it is among the latest.
  void notify_once(std::string_view notice);
  [[nodiscard]] std::vector<std::string> notices() const;

 private:
  using Clock = std::chrono::steady_clock;

  void load_profile();
  void ignore_profile(const std::string& reason);

  EngineOptions options_;
  const core::GpuDriver& driver_;
  std::shared_ptr<core::Workers> workers_;
  std::unique_ptr<core::Executor> cpu_;
  std::unique_ptr<core::Executor> reference_;

  std::mutex starting_;  // Taken only once the driver is in use, after which a forked child never reaches it.
  GpuOwned<core::Accelerator> gpu_;
  std::array<std::mutex, most_gpu_callers> turns_;
  std::atomic<std::size_t> waiters_{0};
  std::atomic<bool> has_gpu_{false};
  std::atomic<bool> gpu_is_missing_{false};
  std::atomic<Clock::time_point> gpu_rests_until_{};

  Costs defaults_;
  std::optional<Costs> profiled_;
  std::optional<Machine> user_machine_;  // The one that the user's profile describes.
  std::atomic<bool> calibrated_{false};
  std::atomic<std::size_t> images_{0};
  std::atomic<double> regret_{0};
  std::deque<std::string> notices_;  // Under the fork-safe lock.
};

}  // namespace pixlane::engine
