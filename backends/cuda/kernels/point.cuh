// The pieces of a fused run of point operations. A thread holds a chunk of `N` neighbouring pixels in registers.
#pragma once

#include "api/ops/adjustments.hpp"
#include "api/ops/binary.hpp"
#include "api/ops/color.hpp"
#include "api/ops/half.hpp"
#include "api/ops/objects.hpp"
#include "api/ops/series.hpp"
#include "api/ops/tone.hpp"
#include "backends/cuda/kernels/patches.hpp"
#include "backends/cuda/kernels/words.cuh"

namespace pixlane::kernels {

/// A chunk of one plane.
template <class T, int N>
struct Samples {
  T values[N];

  template <class Held>
  static PIXLANE_INLINE Samples of(const Held (&held)[N]) {
    Samples result;
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) result.values[i] = static_cast<T>(held[i]);
    return result;
  }

  static PIXLANE_INLINE Samples all(float value) {
    Samples result;
    PIXLANE_UNROLL
    for (T& sample : result.values) sample = static_cast<T>(value);
    return result;
  }
};

/// A chunk of each of `Rows` rows, as loaded. Loading them all before using any keeps many loads in flight.
template <class T, int Channels, int N, int Rows>
struct Fetched {
  static constexpr int count = words_for<T, Channels * N>;
  static constexpr int pixel_bytes = Channels * sizeof(T);
  static constexpr bool whole_words = N * pixel_bytes % 4 == 0;
  u32 words[Rows][count];

  /// Pixels that the surface does not hold come out as any value. With `Wraps`, the image repeats.
  template <bool Wraps>
  PIXLANE_INLINE void fetch(const Surface& surface, const Extent& extent, int x, int y) {
    const Area& held = surface.held;
    if constexpr (Wraps) x = near_index(x, extent.width, Border::wrap);
    const u8* rows[Rows];
    PIXLANE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const int row = Wraps ? near_index(y + r, extent.height, Border::wrap) : y + r;
      rows[r] = surface.origin + static_cast<i64>(x) * pixel_bytes +
                min(max(row, held.top), held.bottom - 1) * surface.row_stride;
    }
    if (!whole_words || x < held.left || x + N > held.right) {
      fetch_singly<Wraps>(rows, held, x, extent.width);
    } else if (is_aligned(rows[0], Rows > 1 ? surface.row_stride : 0, widest_access<count>)) {
      PIXLANE_UNROLL
      for (int r = 0; r < Rows; ++r) load_aligned<Space::readonly, widest_access<count>, 0, count>(rows[r], words[r]);
    } else {
      PIXLANE_UNROLL
      for (int r = 0; r < Rows; ++r) load_unaligned<Space::readonly, count>(rows[r], words[r]);
    }
  }

  PIXLANE_INLINE Samples<T, N> channel(int row, int index) const {
    Samples<T, N> result;
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) result.values[i] = unpack<T>(words[row], i * Channels + index);
    return result;
  }

  /// Luma straight from interleaved bytes: two dot products a pixel, in place of three unpackings and three products.
  PIXLANE_INLINE Samples<u8, N> luma(int row, bool blue_first) const {
    const u32 weights[] = {0, u32(blue_first ? Luma::blue : Luma::red), Luma::green,
                           u32(blue_first ? Luma::red : Luma::blue), 0};
    Samples<u8, N> result;
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) {
      u32 sum = Luma::half;
      const int first = i * Channels;
      PIXLANE_UNROLL
      for (int pair = first / 2; pair <= first / 2 + 1; ++pair) {
        const u32 both = weights[2 * pair - first + 1] | weights[2 * pair - first + 2] << 16;
        sum = pair % 2 == 0 ? __dp2a_lo(both, words[row][pair / 2], sum) : __dp2a_hi(both, words[row][pair / 2], sum);
      }
      __builtin_assume(sum >> Luma::shift <= 255);
      result.values[i] = static_cast<u8>(sum >> Luma::shift);
    }
    return result;
  }

 private:
  template <bool Wraps>
  PIXLANE_INLINE void fetch_singly(const u8* const* rows, const Area& held, int x, int width) {
    if (N > 1 && !Wraps && (x + N <= held.left || x >= held.right)) {
      PIXLANE_UNROLL
      for (int i = 0; i < Rows * count; ++i) words[i / count][i % count] = 0;
      return;
    }
    int offsets[N];
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i)
      offsets[i] = min(max(Wraps ? near_index(x + i, width, Border::wrap) : x + i, held.left), held.right - 1) - x;
    PIXLANE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      T samples[count * 4 / sizeof(T)] = {};
      PIXLANE_UNROLL
      for (int i = 0; i < N * Channels; ++i) {
        samples[i] = load<T, Space::readonly>(rows[r] + static_cast<i64>(offsets[i / Channels]) * pixel_bytes +
                                              i % Channels * sizeof(T));
      }
      pack<T, N * Channels>(samples, words[r]);
    }
  }
};

/// The same for chroma, each sample of which serves two columns or rows, or both. A phase of 1 says that the first
/// pixel is the second of its pair.
template <class T, int Channels, int N, int Rows, int ShiftX, int ShiftY, int PhaseX, int PhaseY>
struct Enlarged : Fetched<T, Channels, N, Rows> {
  template <bool Wraps>
  PIXLANE_INLINE void fetch(const Surface& surface, const Extent& extent, int x, int y) {
    const auto column = [&](int i) {
      return ((Wraps ? near_index(x + i, extent.width, Border::wrap) : x + i) + PhaseX) >> ShiftX;
    };
    const auto row = [&](int r) {
      return ((Wraps ? near_index(y + r, extent.height, Border::wrap) : y + r) + PhaseY) >> ShiftY;
    };
    T samples[Rows][words_for<T, N * Channels> * 4 / sizeof(T)] = {};
    if (N > 1 && ShiftX == 1 && !Wraps && (x + PhaseX) % 2 == 0) {
      Fetched<T, Channels, (N + 1) / 2, ShiftY == 1 ? Rows / 2 + 1 : Rows> half;
      half.template fetch<false>(surface, extent, column(0), row(0));
      PIXLANE_UNROLL
      for (int r = 0; r < Rows; ++r) {
        // An odd row takes its chroma from one of two rows, depending on where the first lies.
        const bool later = ShiftY == 1 && r % 2 == 1 && (y + PhaseY) % 2 != 0;
        u32 words[half.count];
        PIXLANE_UNROLL
        for (int i = 0; i < half.count; ++i) words[i] = later ? half.words[(r + 1) / 2][i] : half.words[r >> ShiftY][i];
        PIXLANE_UNROLL
        for (int i = 0; i < N * Channels; ++i)
          samples[r][i] = unpack<T>(words, i / Channels / 2 * Channels + i % Channels);
      }
    } else {
      const Area& held = surface.held;
      PIXLANE_UNROLL
      for (int i = 0; i < Rows * N * Channels; ++i) {
        const int r = i / (N * Channels);
        const u8* line = surface.origin + min(max(row(r), held.top), held.bottom - 1) * surface.row_stride;
        samples[r][i % (N * Channels)] = load<T, Space::readonly>(
            line + (static_cast<i64>(min(max(column(i / Channels % N), held.left), held.right - 1)) * Channels +
                    i % Channels) *
                       static_cast<i64>(sizeof(T)));
      }
    }
    PIXLANE_UNROLL
    for (int r = 0; r < Rows; ++r) pack<T, N * Channels>(samples[r], this->words[r]);
  }
};

/// Interleaves the planes and writes the pixels that are within the columns of `wanted`.
template <class T, int N, class... More>
PIXLANE_INLINE void write(const Surface& surface, int x, int y, const Area& wanted, const Samples<T, N>& first,
                          const More&... more) {
  constexpr int channels = 1 + sizeof...(More);
  constexpr int count = words_for<T, channels * N>;
  const T* planes[] = {first.values, more.values...};
  T samples[count * 4 / sizeof(T)] = {};
  PIXLANE_UNROLL
  for (int i = 0; i < N * channels; ++i) samples[i] = planes[i % channels][i / channels];
  u32 words[count];
  pack<T, N * channels>(samples, words);
  u8* to = surface.origin + y * surface.row_stride + static_cast<i64>(x) * (channels * sizeof(T));
  if (N * channels * sizeof(T) % 4 != 0 || x < wanted.left || x + N > wanted.right) {
    PIXLANE_UNROLL
    for (int i = 0; i < N * channels; ++i) {
      const int column = x + i / channels;
      if (column >= wanted.left && column < wanted.right)
        store<T, Space::global>(to + i * sizeof(T), unpack<T>(words, i));
    }
  } else if (is_aligned(to, 0, widest_access<count>)) {
    store_aligned<Space::global, count>(to, words);
  } else {
    store_unaligned<count>(to, words);
  }
}

template <class T, int N, int Count>
struct Results {
  static constexpr int count = Count;
  Samples<T, N> planes[Count];

  /// Moves each pixel one place toward the first.
  PIXLANE_INLINE void shift() {
    PIXLANE_UNROLL
    for (int i = 0; i < Count * (N - 1); ++i)
      planes[i / (N - 1)].values[i % (N - 1)] = planes[i / (N - 1)].values[i % (N - 1) + 1];
  }
};

template <class T, int N, class... More>
PIXLANE_INLINE Results<T, N, 1 + sizeof...(More)> bundle(const Samples<T, N>& first, const More&... more) {
  return {{first, more...}};
}

template <class To, class Operation, class From, int N, class... More>
PIXLANE_INLINE Results<To, N, Operation::outputs> apply(const Operation& operation, const Samples<From, N>& first,
                                                        const More&... more) {
  Results<To, N, Operation::outputs> results;
  PIXLANE_UNROLL
  for (int i = 0; i < N; ++i) {
    const From in[] = {first.values[i], more.values[i]...};
    To out[Operation::outputs];
    operation(in, out);
    PIXLANE_UNROLL
    for (int k = 0; k < Operation::outputs; ++k) results.planes[k].values[i] = out[k];
  }
  return results;
}

/// `Lookup`, through the read-only data path.
struct ReadonlyLookup : Lookup {
  template <class T>
  PIXLANE_INLINE void operator()(const T* in, T* out) const {
    out[0] = __ldg(static_cast<const T*>(table) + (in[0] - lowest<T>));
  }
};

/// `Lookup` in a table of bytes that is a kernel argument, and so in the constant bank; or in a copy in shared memory.
struct ByteTable {
  static constexpr int outputs = 1;
  alignas(4) u8 entries[256];

  PIXLANE_INLINE void operator()(const u8* in, u8* out) const { out[0] = entries[in[0]]; }

  /// The whole block calls this, and then a barrier.
  PIXLANE_INLINE void copy_from(const Lookup& lookup) {
    if (threadIdx.x < sizeof entries / 4)
      reinterpret_cast<u32*>(entries)[threadIdx.x] = __ldg(static_cast<const u32*>(lookup.table) + threadIdx.x);
  }
};

/// Finds the chunk of a thread of the point kernel. Threads run on from one row to the next, so none idles.
template <int N>
PIXLANE_INLINE bool find_chunk(const Extent& extent, int& x, int& y) {
  const u32 index = blockIdx.x * point_threads + threadIdx.x;
  const u32 row =
      extent.rect.bottom - extent.rect.top == 1 ? (index >= extent.columns ? 1 : 0) : index / extent.columns;
  x = extent.rect.left - extent.shift + (index - row * extent.columns) * N;
  y = extent.rect.top + row;
  return y < extent.rect.bottom;
}

}  // namespace pixlane::kernels
