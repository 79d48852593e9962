// The mean of floats under a window of any size, added in the order of `ops::block_phase`.
//
// A thread takes a stretch of whole blocks of one line: backward for the suffixes, which wait in working memory, then
// forward for the prefixes.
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
        lines(its_lines),
        suffixes(reinterpret_cast<float*>(memory)) {}

  [[nodiscard]] int blocks() const { return core::divide_up(core::divide_up(count + phase, length), warps); }

  // A stretch's last run is partly wasted.
  static constexpr int shortest = 4 * run_length;
  int size, phase, count, length;
  int lines;        // Of all channels.
  float* suffixes;  // For each group of up to 32 lines, each position and each line.
};

// Calls `body(k)` on those of a run's places from `at` on that lie from `begin` to below `end`.
template <class Body>
PIXLANE_INLINE void each_within(int at, int begin, int end, const Body& body) {
  if (at >= begin && at + run_length <= end) {
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) body(k);
  } else {
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      if (at + k >= begin && at + k < end) body(k);
    }
  }
}

template <class Load, class Store>
PIXLANE_INLINE void add_stretch(const Stretches& axis, int line, bool is_there, int block, const Load& load,
                                const Store& store) {
  const int size = axis.size;
  const int first = static_cast<int>(block * warps + threadIdx.x / warp_size) * axis.length - axis.phase;
  const int begin = max(first, 0);
  const int end = min(first + axis.length, axis.count);
  if (begin >= end) return;
  const int group = line & -warp_size;
  const int stride = min(axis.lines - group, warp_size);
  float* const suffixes = axis.suffixes + i64{group} * axis.count + (line - group);
  const auto each_suffix = [&](int at, const auto& body) {
    float* const own = suffixes + i64{at} * stride;
    each_within(at, begin, is_there ? end : begin, [&](int k) { body(k, own[k * stride]); });
  };

  float sum = 0;
  int left = 0;  // Of the block.
#pragma unroll 1
  for (int at = first + (end - first + size - 1) / size * size - run_length; at + run_length > begin;
       at -= run_length) {
    Run<u32> run = load(at);
    PIXLANE_UNROLL
    for (int k = run_length - 1; k >= 0; --k) {
      sum = left == 0 ? ops::float_from(run.at[k]) : sum + ops::float_from(run.at[k]);
      left = (left == 0 ? size : left) - 1;
      run.at[k] = ops::bits_of(sum);
    }
    each_suffix(at, [&](int k, float& suffix) { suffix = ops::float_from(run.at[k]); });
  }
  left = 0;
#pragma unroll 1
  for (int at = first; at < end; at += run_length) {
    Run<float> waiting{};
    each_suffix(at, [&](int k, const float& suffix) { waiting.at[k] = suffix; });
    Run<u32> run = load(at + size - 1);
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      // Adding -0 changes nothing, so it is the prefix of a window that is one whole block.
      sum = left == 0 ? -0.0F : sum + ops::float_from(run.at[k]);
      left = (left == 0 ? size : left) - 1;
      run.at[k] = ops::bits_of(waiting.at[k] + sum);
    }
    store(at, run, begin, end);
  }
}

PIXLANE_KERNEL add_rows(const Runs& runs, const Patches& patches, const Stretches& axis, const WordPlanes& results) {
  __shared__ Turntable tables[warps];
  const Patches::Place patch = patches.own();
  const Bits bits{};
  const RowLines<Bits> lines{runs, bits, results, tables[threadIdx.x / warp_size], patch.c, patch.row * warp_size};
  const int row = lines.top + static_cast<int>(threadIdx.x % warp_size);
  add_stretch(
      axis, patch.c * results.rows + row, row < results.rows, patch.column, [&](int x) { return lines.load(x); },
      [&](int x, const Run<u32>& run, int begin, int end) { lines.store(x, run, begin, end); });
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
        for (; y < begin; ++y) {
          PIXLANE_UNROLL
          for (int k = 1; k < run_length; ++k) run.at[k - 1] = run.at[k];
          end = min(end, y + run_length);
        }
        runs.store(column.c, column.x, y, run, min(end - y, run_length));
      });
}

// The rows' sums, and then the suffixes of either pass.
std::size_t scratch_bytes(const Windows& windows, const core::Stencil& /*stencil*/) {
  return 2 * WordPlanes::bytes(windows.channels, windows.rect.width, windows.rows());
}

void run(const Windows& windows, const WindowLaunch& launch) {
  const Rect& rect = windows.rect;
  const auto [width, height] = windows.window;
  std::byte* memory = launch.scratch;
  const WordPlanes sums = WordPlanes::take(memory, windows.channels, rect.width, windows.rows());
  const Stretches across(width, windows.left(), rect.width, windows.channels * sums.rows, memory);
  const Patches patches(windows.channels, across.blocks(), core::divide_up(sums.rows, warp_size));
  launch_on<threads, add_rows>(launch.launcher, patches.grid(), Runs(along_rows(windows)), patches, across, sums);
  const Stretches down(height, windows.top(), rect.height, windows.channels * rect.width, memory);
  const Strips strips(windows, rect.width, down.blocks());
  launch_on<threads, add_columns>(launch.launcher, strips.grid(), Runs(windows), strips, down, sums,
                                  ops::box_scale(width, height));
}

}  // namespace

WindowMethod float_box() { return {run, scratch_bytes}; }

}  // namespace pixlane::gpu
