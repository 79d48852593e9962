// Runs tasks on one of the host's backends, wherever their images are.
#pragma once

#include <span>
#include <vector>

#include "engine/task.hpp"

namespace pixlane::engine {

class Host {
 public:
  /// Tasks of one program must lie together. It adds to `timings`.
  void run(std::span<const Task> tasks, Backend backend, const core::Workers& workers, Timings& timings);

  /// Of its copies of device images, in bytes.
  [[nodiscard]] std::size_t memory_held() const;

 private:
  void run_staged(const Task& task, Backend backend, Timings& timings);

  std::vector<core::Job> jobs_;
  std::vector<std::size_t> starts_;  // Where each program's tasks begin, and where the last one's end.
  std::vector<core::Patch> patches_;
  std::vector<Image> staging_;  // Host copies of device images: the inputs, then the output.
};

}  // namespace pixlane::engine
