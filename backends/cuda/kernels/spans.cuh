// Resampling in two launches, for taps of any number. The first takes a slab a span at a time.
#pragma once

#include "backends/cuda/kernels/slabs.cuh"

namespace pixlane::kernels {

/// Its arguments are those of `Resampler`. For each place down the source, `Resampling::between` has a row of each
/// plane.
template <class Slabs, int N>
class SpanResampler {
  using Sum = typename Slabs::Sum;
  using Weight = typename Slabs::Weight;
  using Weights = typename Sum::Weights;
  using Place = typename Sum::Place;
  static constexpr int groups = Slabs::groups, taps = Slabs::taps, rows = Slabs::rows, channels = Slabs::channels;
  static constexpr bool fixed = taps > 1;

  const Resampling& r_;
  const int turns_;

  PIXLANE_INLINE Place* kept(int place, int plane, int x) const {
    const Area& rect = r_.patches.rect;
    return static_cast<Place*>(r_.between) +
           (i64{place - r_.first_row} * channels * turns_ + plane) * (rect.right - rect.left) + (x - rect.left);
  }

  // Calls `take(column, weights, first, end)` with this thread's share of the places that `area` has for each column.
  template <class Take>
  PIXLANE_INLINE void each_share(const Area& own, const Area& area, const Take& take) const {
    const int shift = fixed ? __ffs(r_.parts) - 1 : 0;
    const int left = u32(area.left) / taps;
#pragma unroll 1
    for (int item = threadIdx.x / groups; own.left + (item >> shift) < own.right;
         item += ResampleShape::columns_at_once) {
      const int column = item >> shift;
      const int part = item - (column << shift);
      const Span places = places_of<taps>(r_.across, own.left + column);
      const int begin = max(places.first, left);
      const int count = min(places.end, static_cast<int>(u32(area.right + taps - 1) / taps)) - begin;
      const int first = begin + (count * part >> shift);
      const int end = begin + (count * (part + 1) >> shift);
      if (count > 0 && first < end)
        take(column, weights_of<Weights>(r_.across, own.left + column) + (first - places.first), first - left,
             end - left);
    }
  }

  // A block takes one slab of one turn. Its sums wait in shared memory between the spans.
  template <class SourceOf>
  PIXLANE_INLINE void weigh_across(const SourceOf& source_of) const {
    const int turn = blockIdx.x % turns_;
    const Area own = r_.patches.of(blockIdx.x / turns_);
    const Span columns = read_by<Slabs::chunk>(r_.across, own.left, own.right);
    auto* const totals = reinterpret_cast<Weight*>(Slabs::slab(r_, 1));
    const int width = r_.patches.width;
    const int pitch = Slabs::group_pitch(rows, width);
    const int group = threadIdx.x % groups;
    for (int i = threadIdx.x; i < groups * pitch; i += resample_threads) totals[i] = Sum{}.total();
#pragma unroll 1
    for (int left = columns.first; left < columns.end; left += r_.span) {
      const Area area{left, own.top, min(left + r_.span, columns.end), own.bottom};
      // A block uses each weight once, so none is in the cache yet.
      each_share(own, area, [&](int, const Weights* weights, int first, int end) {
        constexpr int in_sector = 32 / sizeof(Weights);
        for (int i = group * in_sector; i < end - first; i += groups * in_sector) prefetch(weights + i);
      });
      Slabs::load(r_, area, source_of(turn));
      __syncthreads();
      each_share(own, area, [&](int column, const Weights* weights, int first, int end) {
        Weight* const its_totals = totals + group * pitch + column;
        Sum found[Slabs::sums];
        PIXLANE_UNROLL
        for (int i = 0; i < Slabs::sums; ++i) found[i].sum = fixed ? 0 : its_totals[i * width];
        const u8* cells = Slabs::slab(r_, 0) + first * Slabs::place_bytes + group * Slabs::cell_bytes;
#pragma unroll 4
        for (int i = 0; i < end - first; ++i) Slabs::add(cells + i * Slabs::place_bytes, __ldg(weights + i), found);
        PIXLANE_UNROLL
        for (int i = 0; i < Slabs::sums; ++i) {
          if constexpr (fixed) atomicAdd(its_totals + i * width, found[i].total());
          if constexpr (!fixed) its_totals[i * width] = found[i].total();
        }
      });
      __syncthreads();
    }
    keep(own, turn, totals + threadIdx.x / warp_size * pitch);
  }

  // A warp takes a group.
  PIXLANE_INLINE void keep(const Area& own, int turn, const Weight* totals) const {
    static_assert(groups * warp_size == resample_threads);
    const int top = own.top + threadIdx.x / warp_size * rows;
#pragma unroll 1
    for (int column = threadIdx.x % warp_size; own.left + column < own.right; column += warp_size) {
      PIXLANE_UNROLL
      for (int i = 0; i < Slabs::sums; i += taps) {
        Weight found[taps];
        PIXLANE_UNROLL
        for (int k = 0; k < taps; ++k) found[k] = totals[(i + k) * r_.patches.width + column];
        if (top + i % rows < own.bottom)
          *kept(u32(top + i % rows) / taps, turn + i / rows, own.left + column) = Sum::place_of(found);
      }
    }
  }

  // Results are few and their sums long, so each sample has threads of its own. The sums then meet in shared memory.
  template <class Sink>
  PIXLANE_INLINE void weigh_down(const Sink& sink) const {
    const Area own = r_.patches.of(blockIdx.x);
    const u32 planes = channels * turns_;
    const int width = r_.patches.width;
    const int parts = fixed ? r_.parts : 1;
    auto* const totals = reinterpret_cast<Weight*>(resample_memory);
    const i64 stride = kept(parts, 0, 0) - kept(0, 0, 0);
    // Whole warps go round, as a patch's rows have a multiple of their lanes.
#pragma unroll 1
    for (u32 item = threadIdx.x; item < (own.bottom - own.top) * planes * width * parts; item += resample_threads) {
      const int part = item & (parts - 1);
      const int column = item >> (__ffs(parts) - 1) & (width - 1);
      const u32 line = item >> (__ffs(parts * width) - 1);
      const int y = own.top + line / planes;
      const Span places = places_of<taps>(r_.down, y);
      const Weights* weights = weights_of<Weights>(r_.down, y);
      const Place* from = kept(places.first + part, line % planes, min(own.left + column, own.right - 1));
      Sum found;
      if (part > 0) found.sum = 0;
      // Loads come first, so that many are on their way at once.
      constexpr int at_once = fixed ? 4 : 8;
#pragma unroll 1
      for (int i = part, count = places.end - places.first; i < count; i += at_once * parts) {
        Weights its_weights[at_once];
        Place samples[at_once];
        PIXLANE_UNROLL
        for (int k = 0; k < at_once; ++k, from += stride) {
          if (i + k * parts < count) its_weights[k] = __ldg(weights + i + k * parts), samples[k] = __ldg(from);
        }
        PIXLANE_UNROLL
        for (int k = 0; k < at_once; ++k) {
          if (i + k * parts < count) found.add(its_weights[k], samples[k]);
        }
      }
      Weight total = found.total();
      for (int lanes = parts / 2; lanes > 0; lanes /= 2) total += __shfl_xor_sync(all_lanes, total, lanes);
      if (part == 0) totals[(line / turns_ * width + column) * turns_ + line % turns_] = total;
    }
    __syncthreads();
    const Area wanted{own.left * turns_, own.top, own.right * turns_, own.bottom};
    const u32 across = width * turns_;
#pragma unroll 1
    for (u32 item = threadIdx.x * N; item < (own.bottom - own.top) * across; item += resample_threads * N) {
      const int row = item / across;
      const int column = item % across;
      Results<Weight, N, channels> made;
      PIXLANE_UNROLL
      for (int i = 0; i < channels * N; ++i)
        made.planes[i / N].values[i % N] = totals[(row * channels + i / N) * across + column + i % N];
      if (wanted.left + column < wanted.right) sink(wanted.left + column, own.top + row, wanted, made);
    }
  }

 public:
  PIXLANE_INLINE SpanResampler(const Resampling& resampling, int turns) : r_(resampling), turns_(turns) {}

  template <class SourceOf, class Sink>
  PIXLANE_INLINE void operator()(const SourceOf& source_of, const Sink& sink) const {
    r_.pass == Resampling::Pass::across ? weigh_across(source_of) : weigh_down(sink);
  }
};

}  // namespace pixlane::kernels
