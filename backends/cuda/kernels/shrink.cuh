// Shrinking by small whole factors, which needs no weights and no shared memory. A thread makes `N` results.
#pragma once

#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

/// For `area`. It adds up `Rows` rows at a time.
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

/// For `linear` on bytes without antialiasing. Each pass takes the mean of the middle two samples, or the middle one.
template <int Channels, int Across, int Down, int N, class Source, class Sink>
PIXLANE_INLINE void take_middles(const Extent& extent, const Source& source, const Sink& sink) {
  int x = 0;
  int y = 0;
  if (!find_chunk<N>(extent, x, y)) return;
  constexpr int rows = 2 - Down % 2;
  u32 means[rows][Channels * N];
  source(Chunk<N * Across, rows>{}, x * Across, y * Down + (Down - 1) / 2, [&](int r, const auto& found) {
    PIXLANE_UNROLL
    for (int i = 0; i < Channels * N; ++i) {
      const u8* own = found.planes[i / N].values + i % N * Across;
      means[r][i] = (own[(Across - 1) / 2] + own[Across / 2] + 1U) / 2;
    }
  });
  Results<u8, N, Channels> made;
  PIXLANE_UNROLL
  for (int i = 0; i < Channels * N; ++i)
    made.planes[i / N].values[i % N] = static_cast<u8>((means[0][i] + means[rows - 1][i] + 1) / 2);
  sink(x, y, extent.rect, made);
}

}  // namespace pixlane::kernels
