// Medians of windows of up to a few hundred samples, found bit by bit from the top.
//
// A block cuts its samples into planes of single bits. One plane of a window then fits a few words, in which a
// population count tells how many of the samples that match the answer so far have a 0 next.
#include <array>
#include <utility>

#include "backends/cuda/prebuilt/windows/runs.cuh"

namespace pixlane::gpu {
namespace {

constexpr int warps = 8;
constexpr int threads = warps * warp_size;
constexpr int strips = 4;  // Of a warp's width. One more is loaded, for the windows of the last.
constexpr int tile_rows = 32;
constexpr std::array word_counts{1, 2, 3, 4, 6, 8, 10, 14};
constexpr std::size_t most_shared_bytes = 48 << 10;

PIXLANE_FUNCTION int loaded_rows(core::Size window) {
  return (tile_rows + window.height - 1 + run_length - 1) / run_length * run_length;
}

std::size_t shared_bytes(core::Size window, SampleType type) {
  return sizeof(u32) * (strips + 1) * loaded_rows(window) * 8 * size_of(type);
}

// Bit b of lane l becomes bit l of lane b.
PIXLANE_INLINE u32 transposed(u32 word) {
  constexpr u32 lower_halves[] = {0x55555555U, 0x33333333U, 0x0F0F0F0FU, 0x00FF00FFU, 0x0000FFFFU};
  PIXLANE_UNROLL
  for (int stage = 0; stage < 5; ++stage) {
    const int step = 1 << stage;
    const bool upper = (threadIdx.x & step) != 0;
    const u32 kept = upper ? ~lower_halves[stage] : lower_halves[stage];
    const u32 other = __shfl_xor_sync(all_lanes, word, step);
    word = (word & kept) | (__funnelshift_l(other, other, upper ? warp_size - step : step) & ~kept);
  }
  return word;
}

// For each strip, each row and each plane, a word with a bit for each column.
__device__ __noinline__ void load_planes(const Runs& runs, int c, int left, int top, u32* memory) {
  const int lane = threadIdx.x % warp_size;
  const int rows = loaded_rows(runs.window);
#pragma unroll 1
  for (int item = threadIdx.x / warp_size; item < (strips + 1) * rows / run_length; item += warps) {
    const int strip = item % (strips + 1);
    const int row = item / (strips + 1) * run_length;
    if (left + strip * warp_size >= runs.columns()) continue;
    Run<u32> run = runs.load(c, left + strip * warp_size + lane, top + row);
    with_size(runs.input_bytes, [&]<class T>(T) {
      constexpr int bits = 8 * sizeof(T);
      PIXLANE_UNROLL
      for (int first = 0; first < run_length; first += 32 / bits) {
        u32 word = 0;
        PIXLANE_UNROLL
        for (int k = 0; k < 32 / bits; ++k) word += run.at[first + k] << k * bits;
        if (bits == 16 && runs.type() == SampleType::i16) word ^= 0x80008000U;
        if (bits == 32) word = ops::ordinal(ops::float_from(word));
        memory[(strip * rows + row + first) * bits + lane] = transposed(word);
      }
    });
  }
}

template <int Words>
PIXLANE_KERNEL select_bits(const Runs& runs, const BlockGrid& blocks) {
  // Windows, one below another, that a thread makes together. Each shifts one row into the words of the one before.
  constexpr int stacked = Words <= 4 ? 16 : 8;
  extern __shared__ u32 plane_memory[];
  const BlockGrid::Place patch = blocks.own();
  const int c = patch.c;
  const int left = patch.column * strips * warp_size;
  const int top = patch.row * tile_rows;
  load_planes(runs, c, left, top, plane_memory);
  __syncthreads();

  const int lane = threadIdx.x % warp_size;
  const int width = runs.window.width;
  const int height = runs.window.height;
  const int bits = 8 * runs.input_bytes;
  const int strip_words = loaded_rows(runs.window) * bits;
#pragma unroll 1
  for (int item = threadIdx.x / warp_size; item < strips * tile_rows / stacked; item += warps) {
    const int x = left + item % strips * warp_size + lane;
    const int row = item / strips * stacked;
    if (x - lane >= runs.rect.width || top + row >= runs.rect.height) continue;
    u32 matching[stacked][Words];
    int ranks[stacked];
    Run<u32, stacked> found{};
    PIXLANE_UNROLL
    for (int i = 0; i < stacked * Words; ++i) {
      // Rows come in at the top of the last word, so the bits that are left over are the lowest.
      const int unused = (Words - i % Words) * 32 - width * height;
      matching[i / Words][i % Words] = unused >= 32 ? 0 : ~0U << max(unused, 0);
      ranks[i / Words] = width * height / 2;
    }
#pragma unroll 1
    for (int plane = bits - 1; plane >= 0; --plane) {
      const u32* next = plane_memory + item % strips * strip_words + row * bits + plane;
      u32 window[Words] = {};
      const auto add_row = [&] {
        const u32 line = __funnelshift_r(next[0], next[strip_words], lane);
        next += bits;
        PIXLANE_UNROLL
        for (int i = 0; i < Words; ++i)
          window[i] = __funnelshift_r(window[i], i + 1 < Words ? window[i + 1] : line, width);
      };
#pragma unroll 1
      for (int j = 1; j < height; j += 2) add_row(), add_row();
      PIXLANE_UNROLL
      for (int k = 0; k < stacked; ++k) {
        add_row();
        int rest = ranks[k];
        PIXLANE_UNROLL
        for (int i = 0; i < Words; ++i) rest -= __popc(matching[k][i] & ~window[i]);
        const u32 is_zero = rest >> 31;
        ranks[k] = static_cast<int>(min(static_cast<u32>(rest), static_cast<u32>(ranks[k])));
        found.at[k] = 2 * found.at[k] - is_zero;
        PIXLANE_UNROLL
        for (int i = 0; i < Words; ++i) matching[k][i] &= window[i] ^ is_zero;
      }
    }
    // Those bits say where the answer has a 0.
    PIXLANE_UNROLL
    for (u32& word : found.at) {
      word = bits == 32 ? ops::bits_of(ops::from_ordinal<float>(~word))
                        : word ^ (runs.type() == SampleType::i16 ? 0x7FFFU : 0xFFFFU);
    }
    runs.store(c, x, top + row, found);
  }
}

int words_for(core::Size window) { return core::divide_up(window.width * window.height, 32); }

template <std::size_t Index = 0>
void run(const Windows& windows, const WindowLaunch& launch) {
  if constexpr (Index + 1 < word_counts.size()) {
    if (words_for(windows.window) > word_counts[Index]) return run<Index + 1>(windows, launch);
  }
  const BlockGrid blocks(windows.channels, core::divide_up(windows.rect.width, strips * warp_size),
                         core::divide_up(windows.rect.height, tile_rows));
  constexpr int words = word_counts[Index];
  launch_on<threads, select_bits<words>, (words <= 8 ? 2 : 1)>(
      launch.launcher, {blocks.grid(), shared_bytes(windows.window, windows.type())}, Runs(windows), blocks);
}

}  // namespace

bool suits_bit_median(core::Size window, SampleType type) {
  // The first rows of a very tall window cost more than sliding histograms do.
  constexpr int most_shifts = 800;
  return window.width < 32 && words_for(window) <= word_counts.back() &&
         window.height * (words_for(window) + 2) <= most_shifts && shared_bytes(window, type) <= most_shared_bytes;
}

WindowMethod bit_median() { return {run<>}; }

}  // namespace pixlane::gpu
