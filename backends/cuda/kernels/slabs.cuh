// What resampling kernels share: weighted sums, and loading slabs of the source into shared memory.
// kernels/gather.cuh says what a source and a sink are.
#pragma once

#include "api/ops/resample.hpp"
#include "backends/cuda/kernels/point.cuh"
#include "backends/cuda/kernels/resampling.hpp"

namespace pixlane::kernels {

extern __shared__ uint4 resample_memory[];

/// One weighted sum, which takes a place at a time.
template <class Arithmetic>
struct TapSum {
  using Weights = typename Arithmetic::Weight;
  using Place = Weights;
  static constexpr int taps = 1;
  Weights sum = Arithmetic::start;

  PIXLANE_INLINE void add(Weights weight, Place sample) { sum = Arithmetic::add(sum, weight, sample); }
  PIXLANE_INLINE Weights total() const { return sum; }
  /// What the first pass keeps of `taps` totals, one below another.
  static PIXLANE_INLINE Place place_of(const Weights* totals) { return totals[0]; }
};

/// Three dot products weigh a word of four samples.
template <>
struct TapSum<FixedPoint> {
  using Weights = uint4;
  using Place = u32;
  static constexpr int taps = 4;
  int sum = FixedPoint::start;
  int highs = 0;

  PIXLANE_INLINE void add(const uint4& four, u32 samples) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(highs) : "r"(four.x), "r"(samples));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(highs) : "r"(four.y), "r"(samples));
    sum = static_cast<int>(__dp4a(four.z, samples, static_cast<u32>(sum)));
  }
  PIXLANE_INLINE int total() const { return static_cast<int>(static_cast<u32>(highs) * 256 + sum); }
  /// `FixedPoint::between` of each. An instruction saturates two, and moves them in below the earlier ones.
  static PIXLANE_INLINE u32 place_of(const int* totals) {
    u32 word = 0;
    PIXLANE_UNROLL
    for (int i = 2; i >= 0; i -= 2) {
      asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
          : "+r"(word)
          : "r"(totals[i + 1] >> FixedPoint::bits), "r"(totals[i] >> FixedPoint::bits));
    }
    return word;
  }
};

/// Makes samples of a chunk's sums.
template <class Arithmetic, class T, class Weight, int N, int Channels>
PIXLANE_INLINE Results<T, N, Channels> finished(Results<Weight, N, Channels> sums, double divisor) {
  Results<T, N, Channels> made;
  if (!is_same<Arithmetic, FixedPoint> && divisor != 1) {
    PIXLANE_UNROLL
    for (int i = 0; i < Channels * N; ++i) sums.planes[i / N].values[i % N] /= static_cast<Weight>(divisor);
  }
  if constexpr (is_same<Arithmetic, FixedPoint> && N % 4 == 0) {
    PIXLANE_UNROLL
    for (int i = 0; i < Channels * N; ++i) {
      const u32 word = TapSum<FixedPoint>::place_of(sums.planes[i / N].values + (i % N & -4));
      made.planes[i / N].values[i % N] = unpack<u8>(&word, i % 4);
    }
  } else {
    PIXLANE_UNROLL
    for (int i = 0; i < Channels * N; ++i)
      made.planes[i / N].values[i % N] = Arithmetic::template finish<T>(sums.planes[i / N].values[i % N], 1);
  }
  return made;
}

/// Which places of a row or a column hold a result's taps.
template <int Taps>
PIXLANE_INLINE Span places_of(const AxisWeights& axis, int index) {
  const int2 own = __ldg(reinterpret_cast<const int2*>(axis.taps) + index);
  return {static_cast<int>(u32(own.x) / Taps), static_cast<int>(u32(own.y + Taps - 1) / Taps)};
}

template <class Weights>
PIXLANE_INLINE const Weights* weights_of(const AxisWeights& axis, int index) {
  return static_cast<const Weights*>(axis.weights) + i64{index} * axis.depth;
}

/// The pixels of the source that the results from `first` up to `end` read, from a multiple of `Multiple`.
template <int Multiple>
PIXLANE_INLINE Span read_by(const AxisWeights& axis, int first, int end) {
  return {__ldg(&axis.taps[first].first) & -Multiple, __ldg(&axis.taps[end - 1].end)};
}

PIXLANE_INLINE void prefetch(const void* address) { asm volatile("prefetch.global.L1 [%0];" ::"l"(address)); }

/// The numbers are those of a `ResampleShape`, and `Held` is u8 or float.
template <class Arithmetic, class Held, int Channels, int Rows, int Width>
struct Slabs {
  using Sum = TapSum<Arithmetic>;
  using Weight = typename Arithmetic::Weight;
  using Weights = typename Sum::Weights;
  static constexpr int channels = Channels, rows = Rows, chunk = Width;
  static constexpr int taps = Sum::taps;
  static constexpr ResampleShape shape{taps, taps * sizeof(Held), sizeof(Weight), Channels, Rows, Width, 0};
  static constexpr int groups = ResampleShape::groups;
  static constexpr int cells = shape.cells();
  static constexpr int cell_bytes = 4 * shape.place_bytes;
  static constexpr int place_bytes = shape.place_pitch() * cell_bytes;
  /// Sum c * rows + k of a group is of channel c in its row k.
  static constexpr int sums = Rows * Channels;

  static PIXLANE_INLINE int bytes_for(int span) {
    constexpr ResampleShape own = shape;
    return own.slab_bytes(span);
  }
  static PIXLANE_INLINE int group_pitch(int its_rows, int width) {
    constexpr ResampleShape own = shape;
    return own.group_pitch(its_rows, width);
  }
  static PIXLANE_INLINE u8* slab(const Resampling& r, int index) {
    return reinterpret_cast<u8*>(resample_memory) + index * bytes_for(r.span);
  }

  /// A thread loads a chunk of a group. Neighbouring lanes have as many groups as keep their cells in different banks.
  template <class Source>
  static PIXLANE_INLINE void load(const Resampling& r, const Area& area, const Source& source) {
    constexpr u32 together = smaller(Width / taps, groups);
#pragma unroll 1
    for (u32 item = threadIdx.x / together;; item += resample_threads / together) {
      const u32 band = __umulhi(2 * item, r.per_chunks);
      const u32 group = band * together + threadIdx.x % together;
      const u32 x = item * Width - band * r.span;
      const int y = area.top + group * Rows;
      if (y >= area.bottom) return;
      if (area.left + static_cast<int>(x) >= area.right) continue;
      Held samples[Width / taps][4 * cells][taps] = {};
      source(Chunk<Width, Rows>{}, area.left + x, y, [&](int k, const auto& found) {
        PIXLANE_UNROLL
        for (int i = 0; i < Width * Channels; ++i)
          samples[i % Width / taps][i / Width * Rows + k][i % taps] = found.planes[i / Width].values[i % Width];
      });
      u8* first = slab(r, group / groups) + x / taps * place_bytes + group % groups * cell_bytes;
      PIXLANE_UNROLL
      for (int i = 0; i < Width / taps * cells; ++i) {
        Held cell[4 * taps];
        PIXLANE_UNROLL
        for (int k = 0; k < 4 * taps; ++k) cell[k] = samples[i / cells][i % cells * 4 + k / taps][k % taps];
        u32 words[cell_bytes / 4];
        pack<Held, 4 * taps>(cell, words);
        store_aligned<Space::shared, cell_bytes / 4>(first + i / cells * place_bytes + i % cells * groups * cell_bytes,
                                                     words);
      }
    }
  }

  /// Adds one place, at which the group's first cell is `first`.
  static PIXLANE_INLINE void add(const u8* first, const Weights& weights, Sum (&own)[sums]) {
    PIXLANE_UNROLL
    for (int i = 0; i < cells; ++i) {
      struct alignas(cell_bytes) Cell {
        u32 words[cell_bytes / 4];
      };
      const Cell cell = reinterpret_cast<const Cell*>(first)[i * groups];
      const u32* words = cell.words;
      PIXLANE_UNROLL
      for (int k = 0; k < 4 && 4 * i + k < sums; ++k) {
        if constexpr (taps > 1) {
          own[4 * i + k].add(weights, words[k]);
        } else if constexpr (is_float<Weight>) {
          own[4 * i + k].add(weights, unpack<Held, float>(words, k));
        } else if constexpr (is_float<Held>) {
          own[4 * i + k].add(weights, __uint_as_float(words[k]));
        } else {
          // As `unpack` makes floats, and for the same reason.
          own[4 * i + k].add(weights, __hiloint2double(0x43300000, unpack<u8, int>(words, k)) - 0x1p52);
        }
      }
    }
  }
};

}  // namespace pixlane::kernels
