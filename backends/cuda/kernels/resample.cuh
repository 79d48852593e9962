// Resampling between point operations. kernels/gather.cuh says what a source and a sink are.
//
// A block takes its patch's source rows in batches: it loads each into shared memory as planes, and weighs along them
// into rows that stay there. Then it weighs down those.
#pragma once

#include "api/ops/resample.hpp"
#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

extern __shared__ uint4 resample_memory[];

/// A thread loads a chunk of `Loaded` rows at a time.
template <class Arithmetic, class T, int Channels, int Loaded>
class Resampler {
  using Weight = typename Arithmetic::Weight;
  using Between = typename Arithmetic::Between;
  static constexpr int chunk = 16 / sizeof(T);
  static constexpr int rows = Resampling::thread_rows;

  const Resampling& r_;
  const Area own_;
  Area read_;
  Span taps_;  // Of this thread's column.

  PIXLANE_INLINE u8* staged(int c, int row) const {
    return reinterpret_cast<u8*>(resample_memory) + (row * Channels + c) * r_.pitch;
  }
  PIXLANE_INLINE Between* between(int c, int row) const {
    return reinterpret_cast<Between*>(staged(0, r_.batch)) + (row * Channels + c) * r_.patches.width;
  }

  template <class Source>
  PIXLANE_INLINE void load(int top, const Source& source) const {
    const int chunks = (read_.right - read_.left + chunk - 1) / chunk;
    const int groups = (min(r_.batch, read_.bottom - top) + Loaded - 1) / Loaded;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < chunks * groups; item += resample_threads) {
      const int row = item / chunks * Loaded;
      const int column = item % chunks;
      source(Chunk<chunk, Loaded>{}, read_.left + column * chunk, top + row, [&](int k, const auto& found) {
        PIXLANE_UNROLL
        for (int c = 0; c < Channels; ++c) {
          u32 words[4];
          pack<T, chunk>(found.planes[c].values, words);
          store_aligned<Space::shared, 4>(staged(c, row + k) + 16 * column, words);
        }
      });
    }
  }

  // A thread has one column of a few rows, which share each weight that it loads.
  PIXLANE_INLINE void weigh_across(int top) const {
    const int column = threadIdx.x & (r_.patches.width - 1);
    if (own_.left + column >= own_.right) return;
    const int shift = __ffs(r_.patches.width) - 1;
#pragma unroll 1
    for (int row = (threadIdx.x >> shift) * rows; row < min(r_.batch, read_.bottom - top);
         row += (resample_threads >> shift) * rows)
      weigh_across(top, row, column);
  }

  PIXLANE_INLINE void weigh_across(int top, int row, int column) const {
    const int x = own_.left + column;
    const Span taps = taps_;
    const u8* first = staged(0, row);
    Weight sums[rows * Channels];
    if constexpr (is_same<Arithmetic, FixedPoint>) {
      u32 lows[rows * Channels];
      PIXLANE_UNROLL
      for (int i = 0; i < rows * Channels; ++i) sums[i] = 0, lows[i] = FixedPoint::start;
      const auto* weights = static_cast<const uint4*>(r_.across.weights) + x;
#pragma unroll 1
      for (int at = (taps.first & ~3) - read_.left; at < taps.end - read_.left; at += 4, weights += r_.across.count) {
        const uint4 four = __ldg(weights);
        PIXLANE_UNROLL
        for (int i = 0; i < rows * Channels; ++i) {
          const u32 samples = *reinterpret_cast<const u32*>(first + i * r_.pitch + at);
          asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sums[i]) : "r"(four.x), "r"(samples));
          asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sums[i]) : "r"(four.y), "r"(samples));
          lows[i] = __dp4a(four.z, samples, lows[i]);
        }
      }
      PIXLANE_UNROLL
      for (int i = 0; i < rows * Channels; ++i) sums[i] = sums[i] * 256 + lows[i];
    } else {
      PIXLANE_UNROLL
      for (Weight& sum : sums) sum = Arithmetic::start;
      const auto* weights = static_cast<const Weight*>(r_.across.weights) + x;
#pragma unroll 1
      for (int at = taps.first - read_.left; at < taps.end - read_.left; ++at, weights += r_.across.count) {
        const Weight weight = __ldg(weights);
        PIXLANE_UNROLL
        for (int i = 0; i < rows * Channels; ++i)
          sums[i] = Arithmetic::add(sums[i], weight, reinterpret_cast<const T*>(first + i * r_.pitch)[at]);
      }
    }
    PIXLANE_UNROLL
    for (int i = 0; i < rows * Channels; ++i) between(i, top - read_.top + row)[column] = Arithmetic::between(sums[i]);
  }

  // A thread has four neighbouring columns of a row.
  template <class Sink>
  PIXLANE_INLINE void weigh_down(const Sink& sink) const {
    const int column = threadIdx.x * 4 & (r_.patches.width - 1);
    if (own_.left + column >= own_.right) return;
    const int shift = __ffs(r_.patches.width) - 1;
#pragma unroll 1
    for (int y = own_.top + (threadIdx.x * 4 >> shift); y < own_.bottom; y += resample_threads * 4 >> shift) {
      const Span taps = r_.down.taps[y];
      const auto* weights = static_cast<const Weight*>(r_.down.weights) + y;
      Weight sums[Channels * 4];
      PIXLANE_UNROLL
      for (Weight& sum : sums) sum = Arithmetic::start;
#pragma unroll 4
      for (int row = taps.first - read_.top; row < taps.end - read_.top; ++row, weights += r_.down.count) {
        const Weight weight = __ldg(weights);
        PIXLANE_UNROLL
        for (int c = 0; c < Channels; ++c) {
          struct alignas(sizeof(Between) == 1 ? 4 : 16) Four {
            Between values[4];
          };
          const Four four = *reinterpret_cast<const Four*>(between(c, row) + column);
          PIXLANE_UNROLL
          for (int i = 0; i < 4; ++i) sums[4 * c + i] = Arithmetic::add(sums[4 * c + i], weight, four.values[i]);
        }
      }
      Results<T, 4, Channels> made;
      PIXLANE_UNROLL
      for (int i = 0; i < Channels * 4; ++i)
        made.planes[i / 4].values[i % 4] = Arithmetic::template finish<T>(sums[i], static_cast<Weight>(r_.divisor));
      sink(own_.left + column, y, own_, made);
    }
  }

 public:
  explicit PIXLANE_INLINE Resampler(const Resampling& resampling) : r_(resampling), own_(r_.patches.of(blockIdx.x)) {
    read_ = {r_.across.taps[own_.left].first & -chunk, r_.down.taps[own_.top].first, r_.across.taps[own_.right - 1].end,
             r_.down.taps[own_.bottom - 1].end};
    const int x = min(own_.left + static_cast<int>(threadIdx.x & (r_.patches.width - 1)), own_.right - 1);
    taps_ = r_.across.taps[x];
    // The first weights come into the cache while the pixels are on their way. A small image would notice the wait.
    const auto prefetch = [](const WeightColumns& columns, int bytes, int tap, int index) {
      if (tap < columns.depth)
        asm volatile("prefetch.global.L1 [%0];" ::"l"(static_cast<const u8*>(columns.weights) +
                                                      (i64{tap} * columns.count + index) * bytes));
    };
    prefetch(r_.across, is_same<Arithmetic, FixedPoint> ? sizeof(uint4) : sizeof(Weight),
             threadIdx.x / r_.patches.width, x);
    prefetch(r_.down, sizeof(Weight), threadIdx.x / 16,
             min(own_.top + static_cast<int>(threadIdx.x % 16) * 4, own_.bottom - 1));
  }

  template <class Source, class Sink>
  PIXLANE_INLINE void run(const Source& source, const Sink& sink) const {
#pragma unroll 1
    for (int top = read_.top; top < read_.bottom; top += r_.batch) {
      load(top, source);
      __syncthreads();
      weigh_across(top);
      __syncthreads();
    }
    weigh_down(sink);
  }
};

/// `area` by whole factors needs no weights and no shared memory: a thread adds up the pixels of its `N` results,
/// `Rows` rows at a time.
template <class T, int Channels, int Across, int Down, int N, int Rows, class Source, class Sink>
PIXLANE_INLINE void shrink(const Extent& extent, const Source& source, const Sink& sink) {
  int x = 0;
  int y = 0;
  if (!find_chunk<N>(extent, x, y)) return;
  constexpr int count = Across * Down;
  int sums[Channels][N] = {};
#pragma unroll 1
  for (int row = 0; row < Down; row += Rows) {
    source(Chunk<N * Across, Rows>{}, x * Across, y * Down + row, [&](int, const auto& found) {
      PIXLANE_UNROLL
      for (int i = 0; i < Channels * N * Across; ++i)
        sums[i % Channels][i / Channels / Across] += found.planes[i % Channels].values[i / Channels];
    });
  }
  Results<T, N, Channels> made;
  PIXLANE_UNROLL
  for (int i = 0; i < Channels * N; ++i)
    made.planes[i / N].values[i % N] =
        static_cast<T>(static_cast<u32>(sums[i / N][i % N] - lowest<T> * count + count / 2) / count + lowest<T>);
  sink(x, y, extent.rect, made);
}

}  // namespace pixlane::kernels
