// Bounds the memory of the images that a batch has in hand.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace pixlane::cli {

class MemoryBudget {
 public:
  explicit MemoryBudget(std::uint64_t bytes) : whole_(bytes), free_(bytes) {}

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
  std::uint64_t whole_;
  std::uint64_t free_;
  std::mutex turn_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace pixlane::cli
