// Loading and storing for the prebuilt stencils. A thread moves a run of samples down one column, and neighbouring
// threads have neighbouring columns. So any strides are served alike, a border is looked up once for a run, and the
// run's loads are all in flight together.
#pragma once

#include <climits>
#include <cstdlib>

#include "api/ops/window.hpp"
#include "backends/cuda/kernels/words.cuh"
#include "backends/cuda/prebuilt/support.cuh"
#include "backends/cuda/prebuilt/windows/windows.hpp"

namespace pixlane::gpu {

using kernels::all_lanes;
using kernels::warp_size;

constexpr int run_length = 16;

template <class T, int Length = run_length>
struct Run {
  T at[Length];
};

/// Calls `body` with an unsigned sample of that many bytes.
template <class Body>
PIXLANE_INLINE void with_size(int bytes, const Body& body) {
  if (bytes == 1) return body(u8{});
  if (bytes == 4) return body(u32{});
  return body(ops::u16{});
}

/// `Windows`, with what makes most runs cheap: those inside the image, whose samples are aligned and whose strides fit
/// 32 bits. Positions count from the first sample that the windows hold, or from the rectangle's corner for stores.
struct Runs : Windows {
  struct Quick {
    Quick() = default;
    Quick(const Channel& channel, int x, int y)
        : corner(channel.origin + y * channel.row_stride + x * channel.pixel_stride),
          pixel_stride(static_cast<int>(channel.pixel_stride)),
          row_stride(static_cast<int>(channel.row_stride)) {}

    static bool suits(const Channel& channel) {
      return std::max(std::abs(channel.row_stride), std::abs(channel.pixel_stride)) <= INT_MAX &&
             channel.row_stride % size_of(channel.type) == 0;
    }
    [[nodiscard]] PIXLANE_INLINE std::byte* at(int x, int y) const {
      return corner + (i64{x} * pixel_stride + i64{y} * row_stride);
    }

    std::byte* corner;
    int pixel_stride, row_stride;
  };

  explicit Runs(const Windows& windows)
      : Windows(windows),
        first_column(std::max(-left(), 0)),
        first_row(std::max(-top(), 0)),
        quick_columns(std::min(columns(), size.width - left()) - first_column),
        quick_rows(std::max(std::min(rows(), size.height - top()) - first_row - (run_length - 1), 0)),
        input_bytes(size_of(type())),
        output_bytes(size_of(outputs[0].type)) {
    for (int c = 0; c < channels; ++c) {
      from[c] = {inputs[c], left(), top()};
      to[c] = {outputs[c], rect.x, rect.y};
      if (!Quick::suits(inputs[c])) quick_columns = 0;
      if (!Quick::suits(outputs[c])) has_quick_stores = false;
    }
  }

  /// The bits of the samples from row `y` down. Those that no window holds come out as any value.
  PIXLANE_INLINE Run<u32> load(int c, int x, int y) const {
    const Quick quick = from[c];
    const std::byte* const first = quick.at(x, y);
    if (static_cast<u32>(x - first_column) >= quick_columns || static_cast<u32>(y - first_row) >= quick_rows ||
        is_misaligned(first, input_bytes))
      return load_slowly(c, x, y);
    Run<u32> run;
    with_size(input_bytes, [&]<class T>(T) {
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k)
        run.at[k] = __ldg(reinterpret_cast<const T*>(first + i64{k} * quick.row_stride));
    });
    return run;
  }

  /// Stores the low bits of those of the first `count` that are in the rectangle.
  template <int Length>
  PIXLANE_INLINE void store(int c, int x, int y, const Run<u32, Length>& run, int count = Length) const {
    count = min(min(count, Length), rect.height - y);
    if (x >= rect.width || count <= 0) return;
    const Quick quick = to[c];
    std::byte* const first = quick.at(x, y);
    if (!has_quick_stores || is_misaligned(first, output_bytes)) return store_slowly(c, x, y, run, count);
    with_size(output_bytes, [&]<class T>(T) {
      PIXLANE_UNROLL
      for (int k = 0; k < Length; ++k) {
        u8* const place = reinterpret_cast<u8*>(first) + i64{k} * quick.row_stride;
        if (k < count) kernels::store<T, kernels::Space::global>(place, static_cast<T>(run.at[k]));
      }
    });
  }

  Quick from[max_channels]{};
  Quick to[max_channels]{};
  int first_column, first_row;
  u32 quick_columns, quick_rows;  ///< How many places a quick run can start at.
  bool has_quick_stores = true;
  int input_bytes, output_bytes;

 private:
  static PIXLANE_INLINE bool is_misaligned(const std::byte* sample, int bytes) {
    return (static_cast<u32>(reinterpret_cast<u64>(sample)) & (bytes - 1)) != 0;
  }

  // The loads come after all the rows are found, so that none waits for another.
  __device__ __noinline__ Run<u32> load_slowly(int c, int x, int y) const {
    const Channel& input = inputs[c];
    const int column = static_cast<u32>(x) < columns() ? kernels::near_index(left() + x, size.width, border) : -1;
    const u32 held = column < 0 ? 0 : rows();
    int found[run_length];
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      const int row = top() + y + k;
      const int nearest = min(max(row, 0), size.height - 1);
      found[k] = static_cast<u32>(y + k) < held ? nearest : -1;
      if (row != nearest && found[k] >= 0 && border != Border::replicate)
        found[k] = kernels::far_index(row, size.height, border);
    }
    const std::byte* const line = input.origin + column * input.pixel_stride;
    Run<u32> run;
    if (is_misaligned(line, input_bytes) || (input.row_stride & (input_bytes - 1)) != 0) {
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k)
        run.at[k] = found[k] < 0 ? fills[c] : bytes_at(line + found[k] * input.row_stride, input_bytes);
      return run;
    }
    with_size(input_bytes, [&]<class T>(T) {
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k)
        run.at[k] = found[k] < 0 ? fills[c] : __ldg(reinterpret_cast<const T*>(line + found[k] * input.row_stride));
    });
    return run;
  }

  static __device__ __noinline__ u32 bytes_at(const std::byte* sample, int bytes) {
    return bytes == 2 ? read<ops::u16>(sample) : read<u32>(sample);
  }

  template <int Length>
  __device__ __noinline__ void store_slowly(int c, int x, int y, Run<u32, Length> run, int count) const {
#pragma unroll 1
    for (int row = 0; row < count; ++row) {
      std::byte* const place = address(outputs[c], rect.x + x, rect.y + y + row);
      with_size(output_bytes, [&]<class T>(T) { write(place, static_cast<T>(run.at[0])); });
      PIXLANE_UNROLL
      for (int k = 1; k < Length; ++k) run.at[k - 1] = run.at[k];
    }
  }
};

/// One digit of a block's index. Channels come first, so that the blocks which share the sectors of an interleaved
/// image run at the same time.
struct Radix {
  explicit Radix(i64 count) : base(static_cast<u32>(count)), divisor(ops::Divisor::of(2 * base)) {}

  /// Takes the lowest digit off `index`, which is below 2^30.
  PIXLANE_INLINE int take(u32& index) const {
    const u32 higher = __umulhi(2 * index, divisor.multiplier) >> divisor.shift;
    const u32 digit = index - higher * base;
    index = higher;
    return static_cast<int>(digit);
  }

  u32 base;
  ops::Divisor divisor;
};

inline dim3 row_of_blocks(i64 count) {
  if (count >= 1 << 30) throw BackendError("the image needs more blocks than a CUDA grid has");
  return {static_cast<u32>(count)};
}

/// A block for each channel and each of some columns and rows of patches.
struct Patches {
  struct Place {
    int c, column, row;
  };

  Patches(int its_channels, i64 its_columns, i64 its_rows)
      : channels(its_channels), columns(its_columns), rows(its_rows) {}

  [[nodiscard]] dim3 grid() const { return row_of_blocks(rows * channels.base * columns.base); }

  [[nodiscard]] PIXLANE_INLINE Place own() const {
    u32 index = blockIdx.x;
    const int c = channels.take(index);
    const int column = columns.take(index);
    return {c, column, static_cast<int>(index)};
  }

  Radix channels, columns;
  i64 rows;
};

/// The same for patches of a warp's width, which take the channels of an interleaved output together.
struct Strips {
  struct Place {
    int c, x, row;
  };

  Strips(const Windows& windows, int width, i64 rows)
      : together(windows.together),
        patches(windows.channels / together, core::divide_up<i64>(i64{width} * together, warp_size), rows) {}

  [[nodiscard]] dim3 grid() const { return patches.grid(); }

  [[nodiscard]] PIXLANE_INLINE Place own() const {
    const Patches::Place patch = patches.own();
    const u32 sample = patch.column * static_cast<u32>(warp_size) + threadIdx.x % warp_size;
    const u32 x = together == 3 ? sample / 3 : sample >> together / 2;
    return {patch.c * together + static_cast<int>(sample - x * together), static_cast<int>(x), patch.row};
  }

  int together;
  Patches patches;
};

}  // namespace pixlane::gpu
