// Runs tasks on one of the host's backends.
#include "engine/host.hpp"

#include "support/stopwatch.hpp"

namespace pixlane::engine {

void Host::run(std::span<const Task> tasks, Backend backend, const core::Workers& workers, Timings& timings) {
  jobs_.clear();
  starts_.clear();
  for (const Task& task : tasks) {
    if (jobs_.empty() || task.prepared != tasks[jobs_.size() - 1].prepared) starts_.push_back(jobs_.size());
    jobs_.push_back(task.job);
  }
  const std::size_t programs = starts_.size();
  starts_.push_back(jobs_.size());
  const bool staged = touches_device(tasks);
  const auto run_program = [&](std::size_t index, int /*slot*/) {
    const std::size_t first = starts_[index];
    const std::size_t count = starts_[index + 1] - first;
    Prepared& prepared = *tasks[first].prepared;
    if (staged) {
      for (const Task& task : tasks.subspan(first, count)) run_staged(task, backend, timings);
    } else {
      prepared.on_host(backend).run(std::span(jobs_).subspan(first, count), {});
    }
    // Each holds working memory for every thread.
    constexpr std::size_t most_kept = 4;
    if (programs > most_kept) prepared.leave_host();
  };
  if (staged) {
    for (std::size_t index = 0; index < programs; ++index) run_program(index, 0);
    return;
  }
  // Threads take whole images while there are any, and then help with the others' blocks.
  const core::Stopwatch stopwatch;
  workers.run(programs, run_program);
  timings.compute_ms += stopwatch.milliseconds();
}

std::size_t Host::memory_held() const {
  std::size_t bytes = 0;
  for (const Image& copy : staging_) bytes += copy.spec().bytes();
  return bytes;
}

void Host::run_staged(const Task& task, Backend backend, Timings& timings) {
  patches_.assign(task.job.inputs.begin(), task.job.inputs.end());
  staging_.resize(patches_.size() + 1);
  const auto stand_in = [&](std::size_t slot, const ImageView& view) {
    if (staging_[slot].spec() != view.spec())
      staging_[slot] = Image(view.spec(), {Memory::pinned, view.location().device});
    return staging_[slot].view();
  };
  const core::Stopwatch download;
  for (std::size_t i = 0; i < patches_.size(); ++i) {
    ImageView& view = patches_[i].view;
    if (!on_device(view)) continue;
    copy(view, stand_in(i, view));
    view = staging_[i];
  }
  timings.download_ms += download.milliseconds();
  const ImageView& output = task.job.output.view;
  core::Job job{patches_, task.job.output};
  if (on_device(output)) job.output.view = stand_in(patches_.size(), output);
  task.prepared->on_host(backend).run({&job, 1}, {.timings = &timings});
  const core::Stopwatch upload;
  if (on_device(output)) copy(job.output.view, output);
  timings.upload_ms += upload.milliseconds();
}

}  // namespace pixlane::engine
