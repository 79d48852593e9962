// Counts the threads that are inside a library, so that the end of the process can wait for them to leave.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace pixlane::core {

class Visitors {
 public:
  /// A thread is counted while one of these lives.
  class Visit {
   public:
    explicit Visit(Visitors& visitors) noexcept : count_(visitors.count_) { ++count_; }
    ~Visit() { --count_; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

   private:
    std::atomic<int>& count_;
  };

  /// Returns when all have left, when `matters()` is false, or after `longest`.
  template <class Test>
  void wait_while(const Test& matters, std::chrono::seconds longest) const {
    const auto deadline = std::chrono::steady_clock::now() + longest;
    while (count_ > 0 && matters() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

 private:
  std::atomic<int> count_{0};
};

}  // namespace pixlane::core
