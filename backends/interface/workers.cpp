// The one wrapper through which all parallel work on the host goes.
#include "backends/interface/workers.hpp"

#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <tuple>
#include <vector>

#include "pixlane/stop.hpp"
#include "support/float_mode.hpp"
#include "support/forks.hpp"
#include "support/resources.hpp"
#include "support/visitors.hpp"

namespace pixlane::core {
namespace {

Started threads_started;

// A thread that enters an arena can use oneTBB's static objects, so the end of the process waits for it.
Visitors entering;
std::atomic<bool> is_ending{false};

// It is made after those objects, and so destroyed before them.
struct EndWatch {
  // The wait has a bound, since a thread can stand before a full arena.
  ~EndWatch() {
    is_ending = true;
    entering.wait_while([] { return !threads_started.in_parent(); }, std::chrono::seconds(2));
  }
} end_watch;

}  // namespace

struct Workers::Arena {
  // Calls `body` in the arena, unless this is a forked child or the process is ending.
  template <class Body>
  bool try_to_execute(const Body& body) {
    if (threads_started.in_parent()) return false;
    threads_started.mark();
    std::optional<Visitors::Visit> entry(std::in_place, entering);
    if (is_ending) return false;
    tasks.execute([&] {
      entry.reset();
      body();
    });
    return true;
  }

  tbb::task_arena tasks;
};

Workers::Workers(int threads)
    : threads_(threads > 0 ? threads : processors()),
      slots_(std::min(threads_, processors())),
      arena_(new Arena{tbb::task_arena(slots_)}) {}

Workers::~Workers() {
  // Destroying an arena takes locks that a thread which did not survive the fork may hold.
  if (threads_started.in_parent()) std::ignore = arena_.release();
}

int Workers::processors() {
  static const int count = std::min(tbb::info::default_concurrency(), available_processors());
  return count;
}

void Workers::run(std::size_t tasks, const void* context, Function function) const {
  std::atomic<std::size_t> next{0};
  const std::atomic<bool>* stop = StopScope::flag();
  const auto take = [&] {
    throw_if_stopped(stop);
    return next++;
  };
  const auto drain = [&](int slot) {
    const DefaultFloatMode mode;
    const StopScope scope(stop);
    for (std::size_t task = take(); task < tasks; task = take()) function(context, task, slot);
  };
  const int team = static_cast<int>(std::min<std::size_t>(slots_, tasks));
  if (team <= 1 || !arena_->try_to_execute([&] { tbb::parallel_for(0, team, drain, tbb::simple_partitioner()); })) {
    drain(0);
    return;
  }
  // When a task of an enclosing call throws, oneTBB cancels this one without a word.
  throw_if_stopped(stop);
}

void Workers::run_at_home(std::size_t tasks, const void* context, Function function) const {
  const std::size_t team = std::min<std::size_t>(slots_, tasks);
  if (team <= 1 || threads_started.in_parent()) return run(tasks, context, function);
  struct alignas(64) Home {
    std::atomic<std::size_t> taken{0};
  };
  std::vector<Home> homes(team);
  run(team, [&](std::size_t /*task*/, int /*slot*/) {
    // A thread that comes back to the arena takes its last place there, if that is free. One that runs alone
    // outside it has no place, and any will do.
    const int thread = std::clamp(tbb::this_task_arena::current_thread_index(), 0, slots_ - 1);
    for (std::size_t i = 0; i < team; ++i) {
      const std::size_t home = (thread + i) % team;
      const std::size_t first = home * tasks / team;
      const std::size_t count = (home + 1) * tasks / team - first;
      for (std::atomic<std::size_t>& taken = homes[home].taken; taken < count;) {
        if (const std::size_t own = taken++; own < count) function(context, first + own, thread);
      }
    }
  });
}

void Workers::stream(const std::function<void*()>& take, const std::function<void(void*)>& work) const {
  const auto source = [&](tbb::flow_control& control) {
    void* item = take();
    if (item == nullptr) control.stop();
    return item;
  };
  const auto in_parallel = [&] {
    tbb::parallel_pipeline(slots_, tbb::make_filter<void, void*>(tbb::filter_mode::serial_in_order, source) &
                                       tbb::make_filter<void*, void>(tbb::filter_mode::parallel, work));
  };
  if (slots_ > 1 && arena_->try_to_execute(in_parallel)) return;
  while (void* item = take()) work(item);
}

}  // namespace pixlane::core
