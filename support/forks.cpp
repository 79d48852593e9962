// What a forked child needs.
#include "support/forks.hpp"

#include <pthread.h>

namespace pixlane::core {
namespace {

std::atomic<int> current{1};
std::mutex shared_mutex;

// Unlike the guard of a static variable, `pthread_once` starts afresh in a child that was forked in the middle of it.
void watch_for_forks() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork([] { shared_mutex.lock(); }, [] { shared_mutex.unlock(); },
                   [] {
                     ++current;
                     shared_mutex.unlock();
                   });
  });
}

}  // namespace

int generation() {
  watch_for_forks();
  return current;
}

std::unique_lock<std::mutex> fork_safe_lock() {
  watch_for_forks();
  return std::unique_lock(shared_mutex);
}

}  // namespace pixlane::core
