// The gather that makes red, green and blue of a Bayer mosaic.
#pragma once

#include "api/ops/gather.hpp"

namespace pixlane::ops {

/// Bilinear. Its border is `reflect101`, which keeps the pattern going past the edge.
struct Demosaic {
  static constexpr const char* name = "Demosaic";
  int red_x, red_y;  ///< Within each 2x2 pixels.

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return true; }
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::neighbourhood, meter.pixels()); }

  [[nodiscard]] static PIXLANE_FUNCTION Area footprint(const Area& rect) { return grown(rect, 1, 1); }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& source, int x, int y, const Aligned* /*aligned*/, T* out) const {
    const auto at = [&](int dx, int dy) { return static_cast<int>(source(x + dx, y + dy).samples[0]); };
    const int own = at(0, 0);
    const int beside = at(-1, 0) + at(1, 0);
    const int above = at(0, -1) + at(0, 1);
    const int corners = (at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1) + 2) >> 2;
    const int other_column = (x ^ red_x) & 1;
    const int other_row = (y ^ red_y) & 1;
    // A colour that lies `dx` columns and `dy` rows away.
    const auto from = [&](int dx, int dy) {
      const int in_row = dx == 0 ? own : (beside + 1) >> 1;
      const int off_row = dx == 0 ? (above + 1) >> 1 : corners;
      return static_cast<T>(dy == 0 ? in_row : off_row);
    };
    out[0] = from(other_column, other_row);
    out[1] = static_cast<T>(other_column != other_row ? own : (beside + above + 2) >> 2);
    out[2] = from(1 - other_column, 1 - other_row);
  }
};

}  // namespace pixlane::ops
