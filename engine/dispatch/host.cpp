// Runs tasks on one of the host's backends.
#include "engine/dispatch/host.hpp"

#include <algorithm>
#include <tuple>

#include "support/stopwatch.hpp"

namespace pixlane::engine {

namespace {

std::size_t bytes_of(const Task& task) {
  return task.job.inputs[0].view.spec().bytes() + task.job.output.view.spec().bytes();
}

}  // namespace

// Largest first, so that the threads end together.
void Host::sort_by_program(std::span<const Task> tasks) {
  order_.clear();
  for (const Task& task : tasks) order_.push_back(&task);
  std::ranges::sort(order_, std::greater(), [&](const Task* task) {
    return std::tuple(task->job.inputs[0].view.spec().bytes(), reinterpret_cast<std::uintptr_t>(task->prepared),
                      tasks.data() - task);
  });
  jobs_.clear();
  starts_.clear();
  for (const Task* task : order_) {
    if (jobs_.empty() || task->prepared != order_[jobs_.size() - 1]->prepared) starts_.push_back(jobs_.size());
    jobs_.push_back(task->job);
  }
  starts_.push_back(jobs_.size());
}

void Host::run(std::span<const Task> tasks, Backend backend, Timings& timings) {
  sort_by_program(tasks);
  const core::Workers& workers = context_->workers();
  const bool staged = touches_device(tasks);
  std::size_t all_bytes = 0;
  for (const Task& task : tasks) all_bytes += bytes_of(task);

  // Each thread's latest program of those that serve one call, whose memory goes to its next.
  std::vector<std::unique_ptr<core::Executable>> latest(
      tasks[0].prepared->life() == Prepared::Life::one_call ? workers.slots() : 0);
  const auto run_program = [&](std::size_t index, int slot) {
    const std::size_t first = starts_[index];
    const std::size_t count = starts_[index + 1] - first;
    Prepared& prepared = *order_[first]->prepared;
    const bool is_small = !staged && 2 * count * bytes_of(*order_[first]) * workers.slots() <= all_bytes;
    if (!latest.empty())
      latest[slot] = context_->host(backend).prepare(prepared.program(), {is_small, latest[slot].get()});
    core::Executable& executable = latest.empty() ? prepared.on_host(backend) : *latest[slot];
    for (std::size_t i = 0; i < count && staged; ++i) run_staged(*order_[first + i], executable, timings);
    if (!staged) executable.run(std::span(jobs_).subspan(first, count), {});
    // It holds working memory for every thread.
    if (!latest.empty() && !is_small) latest[slot].reset();
  };

  const std::size_t programs = starts_.size() - 1;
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

void Host::run_staged(const Task& task, core::Executable& executable, Timings& timings) {
  const core::Job& job = task.job;
  const std::size_t inputs = job.inputs.size();
  patches_.assign(job.inputs.begin(), job.inputs.end());
  for (std::size_t i = 0; i < job.outputs(); ++i) patches_.push_back(job.result(i));
  staging_.resize(patches_.size());

  const core::Stopwatch download;
  for (std::size_t i = 0; i < patches_.size(); ++i) {
    ImageView& view = patches_[i].view;
    if (!on_device(view)) continue;
    if (staging_[i].spec() != view.spec()) staging_[i] = Image(view.spec(), {Memory::pinned, view.location().device});
    if (i < inputs) copy(view, staging_[i]);
    view = staging_[i];
  }
  timings.download_ms += download.milliseconds();

  const std::span<const core::Patch> all = patches_;
  const core::Job staged{all.first(inputs), all[inputs], all.subspan(inputs + 1)};
  executable.run({&staged, 1}, {.timings = &timings});

  const core::Stopwatch upload;
  for (std::size_t i = 0; i < job.outputs(); ++i) {
    if (on_device(job.result(i).view)) copy(staged.result(i).view, job.result(i).view);
  }
  timings.upload_ms += upload.milliseconds();
}

}  // namespace pixlane::engine
