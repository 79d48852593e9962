// A small median as a window: see windows.cuh. `across` sorts each row's taps once, and `down` merges sorted rows.
#pragma once

#include "backends/cuda/kernels/windows.cuh"

namespace pixlane::kernels {

/// `Network` is generated, from api/program/median_network.hpp: its `sort` takes a row, and its `select` the rows of
/// `median_windows` windows. Two neighbouring integer samples share a register, and so each instruction.
template <class T, int Width, int Height, class Network>
struct MedianWindow : WindowShape<T, T, Wide<T>, Width, Height> {
  using Value = int;
  static constexpr bool takes_words = !is_float<T>;
  template <int N>
  static constexpr int together = takes_words && N > 1 ? 2 : 1;
  template <int N, int Step>
  static constexpr int kept = N / together<N> * Width;
  int unused;

  template <int Together>
  struct Order {
    static PIXLANE_INLINE int lesser(int a, int b) {
      return Together == 1 ? min(a, b) : (is_same<T, i16> ? __vmins2(a, b) : __vminu2(a, b));
    }
    static PIXLANE_INLINE int greater(int a, int b) {
      return Together == 1 ? max(a, b) : (is_same<T, i16> ? __vmaxs2(a, b) : __vmaxu2(a, b));
    }
  };

  template <int N, int Step, class Key>
  static PIXLANE_INLINE void sort_each(const Key& key, Value* row) {
    PIXLANE_UNROLL
    for (int i = 0; i < N / together<N>; ++i) {
      Value taps[Width];
      PIXLANE_UNROLL
      for (int tap = 0; tap < Width; ++tap) taps[tap] = key(i * together<N> + tap * Step);
      Network::template sort<Order<together<N>>>(taps, row + i * Width);
    }
  }

  /// A byte fills both bytes of its half, which keeps the order and takes no mask.
  template <int N, int Step, int First>
  PIXLANE_INLINE void across(PackedSpan<First> span, int /*x*/, Value* row) const {
    const auto pair = [&](int i) {
      const int at = (First + i) * sizeof(T);
      const u32 selector = (sizeof(T) == 1 ? 0x1100 : 0x3210) + at % 4 * 0x1111;
      return __byte_perm(span.words[at / 4], span.words[(at + 2 * sizeof(T) - 1) / 4], selector);
    };
    sort_each<N, Step>(pair, row);
  }

  template <int N, int Step>
  PIXLANE_INLINE void across(const Wide<T>* span, int /*x*/, Value* row) const {
    sort_each<N, Step>([&](int i) { return rank_key(span[i]); }, row);
  }

  /// Only the low bits of each integer result mean anything, as `pack` expects.
  template <int N, int Step, int K>
  PIXLANE_INLINE void down(const Value (*rows)[kept<N, Step>], int /*y*/, Wide<T> (*out)[N]) const {
    constexpr int columns = N / together<N>;
    PIXLANE_UNROLL
    for (int item = 0; item < (K + median_windows - 1) / median_windows * columns; ++item) {
      const int first = item / columns * median_windows;
      const int i = item % columns;
      Value sorted[(Height + median_windows - 1) * Width];
      PIXLANE_UNROLL
      for (int j = 0; j < (Height + median_windows - 1) * Width; ++j)
        sorted[j] = rows[min(first + j / Width, K + Height - 2)][i * Width + j % Width];
      Value medians[median_windows];
      Network::template select<Order<together<N>>>(sorted, medians);
      PIXLANE_UNROLL
      for (int k = 0; k < median_windows && first + k < K; ++k) {
        out[first + k][i * together<N>] = from_rank_key<Wide<T>>(medians[k]);
        if constexpr (together<N> == 2) out[first + k][2 * i + 1] = medians[k] >> 16;
      }
    }
  }
};

}  // namespace pixlane::kernels
