// Gathers whose rows are rows of their source: flips, pads, rolls, and resizing to the nearest. They need no shared
// memory: a thread loads a run of `N` pixels at once where they are neighbours in the source too.
#pragma once

#include "api/ops/roll.hpp"
#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

PIXLANE_INLINE int source_column(const Move& move, int x) { return move.columns.at(x, move.scaled); }
PIXLANE_INLINE int source_row(const Move& move, int y) { return move.rows.at(y, move.scaled); }
PIXLANE_INLINE int source_column(const Roll& roll, int x) { return roll.columns.at(x); }
PIXLANE_INLINE int source_row(const Roll& roll, int y) { return roll.rows.at(y); }

/// From one column's source to the next one's, if that is the same for all of `count` columns; else 0.
PIXLANE_INLINE int step_within(const Move& move, int /*x*/, int /*count*/) {
  return move.scaled ? 0 : move.columns.step;
}
PIXLANE_INLINE int step_within(const Roll& roll, int x, int count) {
  return roll.columns.has_seam(x, x + count) ? 0 : 1;
}

/// How far before `x` a chunk has to start in row `y`, so that its stores are aligned.
template <int N, int PixelBytes>
PIXLANE_INLINE int aligning_shift(const Surface& store, int x, int y) {
  // A pixel has a power of two of bytes, or three times that. 3 * 11 is 1 more than a multiple of any `N`.
  constexpr u32 power = PixelBytes & -PixelBytes;
  const auto address =
      static_cast<u32>(reinterpret_cast<u64>(store.origin) + y * store.row_stride) + u32(x) * PixelBytes;
  return address / power * (power == PixelBytes ? 1 : 11) % N;
}

/// If the extent has a shift, each row takes the one that aligns it in `store`.
template <class T, int Channels, int N, int PixelBytes, class Rule, class Source, class Sink>
PIXLANE_INLINE void copy_rows(const Gathering& image, const Extent& extent, const Surface& store, const Rule& rule,
                              const Source& source, const Sink& sink) {
  int x = 0;
  int y = 0;
  const Area& rect = extent.rect;
  if (!find_chunk<N>(extent, x, y)) return;
  if (extent.shift != 0) x += extent.shift - aligning_shift<N, PixelBytes>(store, rect.left, y);
  if (x >= rect.right) return;
  const int row = near_index(source_row(rule, y), image.height, image.border);
  const int step = step_within(rule, x, N);
  const int left = source_column(rule, x) - (step < 0 ? N - 1 : 0);
  Results<T, N, Channels> made;
  PIXLANE_UNROLL
  for (int c = 0; c < Channels; ++c) made.planes[c] = Samples<T, N>::all(image.fills[c]);
  if (step != 0 && row >= 0 && left >= 0 && left + N <= image.width) {
    source(Chunk<N, 1>{}, left, row, [&](int, const auto& found) {
      PIXLANE_UNROLL
      for (int i = 0; i < Channels * N; ++i) {
        const T* samples = found.planes[i / N].values;
        made.planes[i / N].values[i % N] = step < 0 ? samples[N - 1 - i % N] : samples[i % N];
      }
    });
  } else if (row >= 0) {
    int columns[N];
    bool is_inside = true;
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) {
      columns[i] = source_column(rule, min(max(x + i, rect.left), rect.right - 1));
      is_inside &= step == 0 || static_cast<u32>(columns[i]) < image.width;
    }
    PIXLANE_UNROLL
    for (int i = 0; i < N && !is_inside; ++i)
      columns[i] = image.border == Border::constant && columns[i] >= image.width
                       ? -1
                       : near_index(columns[i], image.width, image.border);
    // The loads come under no branch, so that all are on their way at once.
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) {
      source(Chunk<1, 1>{}, columns[i], row, [&](int, const auto& found) {
        PIXLANE_UNROLL
        for (int c = 0; c < Channels; ++c) {
          if (is_inside || columns[i] >= 0) made.planes[c].values[i] = found.planes[c].values[0];
        }
      });
    }
  }
  sink(x, y, rect, made);
}

}  // namespace pixlane::kernels
