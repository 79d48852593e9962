// The arithmetic that the stencils share.
#pragma once

#include "api/ops/sample.hpp"
#include "pixlane/window.hpp"

namespace pixlane::ops {

/// Divides by a fixed number with a multiplication and a shift. Exact for dividends below 2^31.
struct Divisor {
  u32 half;        ///< Added first, to round.
  u32 multiplier;  ///< ceil(2^(32 + shift) / count)
  u32 shift;

  /// `count` is odd, and at least 3.
  static constexpr Divisor of(u32 count) {
    u32 shift = 0;
    while ((u64{2} << shift) < count) ++shift;
    return {count / 2, static_cast<u32>(((u64{1} << (32 + shift)) + count - 1) / count), shift};
  }

  [[nodiscard]] PIXLANE_FUNCTION u32 rounded(u32 sum) const {
    return static_cast<u32>((static_cast<u64>(sum + half) * multiplier) >> 32) >> shift;
  }
};

/// A float box adds, along each axis, a suffix of one block and a prefix of the next. Blocks are as long as the
/// window, and one starts at the image's origin. This is how far `index` lies into its block.
///
/// The suffix is added from its far end and the prefix from its near end. A window that is one whole block is all
/// suffix. Rows are summed first, then columns, and the total is multiplied by `box_scale`.
PIXLANE_FUNCTION int block_phase(int index, int size) {
  const int phase = index % size;
  return phase < 0 ? phase + size : phase;
}

PIXLANE_FUNCTION constexpr float box_scale(int width, int height) {
  return static_cast<float>(1.0 / (static_cast<double>(width) * height));
}

/// How far the shape reaches left and right in the row `dy` from its centre. An oblong disk is an ellipse.
PIXLANE_FUNCTION constexpr int half_width(Shape shape, int radius_x, int radius_y, int dy) {
  if (shape == Shape::rect || dy == 0) return radius_x;
  if (shape == Shape::cross) return 0;
  const i64 limit = i64{radius_x} * radius_x * (i64{radius_y} * radius_y - i64{dy} * dy);
  int inside = 0;
  for (int outside = radius_x + 1; outside - inside > 1;) {
    const int middle = (inside + outside) / 2;
    (i64{middle} * middle * radius_y * radius_y <= limit ? inside : outside) = middle;
  }
  return inside;
}

}  // namespace pixlane::ops
