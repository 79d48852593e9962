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
struct alignas(16) Run {
  /// A loop that is not unrolled cannot index registers, so it moves them all down by one.
  PIXLANE_INLINE void push(T last) {
    PIXLANE_UNROLL
    for (int k = 1; k < Length; ++k) at[k - 1] = at[k];
    at[Length - 1] = last;
  }

  T at[Length];
};

/// Calls `body(k)` on those of a run's places that lie from `begin` to below `end`. Most runs need no test for each.
template <int Length = run_length, class Body>
PIXLANE_INLINE void each_within(int begin, int end, const Body& body) {
  if (begin <= 0 && end >= Length) {
    PIXLANE_UNROLL
    for (int k = 0; k < Length; ++k) body(k);
  } else {
    PIXLANE_UNROLL
    for (int k = 0; k < Length; ++k) {
      if (k >= begin && k < end) body(k);
    }
  }
}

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
      const std::byte* next = first;
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k, next += quick.row_stride)
        run.at[k] = __ldg(reinterpret_cast<const T*>(next));
    });
    return run;
  }

  /// The same, given the `row_for` of each. Where threads share those, this is as quick at a border as anywhere, and
  /// makes no call, which would take many registers.
  PIXLANE_INLINE Run<u32> load(int c, int x, int y, const Run<int>& its_rows) const {
    Run<u32> run = load_from(c, column_for(x), its_rows);
    fill_outside(c, x, y, run);
    return run;
  }

  /// The image's column or row that a position reads. Where the border is a constant, that is the nearest one.
  [[nodiscard]] PIXLANE_INLINE int column_for(int x) const { return index_for(left(), x, columns(), size.width); }
  template <auto Far = ops::source_index>
  [[nodiscard]] PIXLANE_INLINE int row_for(int y) const {
    return index_for<Far>(top(), y, rows(), size.height);
  }

  /// The bits of the samples in one column and in any rows of the image.
  PIXLANE_INLINE Run<u32> load_from(int c, int column, const Run<int>& its_rows) const {
    const Channel& input = inputs[c];
    const std::byte* const line = input.origin + column * input.pixel_stride;
    Run<u32> run;
    if (quick_columns == 0 || is_misaligned(line, input_bytes)) {
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k) run.at[k] = its_rows.at[k];
#pragma unroll 1
      for (int k = 0; k < run_length; ++k) {
        const std::byte* const sample = line + run.at[0] * input.row_stride;
        with_size(input_bytes, [&]<class T>(T) { run.push(read<T>(sample)); });
      }
      return run;
    }
    const int stride = from[c].row_stride;
    with_size(input_bytes, [&]<class T>(T) {
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k) run.at[k] = __ldg(in_row<T>(line, its_rows.at[k], stride));
    });
    return run;
  }

  /// Puts a constant border into the run from `y` down.
  PIXLANE_INLINE void fill_outside(int c, int x, int y, Run<u32>& run) const {
    if (border != Border::constant) return;
    const u32 height = static_cast<u32>(left() + x) < size.width ? size.height : 0;
    const u32 fill = fills[c];
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) run.at[k] = static_cast<u32>(top() + y + k) < height ? run.at[k] : fill;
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
      u8* next = reinterpret_cast<u8*>(first);
      each_within<Length>(0, count, [&](int k) {
        kernels::store<T, kernels::Space::global>(next, static_cast<T>(run.at[k]));
        next += quick.row_stride;
      });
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

  // Written in C++, this becomes a whole 64-bit multiplication.
  template <class T>
  static PIXLANE_INLINE const T* in_row(const std::byte* line, int row, int stride) {
    i64 offset = 0;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(offset) : "r"(row), "r"(stride));
    return reinterpret_cast<const T*>(line + offset);
  }

  template <auto Far = ops::source_index>
  PIXLANE_INLINE int index_for(int first, int position, int held, int length) const {
    const int wanted = first + min(max(position, 0), held - 1);
    const int nearest = min(max(wanted, 0), length - 1);
    const bool is_near = wanted == nearest || border == Border::replicate || border == Border::constant;
    return is_near ? nearest : Far(wanted, length, border);
  }

  // The loads come after all the rows are found, so that none waits for another.
  __device__ __noinline__ Run<u32> load_slowly(int c, int x, int y) const {
    Run<int> found;
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) found.at[k] = row_for<kernels::far_index>(y + k);
    return load(c, x, y, found);
  }

  template <int Length>
  PIXLANE_INLINE void store_slowly(int c, int x, int y, Run<u32, Length> run, int count) const {
#pragma unroll 1
    for (int row = 0; row < count; ++row, run.push(0)) {
      std::byte* const place = address(outputs[c], rect.x + x, rect.y + y + row);
      with_size(output_bytes, [&]<class T>(T) { write(place, static_cast<T>(run.at[0])); });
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
struct BlockGrid {
  struct Place {
    int c, column, row;
  };

  BlockGrid(int its_channels, i64 its_columns, i64 its_rows)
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
        blocks(windows.channels / together, core::divide_up<i64>(i64{width} * together, warp_size), rows) {}

  [[nodiscard]] dim3 grid() const { return blocks.grid(); }

  [[nodiscard]] PIXLANE_INLINE Place own() const {
    const BlockGrid::Place patch = blocks.own();
    const u32 sample = patch.column * static_cast<u32>(warp_size) + threadIdx.x % warp_size;
    const u32 x = together == 3 ? sample / 3 : sample >> together / 2;
    return {patch.c * together + static_cast<int>(sample - x * together), static_cast<int>(x), patch.row};
  }

  int together;
  BlockGrid blocks;
};

}  // namespace pixlane::gpu
