// What stands in for `Fetched` where a port is a view of neighbours, or of one column.
#pragma once

#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

/// One pixel of each row serves the whole chunk. A view of one row needs no such thing, since `Fetched` keeps to the
/// rows that a surface holds.
template <class T, int Channels, int N, int Rows>
struct Spread {
  T samples[Rows][Channels];

  template <bool Wraps>
  PIXLANE_INLINE void fetch(const Surface& surface, const Extent& extent, int /*x*/, int y) {
    PIXLANE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const int wanted = Wraps ? near_index(y + r, extent.height, Border::wrap) : y + r;
      const u8* pixel =
          surface.origin + min(max(wanted, surface.held.top), surface.held.bottom - 1) * surface.row_stride;
      PIXLANE_UNROLL
      for (int c = 0; c < Channels; ++c) samples[r][c] = load<T, Space::readonly>(pixel + c * sizeof(T));
    }
  }

  PIXLANE_INLINE Samples<T, N> channel(int row, int index) const {
    Samples<T, N> result;
    PIXLANE_UNROLL
    for (T& sample : result.values) sample = samples[row][index];
    return result;
  }
};

struct Fills {
  float samples[4];
};

/// The pixels of a chunk's neighbours in one surface lie within these offsets of its own.
template <class T, int Channels, int N, int Left, int Top, int Right, int Bottom>
struct Neighbourhood {
  static constexpr int pixel_bytes = Channels * sizeof(T);
  // The widest load that a chunk is a whole number of, or else one sample.
  static constexpr int alignment = N * pixel_bytes % 4 == 0 ? widest_access<N * pixel_bytes / 4> : sizeof(T);

  /// Whether aligned loads of all those pixels keep within what the surface holds.
  static PIXLANE_INLINE bool is_inside(const Surface& surface, int x, int y) {
    constexpr int slack = alignment < 4 ? 0 : (alignment - 1 + pixel_bytes - 1) / pixel_bytes;
    const Area& held = surface.held;
    return x + Left - slack >= held.left && x + N + Right + slack <= held.right && y + Top >= held.top &&
           y + Bottom < held.bottom &&
           is_aligned(surface.origin + static_cast<i64>(x) * pixel_bytes, surface.row_stride, alignment);
  }
};

/// The chunk at an offset, in one row.
template <class T, int Channels, int N, int X, int Y, Border Outside>
struct Neighbours : Fetched<T, Channels, N, 1> {
  using Base = Fetched<T, Channels, N, 1>;
  static constexpr int pixel_bytes = Base::pixel_bytes;

  /// Where its neighbourhood `is_inside`. With no branch here, neighbours in one row share their loads.
  PIXLANE_INLINE void fetch_inside(const Surface& surface, int x, int y) {
    const u8* own = surface.origin + (y + Y) * surface.row_stride + static_cast<i64>(x) * pixel_bytes;
    if constexpr (Base::whole_words) {
      constexpr int alignment = widest_access<Base::count>;
      constexpr int first = X * pixel_bytes & -alignment;
      constexpr int skipped = X * pixel_bytes - first;
      constexpr int count = (skipped + N * pixel_bytes + alignment - 1) / alignment * alignment / 4;
      u32 aligned[count + 1] = {};
      load_aligned<Space::readonly, alignment, first / 4, count>(own, aligned);
      PIXLANE_UNROLL
      for (int i = 0; i < Base::count; ++i) {
        const u32* pair = aligned + skipped / 4 + i;
        this->words[0][i] = skipped % 4 == 0 ? pair[0] : __funnelshift_r(pair[0], pair[1], skipped % 4 * 8);
      }
    } else {
      take_each(
          [&](int i) { return load<T, Space::readonly>(own + X * pixel_bytes + i * static_cast<int>(sizeof(T))); });
    }
  }

  /// Pixels that the surface does not hold come out as any value.
  PIXLANE_INLINE void fetch(const Surface& surface, const Extent& extent, int x, int y, const Fills& fills) {
    const Area& held = surface.held;
    const int row = near_index(y + Y, extent.height, Outside);
    const u8* line = surface.origin + min(max(row, held.top), held.bottom - 1) * surface.row_stride;
    if (Base::whole_words && row >= 0 && x + X >= held.left && x + X + N <= held.right)
      return load_unaligned<Space::readonly, Base::count>(line + static_cast<i64>(x + X) * pixel_bytes, this->words[0]);
    int columns[N];
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) {
      const bool is_near = Outside == Border::replicate || Outside == Border::constant;
      columns[i] = is_near ? x + X + i : near_index(x + X + i, extent.width, Outside);
    }
    take_each([&](int i) {
      const int column = columns[i / Channels];
      if (Outside == Border::constant && (row < 0 || static_cast<u32>(column) >= extent.width))
        return static_cast<T>(fills.samples[i % Channels]);
      return load<T, Space::readonly>(line +
                                      static_cast<i64>(min(max(column, held.left), held.right - 1)) * pixel_bytes +
                                      i % Channels * sizeof(T));
    });
  }

 private:
  template <class Sample>
  PIXLANE_INLINE void take_each(const Sample& sample) {
    T samples[Base::count * 4 / sizeof(T)] = {};
    PIXLANE_UNROLL
    for (int i = 0; i < N * Channels; ++i) samples[i] = sample(i);
    pack<T, N * Channels>(samples, this->words[0]);
  }
};

}  // namespace pixlane::kernels
