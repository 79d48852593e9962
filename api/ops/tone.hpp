// Point operations on one sample.
//
// A point operation is a plain struct of parameters. It has a `name` (its own, for generated code), says how many
// samples it reads and writes and what its `price` is, and maps them with a branch-free call operator in which all have
// one type.
#pragma once

#include "api/ops/operation.hpp"

namespace pixlane::ops {

/// Changes the sample type. This is the one operation whose input and output types differ.
struct Cast {
  static constexpr const char* name = "Cast";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class From, class To>
  PIXLANE_FUNCTION void operator()(const From* in, To* out) const {
    out[0] = round_to<To>(static_cast<float>(in[0]));
  }
};

struct Affine {
  static constexpr const char* name = "Affine";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float gain, offset;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = round_to<T>(multiply_add(gain, static_cast<float>(in[0]), offset));
  }
};

/// Two true divisions, so that the result equals torchvision's `ToTensor` and `Normalize` bit for bit.
struct Normalize {
  static constexpr const char* name = "Normalize";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float full_scale, mean, deviation;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = round_to<T>((static_cast<float>(in[0]) / full_scale - mean) / deviation);
  }
};

/// Looks an integer sample up in a table of samples that has an entry for every value, from the lowest.
struct Lookup {
  static constexpr const char* name = "Lookup";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(meter.reads_bytes() ? Effort::lookup : Effort::wide_lookup, meter.samples());
  }
  const void* table;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    if constexpr (is_float<T>) {
      out[0] = in[0];  // No stage looks floats up.
    } else {
      out[0] = static_cast<const T*>(table)[in[0] - lowest<T>];
    }
  }
};

/// v to the power of a positive exponent, as 2^(exponent * log2 v), and 0 for a negative v.
/// It uses only operations that IEEE 754 defines exactly, so every processor agrees.
struct Power {
  static constexpr const char* name = "Power";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::curve, meter.samples()); }
  float exponent;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    const auto v = static_cast<float>(in[0]);
    // v = mantissa * 2^octave, with the mantissa between sqrt(1/2) and sqrt(2). Denormals are scaled up first.
    const bool tiny = v < 0x1p-126F;
    const u32 bits = bits_of(tiny ? v * 0x1p24F : v);
    const int octaves = static_cast<int>(bits - 0x3F3504F3U) >> 23;
    const float mantissa = float_from(bits - (static_cast<u32>(octaves) << 23));
    const float octave = static_cast<float>(octaves) - (tiny ? 24.0F : 0.0F);
    // log2(m) = 2 / ln 2 * artanh(s), with s = (m - 1) / (m + 1).
    const float s = (mantissa - 1.0F) / (mantissa + 1.0F);
    const float s2 = s * s;
    float series = multiply_add(0.320598898F, s2, 0.412198583F);
    series = multiply_add(series, s2, 0.577078016F);
    series = multiply_add(series, s2, 0.961796694F);
    const float fraction = multiply_add(series, s2, 2.885390082F) * s;
    // The whole part of the power comes off before the rest is rounded, which keeps large results accurate.
    const float rough = multiply_add(exponent, octave, exponent * fraction);
    const float above = rough > -200.0F ? rough : -200.0F;
    const float whole = round_down((above < 200.0F ? above : 200.0F) + 0.5F);
    const float rest = multiply_add(exponent, fraction, multiply_add(exponent, octave, -whole));
    const float r = smaller(larger(rest, -1.0F), 1.0F);
    // The Taylor series of 2^r.
    float power = multiply_add(1.525273380e-5F, r, 1.540353039e-4F);
    power = multiply_add(power, r, 1.333355815e-3F);
    power = multiply_add(power, r, 9.618129108e-3F);
    power = multiply_add(power, r, 5.550410866e-2F);
    power = multiply_add(power, r, 2.402265070e-1F);
    power = multiply_add(power, r, 6.931471806e-1F);
    power = multiply_add(power, r, 1.0F);
    // Two factors, since 2^whole may be beyond a float when the result is not.
    const int first = static_cast<int>(whole) >> 1;
    const int second = static_cast<int>(whole) - first;
    const float result = power * float_from(static_cast<u32>(first + 127) << 23) *  //
                         float_from(static_cast<u32>(second + 127) << 23);
    const float unless_special = v <= 0x1.FFFFFEp127F ? result : v;
    out[0] = round_to<T>(v <= 0.0F ? 0.0F : unless_special);
  }
};

}  // namespace pixlane::ops
