// The CPU and the GPU take bands of a call's images from one queue.
#include "engine/dispatch/hybrid.hpp"

#include <cmath>
#include <deque>
#include <future>
#include <mutex>

#include "api/image/views.hpp"

namespace pixlane::engine {
namespace {

// Each bite costs the CPU a wait for its slowest thread, and the GPU a few calls; these repay that several times.
constexpr double least_cpu_ms = 0.15;
constexpr double least_gpu_ms = 0.08;
// The GPU has three bites in flight. Longer ones would leave the CPU idle at the end if the GPU's pace was misjudged.
constexpr double most_gpu_ms = 0.5;

// The CPU takes from the front and the GPU from the back. Amounts are shares of all the work.
class BandQueue {
 public:
  explicit BandQueue(std::span<const Task> tasks) {
    for (const Task& task : tasks) {
      const Work& work = task.prepared->work();
      const double height = task.prepared->program()->output().spec.height;
      const Rest& rest = rests_.emplace_back(Rest{task, (work.input_bytes + work.output_bytes) / height,
                                                  static_cast<int>(std::ceil(height / work.most_bands))});
      total_ += rest.row_bytes * task.job.output.view.height();
    }
    left_ = total_;
  }

  /// Adds to `bands` about `share` of what is left, but from `least` to `most` of all; at most one unless `front`.
  void take(bool front, double share, double least, double most, std::vector<Task>& bands) {
    const std::scoped_lock lock(mutex_);
    double wanted = std::max(least * total_, std::min(share * left_, most * total_));
    while (!rests_.empty()) {
      Rest& rest = front ? rests_.front() : rests_.back();
      const core::Patch output = rest.task.job.output;
      const Rect all = output.rect();
      int rows =
          static_cast<int>(std::min<double>(std::max<double>(wanted / rest.row_bytes, rest.fewest_rows), all.height));
      // The cut must not split a camera frame's chroma.
      rows += (front ? rows : all.height - rows) % output.view.format().row_unit();
      if (all.height - rows < rest.fewest_rows) rows = all.height;
      const int kept = all.height - rows;
      bands.push_back(rest.task);
      bands.back().job.output = output.part({all.x, front ? all.y : all.y + kept, all.width, rows});
      left_ -= rows * rest.row_bytes;
      wanted -= rows * rest.row_bytes;
      if (kept > 0) {
        rest.task.job.output = output.part({all.x, front ? all.y + rows : all.y, all.width, kept});
        return;
      }
      front ? rests_.pop_front() : rests_.pop_back();
      if (!front || wanted <= 0) return;
    }
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    rests_.clear();
  }

 private:
  struct Rest {
    Task task;
    double row_bytes;
    int fewest_rows;
  };

  std::mutex mutex_;
  std::deque<Rest> rests_;
  double total_ = 0;
  double left_ = 0;
};

// Once one side has failed, the other should not do all the rest for nothing.
template <class Side>
void or_stop(BandQueue& queue, const Side& side) {
  try {
    side();
  } catch (...) {
    queue.clear();
    throw;
  }
}

}  // namespace

void run_hybrid(std::span<const Task> tasks, const Paces& paces, Host& host, core::StreamSet& streams, Timings& timings,
                bool timed) {
  BandQueue queue(tasks);
  const double cpu_share = paces.gpu_ms / (paces.cpu_ms + paces.gpu_ms);
  const auto least = [](double milliseconds, double of) { return std::min(milliseconds / of, 0.25); };
  std::vector<Task> gpu_bands;
  const auto next = [&]() -> std::optional<core::GpuJob> {
    gpu_bands.clear();
    queue.take(false, (1 - cpu_share) / 5, least(least_gpu_ms, paces.gpu_ms), most_gpu_ms / paces.gpu_ms, gpu_bands);
    if (gpu_bands.empty()) return std::nullopt;
    return gpu_bands[0].prepared->gpu_job(gpu_bands[0].job);
  };
  Timings gpu;
  // If the CPU's side throws, the future's destructor waits for this one.
  std::future<void> gpu_side =
      std::async(std::launch::async, [&] { or_stop(queue, [&] { streams.serve(next, timed ? &gpu : nullptr); }); });
  or_stop(queue, [&] {
    for (std::vector<Task> bands;; bands.clear()) {
      queue.take(true, cpu_share / 2, least(least_cpu_ms, paces.cpu_ms), 1, bands);
      if (bands.empty()) return;
      host.run(bands, Backend::cpu, timings);
    }
  });
  gpu_side.get();
  timings.upload_ms += gpu.upload_ms;
  timings.compute_ms = std::max(timings.compute_ms, gpu.compute_ms);
  timings.download_ms += gpu.download_ms;
}

}  // namespace pixlane::engine
