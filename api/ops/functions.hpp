// The exact operations of a formula. tone.hpp says what a point operation is.
#pragma once

#include "api/ops/binary.hpp"

namespace pixlane::ops {

/// An operation on floats alone, which no backend builds for other types.
template <int Inputs, Effort Price = Effort::plain>
struct OnFloats {
  static constexpr bool on_floats = true;
  static constexpr int inputs = Inputs, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(Price, Price == Effort::plain ? meter.bytes() : meter.samples());
  }
};

template <class Operation>
inline constexpr bool is_on_floats = requires { Operation::on_floats; };

PIXLANE_FUNCTION float with_sign_of(float magnitude, float other) {
  return float_from((bits_of(magnitude) & ~sign_bit) | (bits_of(other) & sign_bit));
}

struct Product : OnFloats<2> {
  static constexpr const char* name = "Product";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = in[0] * in[1]; }
};

struct Quotient : OnFloats<2, Effort::arithmetic> {
  static constexpr const char* name = "Quotient";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = in[0] / in[1]; }
};

struct AtLeast : OnFloats<2> {
  static constexpr const char* name = "AtLeast";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = in[0] >= in[1] ? 1.0F : 0.0F; }
};

struct Equal : OnFloats<2> {
  static constexpr const char* name = "Equal";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = in[0] == in[1] ? 1.0F : 0.0F; }
};

struct Unequal : OnFloats<2> {
  static constexpr const char* name = "Unequal";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = in[0] != in[1] ? 1.0F : 0.0F; }
};

/// The second sample where the first is not 0, else the third.
struct Select : OnFloats<3> {
  static constexpr const char* name = "Select";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = in[0] != 0.0F ? in[1] : in[2]; }
};

struct Floor : OnFloats<1> {
  static constexpr const char* name = "Floor";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = round_down(in[0]); }
};

/// Ties go upward. Adding a half first would round, and so take the float below 0.5 to 1.
struct Round : OnFloats<1> {
  static constexpr const char* name = "Round";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const float below = round_down(in[0]);
    out[0] = in[0] - below >= 0.5F ? below + 1.0F : below;
  }
};

struct SquareRoot : OnFloats<1, Effort::arithmetic> {
  static constexpr const char* name = "SquareRoot";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = square_root(in[0]); }
};

/// `Magnitude`, but infinite even beside a NaN.
struct Hypotenuse : OnFloats<2, Effort::arithmetic> {
  static constexpr const char* name = "Hypotenuse";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    float length = 0;
    Magnitude{}(in, &length);
    out[0] = absolute(in[0]) == infinity() ? infinity() : (absolute(in[1]) == infinity() ? infinity() : length);
  }
};

/// The remainder with the divisor's sign, as in Python.
struct Modulo : OnFloats<2, Effort::arithmetic> {
  static constexpr const char* name = "Modulo";
  static constexpr float largest_quotient = 0x1p22F;

  /// The same without a loop, which compilers can vectorise. It is right where it `serves`.
  struct Quick {
    static constexpr int inputs = 2, outputs = 1;
    static PIXLANE_FUNCTION bool serves(float a, float b) { return !(absolute(a) > absolute(b) * largest_quotient); }
    PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
      out[0] = signed_like(in, remainder(absolute(in[0]), absolute(in[1])));
    }
  };

  // A larger quotient is taken off by long division, in digits of that size.
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    float rest = absolute(in[0]);
    float step = absolute(in[1]);
    if (!Quick::serves(rest, step) && step > 0 && rest < infinity()) {
      while (!Quick::serves(rest, step)) step *= largest_quotient;
      // NOLINTNEXTLINE(bugprone-float-loop-counter): the factor is a power of two.
      for (; step > absolute(in[1]); step *= 1 / largest_quotient) rest = remainder(rest, step);
    }
    out[0] = signed_like(in, remainder(rest, step));
  }

 private:
  // Exact. The rounded quotient can be one too large, and never too small.
  static PIXLANE_FUNCTION float remainder(float a, float b) {
    const float rest = multiply_add(-round_down(a / b), b, a);
    return a < b ? a : (rest < 0 ? rest + b : rest);
  }

  static PIXLANE_FUNCTION float signed_like(const float* in, float rest) {
    const bool signs_differ = ((bits_of(in[0]) ^ bits_of(in[1])) & sign_bit) != 0;
    return with_sign_of(signs_differ ? (rest == 0 ? rest : absolute(in[1]) - rest) : rest, in[1]);
  }
};

}  // namespace pixlane::ops
