// The one wrapper through which all parallel work on the host goes.
#include "api/src/workers.hpp"

#include <pthread.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <tuple>

#include "api/src/float_mode.hpp"

namespace pixlane::core {
namespace {

std::atomic<bool> forked{false};

void watch_for_forks() {
  static std::once_flag once;
  std::call_once(once, [] { pthread_atfork(nullptr, nullptr, [] { forked = true; }); });
}

}  // namespace

struct Workers::Arena {
  tbb::task_arena tasks;
};

Workers::Workers(int threads)
    : threads_(threads > 0 ? threads : processors()),
      slots_(std::min(threads_, processors())),
      arena_(new Arena{tbb::task_arena(slots_)}) {}

Workers::~Workers() {
  // Destroying an arena takes locks that a thread which did not survive the fork may hold.
  if (forked) std::ignore = arena_.release();
}

int Workers::processors() {
  static const int count = tbb::info::default_concurrency();
  return count;
}

void Workers::run(std::size_t tasks, const void* context, Function function) const {
  std::atomic<std::size_t> next{0};
  const auto drain = [&](int slot) {
    const DefaultFloatMode mode;
    for (std::size_t task = next++; task < tasks; task = next++) function(context, task, slot);
  };
  const int team = static_cast<int>(std::min<std::size_t>(slots_, tasks));
  if (team <= 1 || forked) {
    drain(0);
    return;
  }
  watch_for_forks();
  arena_->tasks.execute([&] { tbb::parallel_for(0, team, drain, tbb::simple_partitioner()); });
}

}  // namespace pixlane::core
