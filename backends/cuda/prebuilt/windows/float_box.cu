// The mean of floats under a window of any size, added in the order of `ops::block_phase`.
//
// A thread takes a stretch of whole blocks of one line. It goes backward, and leaves in working memory the suffix that
// follows each run. Then it goes forward for the prefixes, and makes each run's suffixes again from that one.
#include "api/ops/window.hpp"
#include "backends/cuda/prebuilt/windows/lines.cuh"

namespace pixlane::gpu {
namespace {

constexpr int warps = 4;
constexpr int threads = warps * warp_size;

using Bits = Coding<false>;

// One axis. Window i starts at position i.
struct Stretches {
  Stretches(int its_size, int origin, int its_count, int its_lines, std::byte* memory)
      : size(its_size),
        phase(ops::block_phase(origin, size)),
        count(its_count),
        length(size * core::divide_up(shortest, size)),
        runs(core::divide_up(length, run_length)),
        lines(its_lines),
        suffixes(reinterpret_cast<float*>(memory)) {}

  [[nodiscard]] int blocks() const { return core::divide_up(core::divide_up(count + phase, length), warps); }
  // At any phase.
  [[nodiscard]] std::size_t bytes() const {
    return sizeof(float) * lines * runs * (core::divide_up(count, length) + 1);
  }

  // A stretch's last run is partly wasted.
  static constexpr int shortest = 4 * run_length;
  int size, phase, count, length, runs;
  int lines;        // Of all channels.
  float* suffixes;  // For each stretch, each of its runs and each line.
};

// Turns a run into suffixes, given the one after it. The run starts `offset` into its stretch.
PIXLANE_INLINE Run<float> suffixes_of(const Run<u32>& run, int offset, int size, float sum) {
  int left = size - 1 - (offset + run_length - 1) % size;  // Of the block, after this sample.
  Run<float> suffixes;
  PIXLANE_UNROLL
  for (int k = run_length - 1; k >= 0; --k) {
    suffixes.at[k] = sum = left == 0 ? ops::float_from(run.at[k]) : sum + ops::float_from(run.at[k]);
    left = left == size - 1 ? 0 : left + 1;
  }
  return suffixes;
}

template <class Load, class Store>
PIXLANE_INLINE void add_stretch(const Stretches& axis, int line, bool is_there, int block, const Load& load,
                                const Store& store) {
  const int size = axis.size;
  const int stretch = static_cast<int>(block * warps + threadIdx.x / warp_size);
  const int first = stretch * axis.length - axis.phase;
  const int begin = max(first, 0);
  const int end = min(first + axis.length, axis.count);
  if (begin >= end) return;
  const auto suffix_after = [&](int run) -> float& {
    return axis.suffixes[(i64{stretch} * axis.runs + run) * axis.lines + line];
  };

  const int first_run = (begin - first) / run_length;
  const int last_run = ((end - first + size - 1) / size * size - 1) / run_length;
  float sum = 0;
#pragma unroll 1
  for (int run = last_run;; --run) {
    if (is_there) suffix_after(run) = sum;
    if (run == first_run) break;
    sum = suffixes_of(load(first + run * run_length), run * run_length, size, sum).at[0];
  }
  int left = 0;  // Of the block.
#pragma unroll 1
  for (int run = 0, at = first; at < end; ++run, at += run_length) {
    const float after = is_there && run >= first_run ? suffix_after(run) : 0;
    const Run<u32> heads = load(at);
    Run<u32> tails = load(at + size - 1);
    const Run<float> suffixes = suffixes_of(heads, run * run_length, size, after);
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      // Adding -0 changes nothing, so it is the prefix of a window that is one whole block.
      sum = left == 0 ? -0.0F : sum + ops::float_from(tails.at[k]);
      left = (left == 0 ? size : left) - 1;
      tails.at[k] = ops::bits_of(suffixes.at[k] + sum);
    }
    store(at, tails, begin, end);
  }
}

PIXLANE_KERNEL add_rows(const Runs& runs, const BlockGrid& blocks, const Stretches& axis, const WordPlanes& results) {
  __shared__ Turntable tables[warps];
  const BlockGrid::Place patch = blocks.own();
  const Bits bits{};
  const RowLines<Bits> lines(runs, bits, tables[threadIdx.x / warp_size], patch);
  const int row = lines.top + static_cast<int>(threadIdx.x % warp_size);
  add_stretch(
      axis, patch.c * results.rows + row, row < results.rows, patch.column, [&](int x) { return lines.load(x); },
      [&](int x, const Run<u32>& run, int begin, int end) { lines.store(results, x, run, begin, end); });
}

PIXLANE_KERNEL add_columns(const Runs& runs, const Strips& strips, const Stretches& axis, const WordPlanes& sums,
                           float scale) {
  const Strips::Place column = strips.own();
  if (column.x >= runs.rect.width) return;
  const int line = strips.together > 1 ? column.x * strips.together + column.c : column.c * runs.rect.width + column.x;
  add_stretch(
      axis, line, true, column.row, [&](int y) { return sums.load(column.c, column.x, y); },
      [&](int y, Run<u32> run, int begin, int end) {
        PIXLANE_UNROLL
        for (u32& word : run.at) word = ops::bits_of(ops::float_from(word) * scale);
        if (y + run_length <= begin) return;
#pragma unroll 1
        for (; y < begin; ++y, run.push(0)) end = min(end, y + run_length);
        runs.store(column.c, column.x, y, run, min(end - y, run_length));
      });
}

Stretches across_rows(const Windows& windows, std::byte* memory) {
  return {windows.window.width, windows.left(), windows.rect.width, windows.channels * windows.rows(), memory};
}

Stretches down_columns(const Windows& windows, std::byte* memory) {
  return {windows.window.height, windows.top(), windows.rect.height, windows.channels * windows.rect.width, memory};
}

// The rows' sums, and then the suffixes of either pass.
std::size_t scratch_bytes(const Windows& windows, const core::Stencil& /*stencil*/) {
  return WordPlanes::bytes(windows.channels, windows.rect.width, windows.rows()) +
         std::max(across_rows(windows, nullptr).bytes(), down_columns(windows, nullptr).bytes());
}

void run(const Windows& windows, const WindowLaunch& launch) {
  const Rect& rect = windows.rect;
  const auto [width, height] = windows.window;
  std::byte* memory = launch.scratch;
  const WordPlanes sums = WordPlanes::take(memory, windows.channels, rect.width, windows.rows());
  const Stretches across = across_rows(windows, memory);
  const BlockGrid blocks(windows.channels, across.blocks(), core::divide_up(sums.rows, warp_size));
  launch_on<threads, add_rows>(launch.launcher, blocks.grid(), Runs(along_rows(windows)), blocks, across, sums);
  const Stretches down = down_columns(windows, memory);
  const Strips strips(windows, rect.width, down.blocks());
  launch_on<threads, add_columns>(launch.launcher, strips.grid(), Runs(windows), strips, down, sums,
                                  ops::box_scale(width, height));
}

}  // namespace

WindowMethod float_box() { return {run, scratch_bytes}; }

}  // namespace pixlane::gpu
