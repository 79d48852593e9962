// Counts and moments of a source: kernels/gather.cuh says what that is. Prebuilt kernels use these too.
#pragma once

#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

extern __shared__ uint4 counter_memory[];

/// Of an area's chunks, a thread has every `step`th from `start` on. `take(found, is_wanted)` gets each of their rows,
/// and a test for the columns that lie in the area.
template <int N, int Rows, class Source, class Take>
PIXLANE_INLINE void walk_share(const Area& area, u32 start, u32 step, const Source& source, const Take& take) {
  const int first = area.left & -N;
  const u32 width = area.right - area.left;
  const u32 height = area.bottom - area.top;
  const u32 columns = (area.right - first + N - 1) / N;
  u32 column = start % columns;
#pragma unroll 1
  for (u32 row = start / columns; row * Rows < height;
       row += step / columns + (column >= columns ? 1 : 0), column -= column >= columns ? columns : 0) {
    const int x = first + column * N;
    const int y = area.top + row * Rows;
    const auto is_inside = [&](int i) { return static_cast<u32>(x + i - area.left) < width; };
    if (y + Rows <= area.bottom) {
      source(Chunk<N, Rows>{}, x, y, [&](int, const auto& found) {
        N == 1 || (is_inside(0) && is_inside(N - 1)) ? take(found, [](int) { return true; }) : take(found, is_inside);
      });
    } else {
#pragma unroll 1
      for (int r = y; r < area.bottom; ++r)
        source(Chunk<N, 1>{}, x, r, [&](int, const auto& found) { take(found, is_inside); });
    }
    column += step % columns;
  }
}

/// Each block counts its share of one tile in shared memory, if that has room, and adds the result to the totals.
/// There, neighbouring lanes have counters of their own, in different banks, so that equal samples never collide.
/// What is counted by value is put in its bin only then. A block that has a tile to itself clears its totals.
template <class T, int Channels, int N, int Rows, class Source>
PIXLANE_INLINE void count_tile(const Counting& counting, u32 block, const Source& source) {
  const Count& count = counting.count;
  const u32 first_slot = sizeof(T) == 1 ? 0 : block % counting.slices * counting.slice;
  if constexpr (sizeof(T) > 1) block /= counting.slices;
  const u32 tile = block / counting.blocks_a_tile;
  const int left = tile % count.columns * count.tile_width;
  const int top = tile / count.columns * count.tile_height;
  const bool by_value = sizeof(T) == 1 || (sizeof(T) == 2 && Channels == 1 && counting.by_value);
  const int slots = by_value ? highest<T> - lowest<T> + 1 : count.bins + 1;
  const int copies = counting.copies;
  u32* const counters = reinterpret_cast<u32*>(counter_memory);
  const auto totals_of = [&](int c) {
    return counting.totals + (c * counting.tiles + tile) * static_cast<u64>(count.bins);
  };
  const auto add_to_total = [&](int c, int bin, u64 amount) {
    if (bin < count.bins && amount != 0) atomicAdd(totals_of(c) + bin, amount);
  };
  for (int i = threadIdx.x; i < counting.slice * copies; i += blockDim.x) counters[i] = 0;
  for (int c = 0; c < Channels && counting.blocks_a_tile * counting.slices == 1 && !counting.counters_are_totals; ++c) {
    for (int bin = threadIdx.x; bin < count.bins; bin += blockDim.x) totals_of(c)[bin] = 0;
  }
  __syncthreads();

  u32* const own = counters + (threadIdx.x & (copies - 1));
  // Without counters of its own, a thread holds back each run of equal bins.
  int held[Channels] = {};
  u32 run[Channels] = {};
  const auto add_one = [&](u32 slot) {
    if (sizeof(T) == 1 || slot < counting.slice) atomicAdd(own + slot * copies, 1);
  };
  const auto take = [&](const auto& found, const auto& is_wanted) {
    const auto each = [&](const auto& use) {
      PIXLANE_UNROLL
      for (int i = 0; i < Channels * N; ++i) {
        if (is_wanted(i % N)) use(i / N, found.planes[i / N].values[i % N]);
      }
    };
    if (by_value) return each([&](int c, T sample) { add_one(c * slots + ordinal(sample) - first_slot); });
    each([&](int c, T sample) {
      const int bin = count.bin(sample);
      if (copies > 0) return add_one(c * slots + bin - first_slot);
      if (bin != held[c]) add_to_total(c, held[c], run[c]), held[c] = bin, run[c] = 0;
      ++run[c];
    });
  };
  const u32 step = counting.blocks_a_tile * blockDim.x;
  const u32 start = (block - tile * counting.blocks_a_tile) * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (int index = 0; index < Count::parts; ++index) {
    const Area part = count.part({left, top, left + count.tile_width, top + count.tile_height}, index);
    if (part.left < part.right && part.top < part.bottom) walk_share<N, Rows>(part, start, step, source, take);
  }
  PIXLANE_UNROLL
  for (int c = 0; c < Channels; ++c) add_to_total(c, held[c], run[c]);
  __syncthreads();
  for (int i = threadIdx.x; i < counting.slice && copies > 0; i += blockDim.x) {
    u32 sum = 0;
    for (int copy = 0; copy < copies; ++copy) sum += counters[i * copies + ((copy + i) & (copies - 1))];
    if (sum == 0 && !counting.counters_are_totals) continue;
    const int c = (first_slot + i) / slots;
    const int slot = (first_slot + i) % slots;
    if (!counting.counters_are_totals) {
      add_to_total(c, by_value ? count.bin(static_cast<float>(slot + lowest<T>)) : slot, sum);
    } else if (c < Channels) {
      totals_of(c)[slot] = sum;
    }
  }
}

template <bool First, class A, class B>
struct Picked {
  using Type = A;
};
template <class A, class B>
struct Picked<false, A, B> {
  using Type = B;
};
template <bool First, class A, class B>
using Pick = typename Picked<First, A, B>::Type;

/// Where a team of lanes finds its segment: a warp, or a part of one for a short row.
struct Segment {
  PIXLANE_INLINE Segment(const Measuring& measuring, u32 block)
      : lanes(1 << measuring.lane_bits), lane(threadIdx.x & (lanes - 1)) {
    const u64 team = (static_cast<u64>(block) * moments_threads + threadIdx.x) >> measuring.lane_bits;
    y = measuring.segments == 1 ? team : team / measuring.segments;
    index = team - y * measuring.segments;
    left = index * Moments::segment;
    right = min(left + Moments::segment, measuring.width);
  }

  int lanes, lane;
  u64 y;
  int index, left, right;
};

/// A thread's share of one plane's moments. With floats, its four sums are four of the lanes of `Moments`: neighbours,
/// or a warp apart.
template <class T>
struct MomentSums {
  static constexpr int sums = is_float<T> ? 4 : 1;
  using Sum = decltype(Moments::shift(T{}));

  PIXLANE_INLINE void start(T first_sample) { shift = Moments::shift(first_sample); }

  PIXLANE_INLINE void take(int index, T sample) {
    const bool is_number = !is_float<T> || !is_nan(sample);
    least = min(least, rank_key(sample));
    if (is_number) greatest = max(greatest, rank_key(sample));
    if constexpr (is_float<T>) {
      left_out += is_number ? 0 : 1;
      const double shifted = is_number ? sample - shift : 0;
      first[index % sums] += shifted;
      second[index % sums] += shifted * shifted;
    } else {
      first[0] += sample;
      second[0] += static_cast<Squares>(int{sample}) * int{sample};
    }
  }

  template <bool Neighbours>
  PIXLANE_INLINE void finish(const Measuring& measuring, int plane, const Segment& segment) {
    // The lanes that a short row lacks would add only zeros.
    const auto across = [&](auto value, const auto& combine) {
      PIXLANE_UNROLL
      for (int half = warp_size / 2; half > 0; half /= 2) {
        if (half < segment.lanes) value = combine(value, __shfl_down_sync(all_lanes, value, half));
      }
      return value;
    };
    const auto add = [](auto a, auto b) { return a + b; };
    const auto fold = [&](auto& own) -> Sum {
      PIXLANE_UNROLL
      for (int i = 0; i < (Neighbours ? sums : 0); ++i) own[i] = across(own[i], add);
      const auto total = sums == 1 ? own[0] : (own[0] + own[2 % sums]) + (own[1 % sums] + own[3 % sums]);
      return Neighbours ? total : across(total, add);
    };
    least = across(least, [](int a, int b) { return min(a, b); });
    greatest = across(greatest, [](int a, int b) { return max(a, b); });
    if constexpr (is_float<T>) left_out = across(left_out, add);
    const Sum firsts = fold(first);
    const Sum seconds = fold(second);
    if (segment.lane != 0) return;
    double* out = reinterpret_cast<double*>(measuring.results[plane] + segment.y * measuring.row_stride) +
                  segment.index * Moments::fields;
    out[Moments::least] = from_rank_key<T>(least);
    out[Moments::greatest] = from_rank_key<T>(greatest);
    Moments::finish(shift, firsts, seconds, segment.right - segment.left - left_out, out);
  }

  // A segment's sum of integers fits 32 bits, and so do its squares of bytes.
  using Total = Pick<is_float<T>, double, int>;
  using Squares = Pick<sizeof(T) == 2, i64, Total>;

  Sum shift;
  int least = 0x7FFFFFFF, greatest = -0x7FFFFFFF;
  int left_out = 0;
  Total first[sums] = {};
  Squares second[sums] = {};
};

/// A team for each segment, whose lanes take chunks of neighbouring pixels.
template <class T, int Channels, class Source>
PIXLANE_INLINE void measure_segment(const Measuring& measuring, const Source& source) {
  constexpr int n = 16 / sizeof(T);
  const Segment segment(measuring, blockIdx.x);
  if (segment.y >= measuring.height) return;
  MomentSums<T> sums[Channels];
  source(Chunk<1, 1>{}, segment.left, segment.y, [&](int, const auto& found) {
    PIXLANE_UNROLL
    for (int c = 0; c < Channels; ++c) sums[c].start(found.planes[c].values[0]);
  });
#pragma unroll 1
  for (int x = segment.left + segment.lane * n; x < segment.right; x += warp_size * n) {
    source(Chunk<n, 1>{}, x, segment.y, [&](int, const auto& found) {
      const auto take = [&](int count) {
        PIXLANE_UNROLL
        for (int i = 0; i < Channels * n; ++i) {
          if (i % n < count) sums[i / n].take(i % n, found.planes[i / n].values[i % n]);
        }
      };
      x + n <= segment.right ? take(n) : take(segment.right - x);
    });
  }
  PIXLANE_UNROLL
  for (int c = 0; c < Channels; ++c) sums[c].template finish<true>(measuring, c, segment);
}

}  // namespace pixlane::kernels
