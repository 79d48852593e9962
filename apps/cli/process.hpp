// The command as a process: its standard streams and its signals.
#pragma once

#include <functional>
#include <future>
#include <thread>

namespace pixlane::cli {

/// Call it first, before there is another thread. Closed standard streams then stay unusable without giving their
/// numbers to files, and Ctrl-C or `kill` ends the process without leaving a temporary file.
void set_up_process();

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

}  // namespace pixlane::cli
