// The gather that moves an image round, so that what leaves it on one side comes back on the other.
#pragma once

#include "api/ops/gather.hpp"

namespace pixlane::ops {

struct Roll {
  static constexpr const char* name = "Roll";

  struct Axis {
    int shift;  ///< From 0 to below `length`.
    int length;

    [[nodiscard]] PIXLANE_FUNCTION int at(int index) const {
      return index < shift ? index + (length - shift) : index - shift;
    }
    /// A range that holds the seam reads both ends of the axis.
    [[nodiscard]] PIXLANE_FUNCTION bool has_seam(int begin, int end) const { return begin < shift && shift < end; }
    [[nodiscard]] PIXLANE_FUNCTION int first(int begin, int end) const { return has_seam(begin, end) ? 0 : at(begin); }
    [[nodiscard]] PIXLANE_FUNCTION int last(int begin, int end) const {
      return has_seam(begin, end) ? length - 1 : at(end - 1);
    }
  };

  Axis columns, rows;

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::moved, meter.bytes()); }

  [[nodiscard]] PIXLANE_FUNCTION Area footprint(const Area& rect) const {
    return {columns.first(rect.left, rect.right), rows.first(rect.top, rect.bottom),
            columns.last(rect.left, rect.right) + 1, rows.last(rect.top, rect.bottom) + 1};
  }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& source, int x, int y, const Aligned* /*aligned*/, T* out) const {
    const auto pixel = source(columns.at(x), rows.at(y));
    for (int c = 0; c < Source::channels; ++c) out[c] = pixel.samples[c];
  }
};

}  // namespace pixlane::ops
