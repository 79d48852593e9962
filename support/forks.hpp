// What a forked child needs: it has the parent's memory and locks, but only one of its threads.
#pragma once

#include <atomic>
#include <mutex>

namespace pixlane::core {

/// A number that is greater in a forked child than it ever was in its parent. It is never 0.
int generation();

/// A lock that no thread holds across a fork. The whole process shares it, so hold it only for moments.
[[nodiscard]] std::unique_lock<std::mutex> fork_safe_lock();

/// Remembers which process started something that a forked child cannot use.
class Started {
 public:
  void mark() {
    int unset = 0;
    if (!here_or_in_parent()) generation_.compare_exchange_strong(unset, generation());
  }
  [[nodiscard]] bool here_or_in_parent() const { return generation_ != 0; }
  [[nodiscard]] bool in_parent() const { return here_or_in_parent() && generation_ != generation(); }

 private:
  std::atomic<int> generation_{0};
};

}  // namespace pixlane::core
