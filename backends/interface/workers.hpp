// The one wrapper through which all parallel work on the host goes.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace pixlane::core {

/// An engine's own oneTBB arena. It runs serially where oneTBB can hang or crash: in a child forked after oneTBB
/// started, and while the process ends.
class Workers {
 public:
  /// 0 means one thread for each processor that this process may use.
  explicit Workers(int threads);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  static int processors();

  /// The number asked for, which decides how work is split.
  [[nodiscard]] int threads() const { return threads_; }
  /// The most tasks of one call that run at once: `threads`, but no more than there are processors.
  [[nodiscard]] int slots() const { return slots_; }

  /// Calls `body(task, slot)` for each task from 0 to `tasks`, handing them out in order as threads come free.
  /// No two tasks of one call run with the same slot at once. Each runs in the default floating-point mode, and
  /// in the caller's `StopScope`. A task that has been handed out always starts, so a later one may wait for it.
  template <class Body>
  void run(std::size_t tasks, const Body& body) const {
    run(tasks, &body, call<Body>);
  }

  /// The same, for many short tasks whose data stays in the caches and the heap of the thread that made it. Of as many
  /// tasks, each thread starts on the same ones every time, and then helps the others. So they are in no order, any
  /// slot may be used, and `body` must start no parallel work.
  template <class Body>
  void run_at_home(std::size_t tasks, const Body& body) const {
    run_at_home(tasks, &body, call<Body>);
  }

  /// Calls `take`, from one thread at a time, until it returns null, and `work` on up to `slots` of its items at once.
  /// An item is taken only when it can start.
  void stream(const std::function<void*()>& take, const std::function<void(void*)>& work) const;

 private:
  using Function = void (*)(const void* context, std::size_t task, int slot);
  template <class Body>
  static void call(const void* context, std::size_t task, int slot) {
    (*static_cast<const Body*>(context))(task, slot);
  }
  void run(std::size_t tasks, const void* context, Function function) const;
  void run_at_home(std::size_t tasks, const void* context, Function function) const;

  struct Arena;
  int threads_;
  int slots_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace pixlane::core
