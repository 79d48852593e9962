// What the host tells a fused kernel at each launch. Both sides compile this file.
//
// Every header in this folder is compiled by NVRTC, so none includes CCCL or a system header.
#pragma once

#include "api/ops/border.hpp"

namespace pixlane::kernels {

using namespace ops;  // NOLINT(google-build-using-namespace): kernels are made of little else.

constexpr int warp_size = 32;
constexpr u32 all_lanes = 0xFFFFFFFFU;

/// That a multiprocessor holds at once: 1,024 on Turing, and at least 1,536 on every later GPU.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr int resident_threads = 1024;
#else
constexpr int resident_threads = 1536;
#endif

/// For `__launch_bounds__`, where ptxas warns of more blocks than a multiprocessor holds, and ignores the bound.
template <int Threads, int Wanted>
constexpr int resident_blocks = Threads * Wanted <= resident_threads ? Wanted : resident_threads / Threads;

/// Adjacent pixels with aligned samples. Nothing outside `held` may be touched.
struct Surface {
  u8* origin;  ///< Where pixel (0, 0) of the whole image would be.
  i64 row_stride;
  Area held;
};

/// For the point and block kernels.
struct Extent {
  Area rect;          ///< The pixels to compute.
  int width, height;  ///< Of the whole image.
  u32 columns;        ///< Of threads or of blocks, across `rect`.
  int shift = 0;      ///< How far left of `rect` the point kernel's chunks start, so that their stores are aligned.
};

/// A tile's ranks are found a byte at a time, with a counter for each value.
constexpr int digit_values = 256;
/// Tiles up to this size have fewer samples than a warp has lanes, and take a thread each.
constexpr int largest_thread_tile = 4;

/// Windows, one below another, that share a median's selection network.
constexpr int median_windows = 4;

constexpr int point_threads = 256;
constexpr int march_threads = 128;
/// Rows that a thread of a march's margin walks down. Its loads are narrow, so it needs many threads to hide them.
constexpr int margin_rows = 16;

/// For a march. Here x counts samples, so the channels of an interleaved image are just more columns.
struct March {
  struct Plane {
    Surface input, output;
    u64 wide_texture, narrow_texture;
    float fills[4];
  };

  Plane planes[4];
  const void* window;  ///< The weights, for the variants that keep them in global memory.
  Area rect;
  int width, height;  ///< Of the whole image, in pixels.
  int first;          ///< Where the lanes' chunks start.
  int begin, end;     ///< The whole chunks whose windows need no border. The rest of each row is the margin.
  int rows;           ///< In a warp's strip.
  u32 columns;        ///< Of warps.
  u32 margin_blocks;  ///< They come first in the grid.
  Border border;
  bool texture_border;  ///< Whether the textures' address mode is this border.
};

}  // namespace pixlane::kernels
