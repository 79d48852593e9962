// Resampling along one axis: which samples each result takes, and with what weights. All of it is in doubles and uses
// only operations that IEEE 754 defines exactly, so a GPU finds the host's weights.
#pragma once

#include "api/ops/resample.hpp"

namespace pixlane::ops {

/// `count` samples from `first`. Neither end ever moves back from one result to the next.
struct Taps {
  int first = 0;
  int count = 0;

  [[nodiscard]] PIXLANE_FUNCTION int end() const { return first + count; }
};

struct ResampleAxis {
  /// `centres` is linear between the centres of tiles, and level beyond them.
  enum class Filter : u8 { linear, cubic, lanczos, area, centres };

  Filter filter = Filter::linear;
  int from = 1;
  int to = 1;
  bool antialias = true;
  int tile = 1;  ///< For `centres`.

  [[nodiscard]] PIXLANE_FUNCTION Taps taps(int index) const {
    if (from == to) return {index, 1};
    if (filter == Filter::area) {
      const auto first = static_cast<int>(i64{index} * from / to);
      return {first, static_cast<int>(((i64{index} + 1) * from + to - 1) / to) - first};
    }
    if (filter == Filter::centres) {
      const int own = index / tile;
      const i64 offset = 2 * i64{index} + 1 - doubled_centre(own);
      const int first = offset < 0 ? larger(own - 1, 0) : own;
      return {first, (offset > 0 ? smaller(own + 1, from - 1) : own) + 1 - first};
    }
    const double centre = (index + 0.5) * scale();
    const double reach = support();
    const auto first = static_cast<int>(smaller(larger(centre - reach + 0.5, 0.0), 1.0 * from));
    return {first, static_cast<int>(smaller(larger(centre + reach + 0.5, 0.0), 1.0 * from)) - first};
  }

  /// No result has more.
  [[nodiscard]] PIXLANE_FUNCTION int most_taps() const {
    if (from == to) return 1;
    if (filter == Filter::centres) return 2;
    if (filter == Filter::area) return from % to == 0 ? from / to : smaller(from / to + 2, from);
    return static_cast<int>(smaller<double>(2 * support() + 1.001, from));
  }

  /// For `area`: the sum of its weights as whole numbers.
  [[nodiscard]] PIXLANE_FUNCTION int whole_total() const { return from / common_factor(); }

  /// What a result's weights add up to: 1 but for `area`, whose whole numbers a power of two scales to just below that.
  [[nodiscard]] PIXLANE_FUNCTION double total() const {
    if (filter != Filter::area) return 1;
    const int whole = whole_total();
    double power = 1;
    while (power < whole) power *= 2;
    return whole / power;
  }

  /// The curve of `linear` and `cubic`. Equalling Pillow takes the same roundings, so the order of operations matters.
  [[nodiscard]] PIXLANE_FUNCTION double polynomial(double offset) const {
    const double x = offset < 0 ? -offset : offset;
    if (filter == Filter::linear) return larger(1 - x, 0.0);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
  }

  /// Calls `put(weight)` for each of a result's taps, in order, and returns what those must be divided by.
  template <class Curve, class Put>
  PIXLANE_FUNCTION double weigh(int index, Taps own, const Curve& curve, const Put& put) const {
    if (own.count == 1) {
      put(total());
    } else if (filter == Filter::area) {
      const int factor = common_factor();
      const double unit = total() / whole_total();
      for (i64 tap = own.first; tap < own.end(); ++tap) {
        const i64 covered = smaller((tap + 1) * to, (i64{index} + 1) * from) - larger(tap * to, i64{index} * from);
        const i64 whole = covered / factor;
        put(static_cast<double>(whole) * unit);
      }
    } else if (filter == Filter::centres) {
      const i64 start = doubled_centre(own.first);
      const double share =
          static_cast<double>(2 * i64{index} + 1 - start) / static_cast<double>(doubled_centre(own.first + 1) - start);
      put(1 - share);
      put(share);
    } else {
      const double centre = (index + 0.5) * scale();
      const double inverse = 1 / widening();
      double sum = 0;
      for (int tap = own.first; tap < own.end(); ++tap) {
        const double weight = curve((tap - centre + 0.5) * inverse);
        put(weight);
        sum += weight;
      }
      return sum;
    }
    return 1;
  }

  /// A weight in the type that sums use. Each fixed-point one is rounded alone, away from zero on a tie.
  template <class Weight>
  static PIXLANE_FUNCTION Weight stored(double weight) {
    if constexpr (is_same<Weight, int>)
      return static_cast<int>(weight * (1 << FixedPoint::bits) + (weight < 0 ? -0.5 : 0.5));
    return static_cast<Weight>(weight);
  }

 private:
  [[nodiscard]] PIXLANE_FUNCTION double scale() const { return static_cast<double>(from) / to; }
  [[nodiscard]] PIXLANE_FUNCTION double widening() const { return antialias ? larger(scale(), 1.0) : 1; }
  [[nodiscard]] PIXLANE_FUNCTION double support() const {
    return (filter == Filter::linear ? 1 : filter == Filter::cubic ? 2 : 3) * widening();
  }

  // Twice the centre of a tile, the last of which may be cut short.
  [[nodiscard]] PIXLANE_FUNCTION i64 doubled_centre(i64 index) const {
    return index * tile + smaller<i64>((index + 1) * tile, to);
  }

  [[nodiscard]] PIXLANE_FUNCTION int common_factor() const {
    int factor = from;
    for (int rest = to; rest != 0;) {
      const int next = factor % rest;
      factor = rest;
      rest = next;
    }
    return factor;
  }
};

}  // namespace pixlane::ops
