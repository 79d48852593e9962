// A thread whose read of a silent pipe can be ended.
#pragma once

#include <functional>
#include <future>
#include <thread>

namespace pixlane::core {

/// A thread that may wait for ever in a read. The destructor makes that read fail, and then waits for the thread.
class ReadingThread {
 public:
  explicit ReadingThread(std::function<void()> read);
  ~ReadingThread();
  ReadingThread(const ReadingThread&) = delete;
  ReadingThread& operator=(const ReadingThread&) = delete;

  /// Waits for its end, and throws what it threw.
  void finish() { result_.get(); }

 private:
  std::future<void> result_;
  std::jthread thread_;
};

}  // namespace pixlane::core
