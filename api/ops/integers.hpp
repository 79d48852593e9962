// The point operation on i32 samples. Programs hold those as their bits, in floats that nothing else computes on.
#pragma once

#include "api/ops/functions.hpp"

namespace pixlane::ops {

PIXLANE_FUNCTION int integer_in(float bits) { return static_cast<int>(bits_of(bits)); }

/// The bits of the nearest i32, with ties upward. It saturates, and NaN becomes 0.
PIXLANE_FUNCTION float integer_bits(double value) {
  const double raised = value == value ? value + 0.5 : 0;  // NOLINT(misc-redundant-expression)
  const double bounded = smaller(larger(raised, -0x1p31), 0x1p31 - 1);
  const int truncated = static_cast<int>(bounded);
  return float_from(static_cast<u32>(truncated - (truncated > bounded ? 1 : 0)));
}

/// gain * v + offset in doubles, which hold every i32.
struct WideAffine : OnFloats<1, Effort::arithmetic> {
  static constexpr const char* name = "WideAffine";
  double gain, offset;
  bool reads_integers, writes_integers;

  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const double sample = reads_integers ? static_cast<double>(integer_in(in[0])) : in[0];
    const double value = multiply_add_doubles(sample, gain, offset);
    out[0] = writes_integers ? integer_bits(value) : static_cast<float>(value);
  }
};

}  // namespace pixlane::ops
