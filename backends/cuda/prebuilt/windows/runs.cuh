// Loading and storing for the prebuilt stencils. A thread moves a run of samples down one column, and neighbouring
// threads have neighbouring columns. So any strides are served alike, a border is looked up once for a run, and the
// run's loads are all in flight together.
#pragma once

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

/// Calls `body` with an unsigned sample of that type's size.
template <class Body>
PIXLANE_INLINE void with_size(SampleType type, const Body& body) {
  if (type == SampleType::u8) return body(u8{});
  if (type == SampleType::f32) return body(u32{});
  return body(ops::u16{});
}

PIXLANE_INLINE bool is_aligned(const Channel& channel, const std::byte* first) {
  return kernels::is_aligned(reinterpret_cast<const u8*>(first), channel.row_stride, size_of(channel.type));
}

static __device__ __noinline__ Run<u32> load_edge_run(const std::byte* column, i64 stride, SampleType type, u32 fill,
                                                      int y, int top, int bottom, int height, Border border) {
  Run<u32> run;
  with_size(type, [&]<class T>(T) {
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      const int row = y + k < top || y + k >= bottom ? -1 : kernels::near_index(y + k, height, border);
      run.at[k] = row < 0 ? fill : read<T>(column + row * stride);
    }
  });
  return run;
}

/// The bits of the samples from row `y` of column `x`, both counted from the first that the windows hold. Those that no
/// window holds come out as any value.
PIXLANE_INLINE Run<u32> load_run(const Windows& windows, int c, int x, int y) {
  const Channel& input = windows.inputs[c];
  const int column =
      kernels::near_index(windows.left() + min(max(x, 0), windows.columns() - 1), windows.size.width, windows.border);
  const std::byte* from = input.origin + column * input.pixel_stride;
  const int top = windows.top();
  const int bottom = top + windows.rows();
  y += top;
  if (column < 0 || y < max(top, 0) || y + run_length > min(bottom, windows.size.height) || !is_aligned(input, from)) {
    return load_edge_run(from, input.row_stride, input.type, windows.fills[c], y, top, column < 0 ? top : bottom,
                         windows.size.height, windows.border);
  }
  Run<u32> run;
  from += y * input.row_stride;
  with_size(input.type, [&]<class T>(T) {
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k, from += input.row_stride) run.at[k] = __ldg(reinterpret_cast<const T*>(from));
  });
  return run;
}

template <int Length>
static __device__ __noinline__ void store_edge_run(std::byte* to, i64 stride, SampleType type, int count,
                                                   Run<u32, Length> run) {
  with_size(type, [&]<class T>(T) {
    PIXLANE_UNROLL
    for (int k = 0; k < Length && k < count; ++k) write(to + k * stride, static_cast<T>(run.at[k]));
  });
}

/// Stores the low bits of those of the first `count` that are in the rectangle, from whose corner `x` and `y` count.
template <int Length>
PIXLANE_INLINE void store_run(const Windows& windows, int c, int x, int y, const Run<u32, Length>& run,
                              int count = Length) {
  const Channel& output = windows.outputs[c];
  count = min(count, windows.rect.height - y);
  if (x >= windows.rect.width || count <= 0) return;
  std::byte* to = address(output, windows.rect.x + x, windows.rect.y + y);
  if (!is_aligned(output, to)) return store_edge_run(to, output.row_stride, output.type, count, run);
  with_size(output.type, [&]<class T>(T) {
    PIXLANE_UNROLL
    for (int k = 0; k < Length; ++k, to += output.row_stride) {
      if (k < count) kernels::store<T, kernels::Space::global>(reinterpret_cast<u8*>(to), static_cast<T>(run.at[k]));
    }
  });
}

/// Splits a block's index into digits, the fastest first. Channels come first, so that the blocks which share the
/// sectors of an interleaved image run at the same time.
struct Digits {
  u32 rest = blockIdx.x;

  PIXLANE_INLINE int take(u32 base) {
    const u32 higher = rest / base;
    const u32 digit = rest - higher * base;
    rest = higher;
    return static_cast<int>(digit);
  }
};

/// The columns of all channels, in strips of a warp's width.
struct Strips {
  struct Column {
    int c, x;
  };

  Strips(const Windows& windows, int width)
      : together(windows.together),
        groups(windows.channels / together),
        across(static_cast<u32>(core::divide_up<i64>(i64{width} * together, warp_size))) {}

  [[nodiscard]] i64 count() const { return i64{groups} * across; }

  PIXLANE_INLINE Column take(Digits& digits) const {
    const int group = digits.take(groups);
    const u32 sample = digits.take(across) * static_cast<u32>(warp_size) + threadIdx.x % warp_size;
    const u32 x = together == 3 ? sample / 3 : sample >> together / 2;
    return {group * together + static_cast<int>(sample - x * together), static_cast<int>(x)};
  }

  int together, groups;
  u32 across;
};

inline dim3 row_of_blocks(i64 count) { return {static_cast<u32>(std::min<i64>(count, 0xFFFFFFFF))}; }

}  // namespace pixlane::gpu
