// Runs tasks on one of the host's backends, wherever their images are.
#pragma once

#include <span>
#include <vector>

#include "engine/dispatch/task.hpp"

namespace pixlane::engine {

class Host {
 public:
  explicit Host(const Context& context) : context_(&context) {}

  /// Each task is for one image. It adds to `timings`.
  void run(std::span<const Task> tasks, Backend backend, Timings& timings);

  /// Of its copies of device images, in bytes.
  [[nodiscard]] std::size_t memory_held() const;

 private:
  void sort_by_program(std::span<const Task> tasks);
  void run_staged(const Task& task, core::Executable& executable, Timings& timings);

  const Context* context_;
  std::vector<const Task*> order_;
  std::vector<core::Job> jobs_;
  std::vector<std::size_t> starts_;  // Where each program's tasks begin, and where the last one's end.
  std::vector<core::Patch> patches_;
  std::vector<Image> staging_;  // Host copies of device images: the inputs, then the outputs.
};

}  // namespace pixlane::engine
