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
  Stretches(int its_size, int origin, int its_count, std::byte* memory)
      : size(its_size),
        phase(ops::block_phase(origin, size)),
        count(its_count),
        length(size * core::divide_up(shortest, size)),
        blocks(core::divide_up(core::divide_up(count + phase, length), warps)),
        suffixes(reinterpret_cast<float*>(memory)) {}

  // A stretch's last run is partly wasted.
  static constexpr int shortest = 4 * run_length;
  int size, phase, count, length;
  u32 blocks;
  float* suffixes;  // For each group of 32 lines, each position and each line.
};

template <class Load, class Store>
PIXLANE_INLINE void add_stretch(const Stretches& axis, u32 group, u32 block, const Load& load, const Store& store) {
  const int size = axis.size;
  const int first = static_cast<int>(block * warps + threadIdx.x / warp_size) * axis.length - axis.phase;
  const int begin = max(first, 0);
  const int end = min(first + axis.length, axis.count);
  if (begin >= end) return;
  float* const suffixes = axis.suffixes + u64{group} * axis.count * warp_size + threadIdx.x % warp_size;
  const auto suffix = [&](int i) -> float& { return suffixes[i64{i} * warp_size]; };

  float sum = 0;
  int place = 0;
#pragma unroll 1
  for (int at = first + (end - first + size - 1) / size * size - run_length; at + run_length > begin;
       at -= run_length) {
    const Run<u32> run = load(at);
    PIXLANE_UNROLL
    for (int k = run_length - 1; k >= 0; --k) {
      sum = place == 0 ? ops::float_from(run.at[k]) : sum + ops::float_from(run.at[k]);
      place = place + 1 == size ? 0 : place + 1;
      if (at + k >= begin && at + k < end) suffix(at + k) = sum;
    }
  }
  place = 0;
#pragma unroll 1
  for (int at = first; at < end; at += run_length) {
    Run<float> waiting;
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) waiting.at[k] = at + k >= begin && at + k < end ? suffix(at + k) : 0;
    Run<u32> run = load(at + size - 1);
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      sum = place == 1 ? ops::float_from(run.at[k]) : sum + ops::float_from(run.at[k]);
      run.at[k] = ops::bits_of(place == 0 ? waiting.at[k] : waiting.at[k] + sum);
      place = place + 1 == size ? 0 : place + 1;
    }
    store(at, run, begin, end);
  }
}

PIXLANE_KERNEL add_rows(const Windows& windows, const Stretches& axis, const WordPlanes& results) {
  __shared__ Turntable tables[warps];
  Digits digits;
  const int c = digits.take(windows.channels);
  const int block = digits.take(axis.blocks);
  const Bits bits{};
  const RowLines<Bits> lines{
      windows, bits, results, tables[threadIdx.x / warp_size], c, static_cast<int>(digits.rest) * warp_size};
  add_stretch(
      axis, digits.rest * windows.channels + c, block, [&](int x) { return lines.load(x); },
      [&](int x, const Run<u32>& run, int begin, int end) { lines.store(x, run, begin, end); });
}

PIXLANE_KERNEL add_columns(const Windows& windows, const Strips& strips, const Stretches& axis, const WordPlanes& sums,
                           float scale) {
  Digits digits;
  const Strips::Column column = strips.take(digits);
  if (column.x >= windows.rect.width) return;
  const Channel& output = windows.outputs[column.c];
  add_stretch(
      axis, blockIdx.x - digits.rest * strips.groups * strips.across, digits.rest,
      [&](int y) { return sums.load(column.c, column.x, y); },
      [&](int y, Run<u32> run, int begin, int end) {
        PIXLANE_UNROLL
        for (u32& word : run.at) word = ops::bits_of(ops::float_from(word) * scale);
        if (y >= begin) return store_run(windows, column.c, column.x, y, run, end - y);
        PIXLANE_UNROLL
        for (int k = 0; k < run_length; ++k) {
          if (y + k >= begin && y + k < end)
            write(address(output, windows.rect.x + column.x, windows.rect.y + y + k), run.at[k]);
        }
      });
}

// The rows' sums, and then the suffixes of either pass.
std::size_t scratch_bytes(const Windows& windows, const core::Stencil& /*stencil*/) {
  return 2 * WordPlanes::bytes(windows.channels, windows.rect.width, core::round_up(windows.rows(), warp_size));
}

void run(const Windows& windows, const core::Stencil& /*stencil*/, const Launch& launch) {
  const Rect& rect = windows.rect;
  const auto [width, height] = windows.window;
  std::byte* memory = launch.scratch;
  const WordPlanes sums = WordPlanes::take(memory, windows.channels, rect.width, windows.rows());
  const Stretches across(width, windows.left(), rect.width, memory);
  launch_on<threads, add_rows>(
      launch.launcher, row_of_blocks(i64{windows.channels} * across.blocks * core::divide_up(sums.rows, warp_size)),
      along_rows(windows), across, sums);
  const Stretches down(height, windows.top(), rect.height, memory);
  const Strips strips(windows, rect.width);
  launch_on<threads, add_columns>(launch.launcher, row_of_blocks(strips.count() * down.blocks), windows, strips, down,
                                  sums, ops::box_scale(width, height));
}

}  // namespace

WindowMethod float_box() { return {scratch_bytes, run}; }

}  // namespace pixlane::gpu
