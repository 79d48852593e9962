// Counts and moments of a source: kernels/gather.cuh says what that is. Prebuilt kernels use these too.
#pragma once

#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

extern __shared__ uint4 counter_memory[];

/// Each block counts its share of one tile in shared memory, if that has room, and adds the result to the totals.
/// There, neighbouring lanes have counters of their own, in different banks, so that equal samples never collide.
/// Bytes are counted by value, and only then put in their bins. A block that has a tile to itself clears its totals.
template <class T, int Channels, int Rows, class Source>
PIXLANE_INLINE void count_tile(const Counting& counting, const Source& source) {
  constexpr int n = 16 / sizeof(T);
  const Count& count = counting.count;
  const u32 tile = blockIdx.x / counting.blocks_a_tile;
  const int left = tile % count.columns * count.tile_width;
  const int top = tile / count.columns * count.tile_height;
  const int slots = sizeof(T) == 1 ? 256 : count.bins + 1;
  const int copies = counting.copies;
  u32* const counters = reinterpret_cast<u32*>(counter_memory);
  const auto totals_of = [&](int c) {
    return counting.totals + (c * counting.tiles + tile) * static_cast<u64>(count.bins);
  };
  const auto add_to_total = [&](int c, int bin, u64 amount) {
    if (bin < count.bins && amount != 0) atomicAdd(totals_of(c) + bin, amount);
  };
  for (int i = threadIdx.x; i < Channels * slots * copies; i += blockDim.x) counters[i] = 0;
  for (int c = 0; c < Channels && counting.blocks_a_tile == 1; ++c) {
    for (int bin = threadIdx.x; bin < count.bins; bin += blockDim.x) totals_of(c)[bin] = 0;
  }
  __syncthreads();

  u32* const own = counters + (threadIdx.x & (copies - 1));
  // Without counters of its own, a thread holds back each run of equal bins.
  int held[Channels] = {};
  u32 run[Channels] = {};
  const auto take = [&](int c, T sample) {
    const int slot = sizeof(T) == 1 ? static_cast<int>(sample) : count.bin(sample);
    if (sizeof(T) == 1 || copies > 0) {
      atomicAdd(own + (c * slots + slot) * copies, 1);
      return;
    }
    if (slot != held[c]) add_to_total(c, held[c], run[c]), held[c] = slot, run[c] = 0;
    ++run[c];
  };
  const int first = left & -n;
  const u32 columns = (left + count.tile_width - first + n - 1) / n;
  const u32 step = counting.blocks_a_tile * blockDim.x;
  const u32 start = (blockIdx.x - tile * counting.blocks_a_tile) * blockDim.x + threadIdx.x;
  u32 column = start % columns;
#pragma unroll 1
  for (u32 row = start / columns; row * Rows < count.tile_height;
       row += step / columns + (column >= columns ? 1 : 0), column -= column >= columns ? columns : 0) {
    const int x = first + column * n;
    const int y = top + row * Rows;
    if (x >= left && x + n <= left + count.tile_width && y + Rows <= top + count.tile_height) {
      source(Chunk<n, Rows>{}, x, y, [&](int, const auto& found) {
        PIXLANE_UNROLL
        for (int i = 0; i < Channels * n; ++i) take(i / n, found.planes[i / n].values[i % n]);
      });
    } else {
#pragma unroll 1
      for (int r = y; r < min(y + Rows, top + count.tile_height); ++r) {
        source(Chunk<n, 1>{}, x, r, [&](int, const auto& found) {
          PIXLANE_UNROLL
          for (int i = 0; i < Channels * n; ++i) {
            if (static_cast<u32>(x + i % n - left) < count.tile_width) take(i / n, found.planes[i / n].values[i % n]);
          }
        });
      }
    }
    column += step % columns;
  }
  PIXLANE_UNROLL
  for (int c = 0; c < Channels; ++c) add_to_total(c, held[c], run[c]);
  __syncthreads();
  for (int i = threadIdx.x; i < Channels * slots && copies > 0; i += blockDim.x) {
    u32 sum = 0;
    for (int copy = 0; copy < copies; ++copy) sum += counters[i * copies + ((copy + i) & (copies - 1))];
    if (sum != 0) add_to_total(i / slots, sizeof(T) == 1 ? count.bin(static_cast<float>(i % slots)) : i % slots, sum);
  }
}

/// A warp for each segment, or a part of one for a short row. With floats, a thread's four sums are four neighbouring
/// lanes of `Moments`.
template <class T, int Channels, class Source>
PIXLANE_INLINE void measure_segment(const Measuring& measuring, const Source& source) {
  constexpr int n = 16 / sizeof(T);
  constexpr int sums = is_float<T> ? n : 1;
  using Sum = decltype(Moments::shift(T{}));
  const int lanes = 1 << measuring.lane_bits;
  const int lane = threadIdx.x & (lanes - 1);
  const u64 team = (static_cast<u64>(blockIdx.x) * moments_threads + threadIdx.x) >> measuring.lane_bits;
  const u64 y = measuring.segments == 1 ? team : team / measuring.segments;
  if (y >= measuring.height) return;
  const int segment = team - y * measuring.segments;
  const int left = segment * Moments::segment;
  const int right = min(left + Moments::segment, measuring.width);
  Sum shift[Channels];
  Sum first[Channels][sums] = {};
  Sum second[Channels][sums] = {};
  int least[Channels];
  int greatest[Channels];
  source(Chunk<1, 1>{}, left, y, [&](int, const auto& found) {
    PIXLANE_UNROLL
    for (int c = 0; c < Channels; ++c) {
      shift[c] = Moments::shift(found.planes[c].values[0]);
      least[c] = greatest[c] = rank_key(found.planes[c].values[0]);
    }
  });
#pragma unroll 1
  for (int x = left + lane * n; x < right; x += warp_size * n) {
    source(Chunk<n, 1>{}, x, y, [&](int, const auto& found) {
      PIXLANE_UNROLL
      for (int i = 0; i < Channels * n; ++i) {
        const int c = i / n;
        const T sample = found.planes[c].values[i % n];
        if (x + i % n >= right) continue;
        least[c] = min(least[c], rank_key(sample));
        greatest[c] = max(greatest[c], rank_key(sample));
        const Sum shifted = is_float<T> ? sample - shift[c] : sample;
        first[c][i % sums] += shifted;
        second[c][i % sums] += shifted * shifted;
      }
    });
  }
  // The lanes that a short row lacks would add only zeros.
  const auto fold = [lanes](Sum(&own)[sums]) {
    PIXLANE_UNROLL
    for (int i = 0; i < 5 * sums; ++i) {
      if (16 >> i / sums < lanes) own[i % sums] += __shfl_down_sync(all_lanes, own[i % sums], 16 >> i / sums);
    }
    return sums == 1 ? own[0] : (own[0] + own[2 % sums]) + (own[1 % sums] + own[3 % sums]);
  };
  PIXLANE_UNROLL
  for (int c = 0; c < Channels; ++c) {
    for (int half = warp_size / 2; half > 0; half /= 2) {
      if (half >= lanes) continue;
      least[c] = min(least[c], __shfl_down_sync(all_lanes, least[c], half));
      greatest[c] = max(greatest[c], __shfl_down_sync(all_lanes, greatest[c], half));
    }
    const Sum firsts = fold(first[c]);
    const Sum seconds = fold(second[c]);
    if (lane != 0) continue;
    double* out =
        reinterpret_cast<double*>(measuring.results[c] + y * measuring.row_stride) + segment * Moments::fields;
    out[Moments::least] = from_rank_key<T>(least[c]);
    out[Moments::greatest] = from_rank_key<T>(greatest[c]);
    Moments::finish(shift[c], firsts, seconds, right - left, out);
  }
}

}  // namespace pixlane::kernels
