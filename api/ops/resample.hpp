// The arithmetic of resampling: weighted sums along each row, then down each column, each from its first tap on.
#pragma once

#include "api/ops/sample.hpp"

namespace pixlane::ops {

/// Pillow's, for u8: each pass rounds and saturates.
struct FixedPoint {
  static constexpr int bits = 22;
  using Weight = int;
  using Between = u8;  ///< What the first pass gives.
  static constexpr int start = 1 << (bits - 1);

  static PIXLANE_FUNCTION int add(int sum, int weight, int sample) { return sum + weight * sample; }
  static PIXLANE_FUNCTION u8 between(int sum) { return saturate<u8>(sum >> bits); }
  template <class T>
  static PIXLANE_FUNCTION T finish(int sum, int /*divisor*/) {
    return between(sum);
  }
};

/// In floats or doubles. Only the result is rounded.
template <class Real>
struct FloatingPoint {
  using Weight = Real;
  using Between = Real;
  static constexpr Real start = -0.0;  // The first multiply-add is then a plain product.

  static PIXLANE_FUNCTION Real add(Real sum, Real weight, Real sample) {
    if constexpr (is_float<Real>) {
      return multiply_add(weight, sample, sum);
    } else {
      return multiply_add_doubles(weight, sample, sum);
    }
  }
  static PIXLANE_FUNCTION Real between(Real sum) { return sum; }
  template <class T>
  static PIXLANE_FUNCTION T finish(Real sum, Real divisor) {
    const Real mean = divisor == 1 ? sum : sum / divisor;
    if constexpr (is_float<Real> || is_float<T>) {
      return round_to<T>(static_cast<float>(mean));
    } else {
      const double raised = mean + 0.5;
      const int near = static_cast<int>(raised);
      return saturate<T>(near > raised ? near - 1 : near);
    }
  }
};

}  // namespace pixlane::ops
