// A thread whose read of a silent pipe can be ended.
#include "support/files/reading_thread.hpp"

#include <pthread.h>

#include <chrono>
#include <csignal>

namespace pixlane::core {

ReadingThread::ReadingThread(std::function<void()> read) {
  std::packaged_task<void()> task(std::move(read));
  result_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

// A signal whose handler does nothing ends a read with an error. One can come just before the read, so they repeat.
// SIGURG is ignored by default, so that handler changes nothing else. A program that has its own keeps it, and waits.
ReadingThread::~ReadingThread() {
  while (result_.valid() && result_.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    constexpr auto nothing = +[](int /*number*/) {};
    struct sigaction action{};
    sigaction(SIGURG, nullptr, &action);
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN && action.sa_handler != nothing) return;
    action = {};
    action.sa_handler = nothing;
    sigaction(SIGURG, &action, nullptr);
    pthread_kill(thread_.native_handle(), SIGURG);
  }
}

}  // namespace pixlane::core
