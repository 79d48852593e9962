// The kernels that prepare a batch: they write its tables of arguments and of weights, and clear its counters.
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;

PIXLANE_KERNEL clear(u64* words, std::size_t count) {
  const u64 index = u64{blockIdx.x} * threads + threadIdx.x;
  if (index < count) words[index] = 0;
}

PIXLANE_KERNEL progress(const Progression& progression) {
  const u32 index = blockIdx.x * threads + threadIdx.x;
  const u32 entry = index / progression.words;
  const u32 word = index - entry * progression.words;
  if (entry < progression.count) progression.entries[index] = progression.first[word] + entry * progression.steps[word];
}

struct Weighing {
  ops::ResampleAxis axes[2];
  kernels::AxisWeights weights[2];
  core::Resample::Arithmetic arithmetic;
};

// A thread for each result, and a row of blocks for each axis. Nothing is written beyond a result's own taps.
PIXLANE_KERNEL weigh(const Weighing& weighing) {
  using Arithmetic = core::Resample::Arithmetic;
  const ops::ResampleAxis axis = weighing.axes[blockIdx.y];
  const kernels::AxisWeights own = weighing.weights[blockIdx.y];
  const int index = blockIdx.x * threads + threadIdx.x;
  if (index >= axis.to) return;
  const ops::Taps taps = axis.taps(index);
  const_cast<kernels::Span*>(own.taps)[index] = {taps.first, taps.end()};

  const auto curve = [&](double offset) { return axis.polynomial(offset); };
  const double sum = axis.weigh(index, taps, curve, [](double) {});
  void* const weights = const_cast<void*>(own.weights);
  uint4 four{};
  int tap = 0;
  axis.weigh(index, taps, curve, [&](double part) {
    const double weight = part / sum;
    const i64 at = i64{index} * own.depth + tap;
    if (weighing.arithmetic == Arithmetic::fixed) {
      const int whole = axis.stored<int>(weight);
      const int place = taps.first % 4 + tap;
      const u32 high = static_cast<u32>(whole >> 8 & 0xFFFF) << place % 2 * 16;
      four.x |= place % 4 < 2 ? high : 0;
      four.y |= place % 4 < 2 ? 0 : high;
      four.z |= static_cast<u32>(whole & 0xFF) << place % 4 * 8;
      if (place % 4 == 3 || tap + 1 == taps.count) {
        static_cast<uint4*>(weights)[i64{index} * own.depth + place / 4] = four;
        four = {};
      }
    } else if (weighing.arithmetic == Arithmetic::floats) {
      static_cast<float*>(weights)[at] = axis.stored<float>(weight);
    } else {
      static_cast<double*>(weights)[at] = weight;
    }
    ++tap;
  });
}

}  // namespace

void clear_words(u64* words, std::size_t count, Launcher& launcher) {
  if (const std::optional<cudaStream_t> stream = launcher.stream())
    return check(cudaMemsetAsync(words, 0, count * sizeof(u64), *stream), "clearing counts");
  launch_on<threads, clear>(launcher, grid_for(static_cast<i64>(count), 1, threads), words, count);
}

void write_entries(const Progression& progression, Launcher& launcher) {
  launch_on<threads, progress>(launcher, grid_for(i64{progression.words} * progression.count, 1, threads), progression);
}

void compute_weights(const core::Resample& resample, const ResampleWeights& weights, Launcher& launcher) {
  launch_on<threads, weigh>(launcher, grid_for(std::max(resample.across.to, resample.down.to), 2, threads),
                            Weighing{{resample.across, resample.down}, {weights[0], weights[1]}, resample.arithmetic});
}

}  // namespace pixlane::gpu
