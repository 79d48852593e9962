// Bounds the memory of the images that the batches of a process have in hand.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "support/forks.hpp"
#include "support/resources.hpp"

namespace pixlane::converting {

class MemoryBudget {
 public:
  /// The one that the batches now at work share, or else a new one.
  static std::shared_ptr<MemoryBudget> of_process() {
    static auto& current = *new std::weak_ptr<MemoryBudget>;
    auto fresh = std::make_shared<MemoryBudget>(core::available_bytes());
    const auto lock = core::fork_safe_lock();
    // The threads that hold shares of a parent's budget are not in its forked child.
    if (auto shared = current.lock(); shared && shared->generation_ == fresh->generation_) return shared;
    current = fresh;
    return fresh;
  }

  explicit MemoryBudget(std::uint64_t available) : available_(available), whole_(available / 2), free_(whole_) {}

  /// The bytes that the process could take when it was made. Half of them are shared out.
  [[nodiscard]] std::uint64_t available() const { return available_; }

  /// Waits for its share. One that asks for more than the whole budget gets all of it, and so runs alone.
  class Share {
   public:
    Share(MemoryBudget& budget, std::uint64_t bytes) : budget_(budget), bytes_(std::min(bytes, budget.whole_)) {
      // Only one waits at a time, so that small images cannot keep a large one out.
      const std::scoped_lock turn(budget_.turn_);
      std::unique_lock lock(budget_.mutex_);
      budget_.freed_.wait(lock, [&] { return budget_.free_ >= bytes_; });
      budget_.free_ -= bytes_;
    }
    ~Share() {
      const std::scoped_lock lock(budget_.mutex_);
      budget_.free_ += bytes_;
      budget_.freed_.notify_one();
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

   private:
    MemoryBudget& budget_;
    std::uint64_t bytes_;
  };

 private:
  int generation_ = core::generation();
  std::uint64_t available_;
  std::uint64_t whole_;
  std::uint64_t free_;
  std::mutex turn_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace pixlane::converting
