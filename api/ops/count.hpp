// The arithmetic of reducing an image to counts, or to the sums behind its statistics.
#pragma once

#include "api/ops/border.hpp"
#include "api/ops/operation.hpp"

namespace pixlane::ops {

/// A row of 64-bit counts for each tile of a grid, along the grid's rows. The last tiles may reach past the image,
/// which is mirrored there as by `reflect101`, but so little that they see only their own pixels again.
struct Count {
  int bins;
  double low, span;   ///< The bins are of equal width, from `low` to `low + span`.
  double inverse;     ///< 1 / span
  int width, height;  ///< Of the image.
  int tile_width = width, tile_height = height;
  int columns = 1;  ///< Of tiles.

  static constexpr int parts = 4;
  /// The pixels of the image that an area of the grid holds: those in it, and those that it mirrors across, down and
  /// both ways. A part that has none may be inside out.
  [[nodiscard]] PIXLANE_FUNCTION Area part(const Area& area, int index) const {
    const auto mirror = [](int edge, int size) { return size - 1 - larger(edge - size, 0); };
    const bool across = index % 2 == 1;
    const bool down = index / 2 == 1;
    return {across ? mirror(area.right, width) : area.left, down ? mirror(area.bottom, height) : area.top,
            across ? mirror(area.left, width) : smaller(area.right, width),
            down ? mirror(area.top, height) : smaller(area.bottom, height)};
  }

  static constexpr Reads reads() { return Reads::everything_in_turn; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(Effort::counted, meter.source_samples());
    meter.add_kernels(1);
  }

  /// floor((value - low) * bins / span), with outliers in the end bins; `bins` for a NaN.
  [[nodiscard]] PIXLANE_FUNCTION int bin(float value) const {
    const double scaled = (static_cast<double>(value) - low) * bins;
    const double rough = scaled * inverse;
    const double last = bins - 1;
    const int guess = static_cast<int>(rough > 0 ? (rough < last ? rough : last) : 0);
    // Multiplying by the inverse can land just on the wrong side of an edge.
    const int found = guess + (scaled >= (guess + 1) * span ? 1 : 0) - (scaled < guess * span ? 1 : 0);
    return is_nan(value) ? bins : smaller(larger(found, 0), bins - 1);
  }
};

/// A few doubles for each segment of each row, which leave NaN out: see `Field`.
///
/// Integer sums are exact. Floats are added as differences from the segment's first sample, in doubles: sample i goes
/// to lane i % `lanes`, and then the upper half of the lanes is added to the lower until one is left.
struct Moments {
  static constexpr int segment = 2048, lanes = 128;
  /// The squares are about the segment's own mean. Where the count is 0, the extremes mean nothing. The spare one
  /// lets a GPU load them in pairs.
  enum Field : u8 { least, greatest, sum, squares, count, spare, fields };

  static constexpr Reads reads() { return Reads::everything_in_turn; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(Effort::counted, meter.source_samples());
    meter.add_kernels(1);
  }

  /// What is taken off each sample of a segment that starts with `first`.
  template <class T>
  static PIXLANE_FUNCTION auto shift(T first) {
    if constexpr (is_float<T>) {
      return absolute(first) < infinity() ? static_cast<double>(first) : 0.0;
    } else {
      return i64{0};
    }
  }

  template <class Sum>
  static PIXLANE_FUNCTION Sum fold(Sum* sums) {
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
    }
    return sums[0];
  }

  /// `first` and `second` are the sums of the shifted samples and of their squares.
  template <class Sum>
  static PIXLANE_FUNCTION void finish(Sum shifted_by, Sum first, Sum second, int samples, double* out) {
    out[sum] = static_cast<double>(shifted_by * samples + first);
    out[squares] = static_cast<double>(second * samples - first * first) / larger(samples, 1);
    out[count] = samples;
    out[spare] = 0;
  }
};

}  // namespace pixlane::ops
