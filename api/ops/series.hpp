// The functions that take a series: a formula's, and `gamma`. They use only operations that IEEE 754 defines exactly,
// so every processor agrees, and none of them branches.
#pragma once

#include "api/ops/functions.hpp"

namespace pixlane::ops {

/// The polynomial with these coefficients, the lowest first.
template <class... Higher>
PIXLANE_FUNCTION float polynomial(float x, float lowest, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return lowest;
  } else {
    return multiply_add(polynomial(x, higher...), x, lowest);
  }
}

/// The whole number nearest to a float below 2^22. Unlike a conversion, this is defined for a NaN.
struct Nearest {
  static constexpr float shift = 0x1.8p23F;

  PIXLANE_FUNCTION explicit Nearest(float number)
      : value(number + shift - shift), bits(bits_of(number + shift) - bits_of(shift)) {}

  /// It takes two factors, since the power may be beyond a float when the product is not.
  [[nodiscard]] PIXLANE_FUNCTION float times_power_of_two(float factor) const {
    const auto half = static_cast<u32>(static_cast<int>(bits) >> 1);
    return factor * float_from((half + 127) << 23) * float_from((bits - half + 127) << 23);
  }

  float value;
  u32 bits;
};

/// A positive float as mantissa * 2^octave, with the mantissa between sqrt(1/2) and sqrt(2).
struct Octave {
  PIXLANE_FUNCTION explicit Octave(float number) {
    const bool denormal = number < 0x1p-126F;
    const u32 bits = bits_of(denormal ? number * 0x1p24F : number);
    const int octaves = static_cast<int>(bits - 0x3F3504F3U) >> 23;
    mantissa = float_from(bits - (static_cast<u32>(octaves) << 23));
    octave = static_cast<float>(octaves) - (denormal ? 24.0F : 0.0F);
  }

  float mantissa = 0, octave = 0;
};

/// Passes a NaN on.
PIXLANE_FUNCTION float within(float value, float bound) { return smaller(larger(value, -bound), bound); }

// ln 2 is the sum of these.
inline constexpr float ln2_high = 0x1.62E430p-1F, ln2_low = -0x1.05C610p-29F;

/// For magnitudes up to about ln 2 / 2.
PIXLANE_FUNCTION float small_exponential(float x) {
  return polynomial(x, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
}

struct Exponential : OnFloats<1, Effort::curve> {
  static constexpr const char* name = "Exponential";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const float x = within(in[0], 110.0F);
    const Nearest octaves(x * (1 / ln2_high));
    const float rest = multiply_add(octaves.value, -ln2_low, multiply_add(octaves.value, -ln2_high, x));
    out[0] = octaves.times_power_of_two(small_exponential(rest));
  }
};

/// With s = (m - 1) / (m + 1), ln m is 2 artanh s: 2 s and this.
PIXLANE_FUNCTION float logarithm_tail(float s) {
  return s * (s * s) * polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11);
}

struct Logarithm : OnFloats<1, Effort::curve> {
  static constexpr const char* name = "Logarithm";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const float x = in[0];
    const Octave parts(x);
    const float above_one = parts.mantissa - 1.0F;
    const float s = above_one / (parts.mantissa + 1.0F);
    // 2 s is (m - 1) - (m - 1) s, whose larger term is exact.
    const float small = multiply_add(-above_one, s, multiply_add(parts.octave, ln2_low, logarithm_tail(s)));
    const float result = multiply_add(parts.octave, ln2_high, above_one + small);
    out[0] = x > 0 ? (x < infinity() ? result : x) : (x == 0 ? -infinity() : not_a_number());
  }
};

/// For `gamma`: v to the power of a positive exponent, as 2^(exponent * log2 v), and 0 for a negative v.
struct Power {
  static constexpr const char* name = "Power";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::curve, meter.samples()); }
  float exponent;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    const auto v = static_cast<float>(in[0]);
    const Octave parts(v);
    // log2(m) = 2 / ln 2 * artanh(s), with s = (m - 1) / (m + 1).
    const float s = (parts.mantissa - 1.0F) / (parts.mantissa + 1.0F);
    const float fraction = polynomial(s * s, 2.885390082F, 0.961796694F, 0.577078016F, 0.412198583F, 0.320598898F) * s;
    // The whole part of the power comes off before the rest is rounded, which keeps large results accurate.
    const float rough = multiply_add(exponent, parts.octave, exponent * fraction);
    const float above = rough > -200.0F ? rough : -200.0F;
    const float whole = round_down((above < 200.0F ? above : 200.0F) + 0.5F);
    const float rest = multiply_add(exponent, fraction, multiply_add(exponent, parts.octave, -whole));
    // The Taylor series of 2 to that power.
    const float power = polynomial(within(rest, 1.0F), 1.0F, 6.931471806e-1F, 2.402265070e-1F, 5.550410866e-2F,
                                   9.618129108e-3F, 1.333355815e-3F, 1.540353039e-4F, 1.525273380e-5F);
    const float unless_special = v <= 0x1.FFFFFEp127F ? Nearest(whole).times_power_of_two(power) : v;
    out[0] = round_to<T>(v <= 0.0F ? 0.0F : unless_special);
  }
};

/// C's `pow`. The exponent multiplies any error in the logarithm, so that is carried in two floats.
struct RaisedTo : OnFloats<2, Effort::curve> {
  static constexpr const char* name = "RaisedTo";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const float x = in[0];
    const float y = in[1];
    const float base = absolute(x);
    // Conditions are masks here, since GCC turns so many related comparisons into branches, and then does not
    // vectorise.
    const u32 is_extreme = mask(base == 0) | mask(base == infinity());
    const u32 is_whole = mask(round_down(y) == y);
    const u32 is_odd = is_whole & mask(round_down(0.5F * y) * 2 != y);
    const u32 is_undefined = mask(is_nan(x)) | mask(is_nan(y)) | (mask(x < 0) & ~is_whole & ~is_extreme);
    const u32 extreme = infinity_bits & ~(mask(base > 1) ^ mask(y > 0));
    const u32 size = pick(mask(base == 1), bits_of(1.0F), pick(is_extreme, extreme, bits_of(of_magnitude(base, y))));
    const u32 result = pick(is_undefined, bits_of(not_a_number()), size | (is_odd & bits_of(x) & sign_bit));
    out[0] = float_from(pick(mask(y == 0) | mask(x == 1), bits_of(1.0F), result));
  }

 private:
  static PIXLANE_FUNCTION u32 mask(bool condition) { return -static_cast<u32>(condition); }
  static PIXLANE_FUNCTION u32 pick(u32 where, u32 a, u32 b) { return (where & a) | (~where & b); }

  static PIXLANE_FUNCTION float of_magnitude(float base, float y) {
    const Octave parts(base);
    const float above_one = parts.mantissa - 1.0F;
    const float sum = parts.mantissa + 1.0F;
    const float inverse = 1.0F / sum;
    const float s = above_one * inverse;
    const float s_low = multiply_add(-s, parts.mantissa - (sum - 1.0F), multiply_add(-s, sum, above_one)) * inverse;

    const float octaves = parts.octave * ln2_high;
    const float rough = octaves + 2 * s;
    const float octaves_low = multiply_add(parts.octave, ln2_low, multiply_add(parts.octave, ln2_high, -octaves));
    const float rough_low = (octaves - rough + 2 * s) + (multiply_add(2 * s_low, s * s, 2 * s_low) + octaves_low);
    const float small = rough_low + logarithm_tail(s);
    const float logarithm = rough + small;
    const float logarithm_low = rough - logarithm + small;

    const float product = y * logarithm;
    const float bounded = within(product, 110.0F);
    const float product_low = multiply_add(y, logarithm_low, multiply_add(y, logarithm, -product));
    const Nearest power(bounded * (1 / ln2_high));
    const float rest = multiply_add(power.value, -ln2_high, bounded) +
                       multiply_add(power.value, -ln2_low, bounded == product ? product_low : 0.0F);
    return power.times_power_of_two(small_exponential(rest));
  }
};

// pi / 2 is the sum of these.
inline constexpr float right_angle = 0x1.921FB6p0F, right_angle_middle = -0x1.777A5Cp-25F,
                       right_angle_low = -0x1.EE59DAp-50F;

/// The sine of `x` and so many right angles. From some millions on, it is only sure to lie between -1 and 1.
PIXLANE_FUNCTION float turned_sine(float x, u32 right_angles) {
  const Nearest quarters(x * (1 / right_angle));
  float rest = multiply_add(quarters.value, -right_angle, x);
  rest = multiply_add(quarters.value, -right_angle_middle, rest);
  rest = within(multiply_add(quarters.value, -right_angle_low, rest), 1.2F);
  const float square = rest * rest;
  const float sine =
      multiply_add(rest * square, polynomial(square, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880), rest);
  const float cosine = polynomial(square, 1.0F, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800);
  const u32 quarter = quarters.bits + right_angles;
  return float_from(bits_of((quarter & 1) != 0 ? cosine : sine) ^ (quarter & 2) << 30);
}

struct Sine : OnFloats<1, Effort::curve> {
  static constexpr const char* name = "Sine";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const float sine = turned_sine(in[0], 0);
    out[0] = in[0] == 0 ? in[0] : sine;
  }
};

struct Cosine : OnFloats<1, Effort::curve> {
  static constexpr const char* name = "Cosine";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const { out[0] = turned_sine(in[0], 1); }
};

/// C's `atan2`, of y and then x.
struct Angle : OnFloats<2, Effort::curve> {
  static constexpr const char* name = "Angle";
  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const float rise = absolute(in[0]);
    const float run = absolute(in[1]);
    const float less = smaller(rise, run);
    const float more = larger(rise, run);
    // Beyond a sixteenth of a turn, the series starts from an eighth. The scale keeps a sum of the two in range.
    const float scale = more > 1 ? 0.25F : 0x1p30F;
    const float low = less * scale;
    const float high = more * scale;
    const bool is_steep = low > 0.41421356F * high;
    const float ratio = (is_steep ? low - high : less) / (is_steep ? low + high : more);
    const float square = ratio * ratio;
    const float series = polynomial(square, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9, -1.0F / 11, 1.0F / 13, -1.0F / 15,
                                    1.0F / 17, -1.0F / 19);
    const float small = multiply_add(ratio * square, series, ratio);
    float angle = is_steep ? small + right_angle_middle / 2 + right_angle / 2 : small;
    angle = less == more ? (more == 0 ? 0.0F : right_angle / 2) : angle;
    angle = rise > run ? right_angle - (angle - right_angle_middle) : angle;
    angle = (bits_of(in[1]) & sign_bit) != 0 ? 2 * right_angle - (angle - 2 * right_angle_middle) : angle;
    out[0] = is_nan(rise + run) ? not_a_number() : with_sign_of(angle, in[0]);
  }
};

}  // namespace pixlane::ops
