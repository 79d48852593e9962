// Stopping a long call from another thread, or from a signal handler.
#pragma once

#include <atomic>

#include "pixlane/error.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A call that a `StopScope` ended. Its output is left partly written, but a file stays as it was, and the engine or
/// plan can be used again.
class Stopped : public Error {
 public:
  Stopped() : Error("the call was stopped") {}
};

/// While it lives, this thread's runs, reads and writes throw `Stopped` soon after the flag becomes true. A kernel that
/// has started on a GPU runs to its end.
class StopScope {
 public:
  /// With a null flag, nothing stops them.
  explicit StopScope(const std::atomic<bool>* flag) noexcept;
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;

  /// That of this thread's innermost scope; null without one.
  static const std::atomic<bool>* flag() noexcept;

 private:
  const std::atomic<bool>* outer_;
};

inline bool is_stopped(const std::atomic<bool>* flag = StopScope::flag()) {
  return flag != nullptr && flag->load(std::memory_order_relaxed);
}

inline void throw_if_stopped(const std::atomic<bool>* flag = StopScope::flag()) {
  if (is_stopped(flag)) throw Stopped();
}

}  // namespace PIXLANE_PUBLIC pixlane
