// The gather that finds the candidates for Canny's edges.
#pragma once

#include "api/ops/gather.hpp"

namespace pixlane::ops {

/// Marks the pixels whose gradient is greater than that on both sides, with ties broken as OpenCV breaks them.
struct Ridges {
  static constexpr const char* name = "Ridges";
  static constexpr int weak = 1, strong = 255;

  int width, height;  ///< Past the edge there is no gradient.
  int low, high;      ///< A ridge's squared gradient is above `low`, and a strong one's above `high`.

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::neighbourhood, meter.samples()); }

  [[nodiscard]] static PIXLANE_FUNCTION Area footprint(const Area& rect) { return grown(rect, 2, 2); }

  struct Gradient {
    i16 dx, dy;

    [[nodiscard]] PIXLANE_FUNCTION int squared() const { return dx * dx + dy * dy; }
  };

  /// Sobel's.
  template <class Source>
  static PIXLANE_FUNCTION Gradient gradient(const Source& source, int x, int y) {
    const auto at = [&](int dx, int dy) { return static_cast<int>(source(x + dx, y + dy).samples[0]); };
    const int falling = at(1, 1) - at(-1, -1);
    const int rising = at(1, -1) - at(-1, 1);
    return {static_cast<i16>(falling + rising + 2 * (at(1, 0) - at(-1, 0))),
            static_cast<i16>(falling - rising + 2 * (at(0, 1) - at(0, -1)))};
  }

  /// Whether a gradient is within 22.5 degrees of the x axis, or of the y axis.
  static constexpr int tangent = 13573, tangent_bits = 15;
  static PIXLANE_FUNCTION int size(int value) { return value < 0 ? -value : value; }
  static PIXLANE_FUNCTION bool is_level(int dx, int dy) { return size(dy) << tangent_bits < size(dx) * tangent; }
  static PIXLANE_FUNCTION bool is_upright(int dx, int dy) {
    return size(dy) << tangent_bits > size(dx) * (tangent + (2 << tangent_bits));
  }

  /// `before` is the squared gradient to the left or in the row above, and `after` the one opposite.
  [[nodiscard]] PIXLANE_FUNCTION int mark(int own, int before, int after, bool diagonal) const {
    const int beaten = larger(larger(before, low), after - (diagonal ? 0 : 1));
    return own > beaten ? (own > high ? strong : weak) : 0;
  }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& source, int x, int y, const Aligned* /*aligned*/, T* out) const {
    const auto squared = [&](int column, int row) {
      return column >= 0 && column < width && row >= 0 && row < height ? gradient(source, column, row).squared() : 0;
    };
    const Gradient own = gradient(source, x, y);
    out[0] = 0;
    if (own.squared() <= low) return;
    const int dy = is_level(own.dx, own.dy) ? 0 : 1;
    const int dx = dy == 0 ? 1 : (is_upright(own.dx, own.dy) ? 0 : ((own.dx ^ own.dy) < 0 ? -1 : 1));
    out[0] = static_cast<T>(mark(own.squared(), squared(x - dx, y - dy), squared(x + dx, y + dy), dx != 0 && dy != 0));
  }
};

}  // namespace pixlane::ops
