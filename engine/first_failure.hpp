// The error of the first bad image of a call, whichever thread meets one first.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>

#include "pixlane/error.hpp"
#include "pixlane/stop.hpp"

namespace pixlane::engine {

class FirstFailure {
 public:
  /// Calls `work`, unless an earlier image has failed, and returns whether it succeeded. Threads may call it at once.
  template <class Work>
  bool attempt(std::size_t index, const Work& work) {
    if (precedes(index)) return false;
    try {
      work();
      return true;
    } catch (const Stopped&) {
      throw;
    } catch (const Error&) {
      const std::scoped_lock lock(mutex_);
      if (index < index_) index_ = index, error_ = std::current_exception();
      return false;
    }
  }

  [[nodiscard]] bool has_happened() const { return index_ != SIZE_MAX; }
  [[nodiscard]] bool precedes(std::size_t index) const { return index_ < index; }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::mutex mutex_;
  std::atomic<std::size_t> index_ = SIZE_MAX;
  std::exception_ptr error_;
};

}  // namespace pixlane::engine
