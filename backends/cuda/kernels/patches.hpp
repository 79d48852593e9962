// What the host tells the kernels that have a source: gathers, resampling, counts and moments. Both sides compile this.
#pragma once

#include "api/ops/count.hpp"
#include "backends/cuda/kernels/arguments.hpp"

namespace pixlane::kernels {

constexpr int gather_threads = 256;
constexpr int count_threads = 512;  ///< At most.
constexpr int moments_threads = 128;

/// Asks a source for `N` neighbouring pixels of each of `Rows` rows.
template <int N, int Rows>
struct Chunk {};

/// A rectangle cut into a patch for each block.
struct Patches {
  Area rect;
  int width, height;
  u32 columns;

  [[nodiscard]] PIXLANE_FUNCTION Area of(u32 block) const {
    const int left = rect.left + static_cast<int>(block % columns) * width;
    const int top = rect.top + static_cast<int>(block / columns) * height;
    return {left, top, smaller(left + width, rect.right), smaller(top + height, rect.bottom)};
  }
};

struct Gathering {
  Patches patches;
  int warps_shift;    ///< A patch is 2^this warps wide.
  int width, height;  ///< Of the source.
  int shared_bytes;
  float fills[4];
  Border border;
};

/// How a gather's footprint lies in shared memory.
struct StagedShape {
  /// That a thread loads at once.
  static constexpr int rows = 3;
  int channels, sample_bytes;

  [[nodiscard]] PIXLANE_FUNCTION constexpr int pixel_bytes() const {
    return (channels == 3 ? 4 : channels) * sample_bytes;
  }
  [[nodiscard]] PIXLANE_FUNCTION constexpr int chunk() const { return larger(16 / pixel_bytes(), 4); }
  /// Widened to whole chunks, whose loads are aligned if the image is.
  [[nodiscard]] PIXLANE_FUNCTION Area aligned(const Area& area) const {
    return {area.left & -chunk(), area.top, (area.right + chunk() - 1) & -chunk(), area.bottom};
  }
  /// An odd number of words or of pixels, so that the rows of a column are in different banks.
  [[nodiscard]] PIXLANE_FUNCTION i64 pitch(const Area& area) const {
    return (i64{area.right} - area.left) * pixel_bytes() + larger(pixel_bytes(), 4);
  }
  [[nodiscard]] PIXLANE_FUNCTION i64 bytes(const Area& area) const {
    constexpr i64 too_many = 1 << 20;
    return smaller(pitch(area), too_many) * (i64{area.bottom} - area.top + rows - 1);
  }
};

struct Span {
  int first, end;
};

/// The taps and weights of each result along one axis of a resample.
///
/// In fixed point an element is four weights, from a multiple of four samples: a word of the high 16 bits of the first
/// two, one of the other two's, one of their low bytes, and one to spare.
struct AxisWeights {
  const Span* taps;
  const void* weights;
  int depth;  ///< Elements for each result.
};

struct Counting {
  Count count;
  u64* totals;  ///< For each plane, each tile and each bin.
  u32 tiles;
  u32 blocks_a_tile;
  int copies;  ///< Of the counters in shared memory: a power of two, or 0 if there is no room.
  /// Where one copy is too large, so many blocks read the same pixels, each for its own `slice` of the counters.
  u32 slices, slice;
  bool by_value;             ///< Whether there is a counter for each value, and not for each bin.
  bool counters_are_totals;  ///< Whether each counter is all of one total, which then needs no clearing and no atomic.
};

struct Measuring {
  u8* results[4];  ///< For each plane. Their buffers are alike.
  i64 row_stride;
  int width, height;
  int segments;   ///< In a row.
  int lane_bits;  ///< Two to this power is the number of threads for a segment.
};

}  // namespace pixlane::kernels
