// The median of a stack, whose slices are the rows of one plane.
#pragma once

#include "api/ops/gather.hpp"

namespace pixlane::ops {

/// One row, with element `rows / 2` of each column in the order of `rank_key`.
struct ColumnMedian {
  int rows;

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  [[nodiscard]] PIXLANE_FUNCTION Area footprint(const Area& rect) const { return {rect.left, 0, rect.right, rows}; }
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(Effort::wide_ranked, meter.source_samples());
    meter.add_kernels(1);
  }
};

}  // namespace pixlane::ops
