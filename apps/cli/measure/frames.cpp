// Timing a stream of frames that arrive at a steady rate.
#include "apps/cli/measure/frames.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <future>
#include <thread>
#include <tuple>

#include "apps/cli/measure/progress.hpp"
#include "apps/cli/measure/timing.hpp"

namespace pixlane::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::ptrdiff_t resident_bytes() {
  std::ptrdiff_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

struct Pace {
  Clock::time_point start;
  double fps;

  [[nodiscard]] Clock::time_point due(std::size_t frame) const {
    return start +
           std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(static_cast<double>(frame) / fps));
  }
};

// Calls `taken` with each result, as it comes.
template <class Taken>
void stream(const Workload& workload, const Engine& engine, const Pace& pace, std::size_t frames, bool timings,
            const Taken& taken) {
  const std::span<const Workload::Set> sets = workload.sets();
  // No two frames in the queue share an output.
  FrameQueue queue(
      engine, workload.pipeline(),
      {.capacity = std::min<std::size_t>(sets.size(), 8), .with = sets[0].options.with, .timings = timings});
  // Its destructor waits for the thread.
  [[maybe_unused]] const std::future<void> camera = std::async(std::launch::async, [&] {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      std::this_thread::sleep_until(pace.due(frame));
      const Workload::Set& set = sets[frame % sets.size()];
      // The queue itself makes room for several results.
      if (!queue.submit(set.inputs[0], set.outputs[0].name.empty() ? set.outputs[0].images[0] : ImageView())) break;
    }
    queue.close();
  });
  while (const std::optional<FrameResult> result = queue.next()) {
    if (result->error) {
      queue.cancel();
      std::rethrow_exception(result->error);
    }
    taken(*result);
  }
}

}  // namespace

FrameTimes time_frames(const Workload& workload, const Engine& engine, double fps, std::size_t frames) {
  std::ignore = workload.prepare(engine);  // Compiles the kernels.
  // All at once, so that as many run side by side as ever will.
  constexpr std::size_t warm_up_frames = 24;
  std::vector<Timings> warm_up;
  stream(workload, engine, {Clock::now(), 1e9}, warm_up_frames, true,
         [&](const FrameResult& result) { warm_up.push_back(result.timings); });

  FrameTimes times{.parts = apps::median(std::span(warm_up).last(warm_up_frames / 4))};
  std::vector<Timings> waits(frames);
  const Progress progress;
  std::ptrdiff_t resident = 0;
  const Pace pace{Clock::now() + std::chrono::milliseconds(5), fps};
  stream(workload, engine, pace, frames, false, [&](const FrameResult& result) {
    const Clock::time_point now = Clock::now();
    waits[result.id].total_ms = std::chrono::duration<double, std::milli>(now - pace.due(result.id)).count();
    times.over_budget += now > pace.due(result.id + 1) ? 1 : 0;
    if (result.id == 0) resident = resident_bytes();
    if (result.id + 1 == frames) times.growth_bytes = resident_bytes() - resident;
    if (result.id % 30 == 0) progress.show(static_cast<double>(result.id) / static_cast<double>(frames), "frames");
  });
  times.p50_ms = apps::quantile(waits, &Timings::total_ms, 0.5);
  times.p99_ms = apps::quantile(waits, &Timings::total_ms, 0.99);
  times.worst_ms = apps::quantile(waits, &Timings::total_ms, 1);
  return times;
}

}  // namespace pixlane::cli
