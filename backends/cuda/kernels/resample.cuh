// Resampling in one pass, between point operations. A block loads slabs of its patch's source into shared memory, and
// weighs along them into rows that stay there. Then it weighs down those.
#pragma once

#include "backends/cuda/kernels/shrink.cuh"
#include "backends/cuda/kernels/slabs.cuh"
#include "backends/cuda/kernels/spans.cuh"
#include "backends/cuda/kernels/sweep.cuh"

namespace pixlane::kernels {

/// Calls `add(i)` for each i below `count`, which is at least 1. The first call stands apart, so that sums need not be
/// cleared. Lanes that differ in their counts only leave early.
template <class Add>
PIXLANE_INLINE void each_place(int count, const Add& add) {
  add(0);
#pragma unroll 1
  for (int i = 1; i < count; i += 2) {
    add(i);
    if (i + 1 == count) break;
    add(i + 1);
  }
}

/// The sink gets sums of `N` pixels, which `finished` makes samples of.
///
/// With one channel it can serve interleaved ones too, in `turns`: it takes each from `source_of(turn)`, and then
/// treats their samples as the columns of one image.
template <class Slabs, int N>
class Resampler {
  using Sum = typename Slabs::Sum;
  using Weight = typename Slabs::Weight;
  using Weights = typename Sum::Weights;
  using Place = typename Sum::Place;
  static constexpr int groups = Slabs::groups, taps = Slabs::taps, rows = Slabs::rows, channels = Slabs::channels;
  // A group makes these many rows of places. In each, the channels take turns every `run` columns.
  static constexpr int made_rows = rows / taps;
  static constexpr u32 run = ResampleShape::columns_at_once;

  const Resampling& r_;
  const int turns_;
  const Area own_;
  const u32 width_;

  static PIXLANE_INLINE u32 offset_of(u32 column) { return column + (column & -run) * (channels - 1); }

  // The slabs that are loaded, which hold `area`. `between` is for their first group.
  PIXLANE_INLINE void weigh_across(const Area& area, Place* between, int turn) const {
    const int group = threadIdx.x % groups;
    const int pitch = Slabs::group_pitch(made_rows, width_);
#pragma unroll 1
    for (int x = own_.left + threadIdx.x / groups; x < own_.right; x += run) {
      const Span places = places_of<taps>(r_.across, x);
      const Weights* weights = weights_of<Weights>(r_.across, x);
      const u8* first =
          Slabs::slab(r_, 0) + (places.first - u32(area.left) / taps) * Slabs::place_bytes + group * Slabs::cell_bytes;
      Place* to = between + group * pitch + offset_of((x - own_.left) * turns_ + turn);
#pragma unroll 1
      for (int y = area.top + group * rows; y < area.bottom;
           y += groups * rows, first += Slabs::bytes_for(r_.span), to += groups * pitch) {
        Sum found[Slabs::sums];
        each_place(places.end - places.first,
                   [&](int i) { Slabs::add(first + i * Slabs::place_bytes, __ldg(weights + i), found); });
        Weight totals[Slabs::sums];
        PIXLANE_UNROLL
        for (int i = 0; i < Slabs::sums; ++i) totals[i] = found[i].total();
        PIXLANE_UNROLL
        for (int i = 0; i < made_rows * channels; ++i)
          to[i % made_rows * channels * width_ + i / made_rows * run] = Sum::place_of(totals + i * taps);
      }
    }
  }

  // A thread has `N` neighbouring columns of a row.
  template <class Sink>
  PIXLANE_INLINE void weigh_down(int top, const Place* between, const Sink& sink) const {
    const Area wanted{own_.left * turns_, own_.top, own_.right * turns_, own_.bottom};
    const int shift = __ffs(r_.patches.width) - 1;
    const int first = (threadIdx.x * N >> shift) / turns_;
    const int step = (u32{resample_threads} * N >> shift) / turns_;
    const int column = threadIdx.x * N - first * width_;
    if (wanted.left + column >= wanted.right || first >= step) return;
    between += offset_of(column);
#pragma unroll 1
    for (int y = own_.top + first; y < own_.bottom; y += step) {
      const Span places = places_of<taps>(r_.down, y);
      const Weights* weights = weights_of<Weights>(r_.down, y);
      // NVRTC 13.0 leaves out the members' initialisers beyond the first row of an array of two dimensions.
      Sum found[channels * N];
      each_place(places.end - places.first, [&](int i) {
        const Weights weight = __ldg(weights + i);
        const u32 row = places.first - top + i;
        const Place* from = between + row * (channels * width_) + row / made_rows * Slabs::group_pitch(0, 0);
        PIXLANE_UNROLL
        for (int c = 0; c < channels; ++c) {
          struct alignas(smaller<int>(16, N * sizeof(Place))) Places {
            Place values[N];
          };
          const Places own = *reinterpret_cast<const Places*>(from + c * run);
          PIXLANE_UNROLL
          for (int k = 0; k < N; ++k) found[c * N + k].add(weight, own.values[k]);
        }
      });
      Results<Weight, N, channels> made;
      PIXLANE_UNROLL
      for (int i = 0; i < channels * N; ++i) made.planes[i / N].values[i % N] = found[i].total();
      sink(wanted.left + column, y, wanted, made);
    }
  }

  // The taps and weights come into the cache while the pixels are on their way. A small image would notice the wait.
  static PIXLANE_INLINE void prefetch_for(const AxisWeights& axis, int index, int end) {
    if (index >= end) return;
    prefetch(axis.taps + index);
    prefetch(weights_of<Weights>(axis, index));
  }

 public:
  PIXLANE_INLINE Resampler(const Resampling& resampling, int turns)
      : r_(resampling), turns_(turns), own_(r_.patches.of(blockIdx.x)), width_(r_.patches.width * turns) {}

  template <class SourceOf, class Sink>
  PIXLANE_INLINE void operator()(const SourceOf& source_of, const Sink& sink) const {
    const Span columns = read_by<Slabs::chunk>(r_.across, own_.left, own_.right);
    const Span lines = read_by<taps>(r_.down, own_.top, own_.bottom);
    prefetch_for(r_.across, own_.left + threadIdx.x, own_.right);
    prefetch_for(r_.down, own_.top + threadIdx.x, own_.bottom);
    auto* const between = reinterpret_cast<Place*>(Slabs::slab(r_, r_.slabs));
#pragma unroll 1
    for (int top = lines.first; top < lines.end; top += r_.slabs * groups * rows) {
      const Area area{columns.first, top, columns.end, min(top + r_.slabs * groups * rows, lines.end)};
#pragma unroll 1
      for (int turn = 0; turn < turns_; ++turn) {
        Slabs::load(r_, area, source_of(turn));
        __syncthreads();
        weigh_across(area, between + u32(top - lines.first) / rows * Slabs::group_pitch(made_rows, width_), turn);
        __syncthreads();
      }
    }
    weigh_down(u32(lines.first) / taps, between, sink);
  }
};

}  // namespace pixlane::kernels
