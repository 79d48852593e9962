// Point operations on two samples. tone.hpp says what a point operation is.
//
// For integer samples each one equals its float form followed by `round_to`.
#pragma once

#include "api/ops/operation.hpp"

namespace pixlane::ops {

struct Binary {
  static constexpr int inputs = 2, outputs = 1;
};

struct Add : Binary {
  static constexpr const char* name = "Add";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    if constexpr (is_float<T>) {
      out[0] = in[0] + in[1];
    } else if constexpr (lowest<T> == 0) {
      // Staying inside the sample's type lets a compiler keep a whole vector of samples in one register.
      out[0] = static_cast<T>(smaller(in[0], static_cast<T>(highest<T> - in[1])) + in[1]);
    } else {
      out[0] = saturate<T>(in[0] + in[1]);
    }
  }
};

struct Subtract : Binary {
  static constexpr const char* name = "Subtract";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    if constexpr (is_float<T>) {
      out[0] = in[0] - in[1];
    } else if constexpr (lowest<T> == 0) {
      out[0] = static_cast<T>(larger(in[0], in[1]) - in[1]);
    } else {
      out[0] = saturate<T>(in[0] - in[1]);
    }
  }
};

struct AbsoluteDifference : Binary {
  static constexpr const char* name = "AbsoluteDifference";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    if constexpr (is_float<T>) {
      out[0] = absolute(in[0] - in[1]);
    } else {
      const auto distance = static_cast<u16>(larger(in[0], in[1]) - smaller(in[0], in[1]));
      out[0] = static_cast<T>(lowest<T> == 0 ? distance : smaller<u16>(distance, highest<T>));
    }
  }
};

/// NaN if either sample is; of two equal samples, the first.
struct Minimum : Binary {
  static constexpr const char* name = "Minimum";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = smaller(in[0], in[1]);
    if constexpr (is_float<T>) out[0] = is_nan(in[1]) ? in[1] : out[0];
  }
};

struct Maximum : Binary {
  static constexpr const char* name = "Maximum";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = larger(in[0], in[1]);
    if constexpr (is_float<T>) out[0] = is_nan(in[1]) ? in[1] : out[0];
  }
};

/// Full scale where the first sample exceeds the second, else 0.
struct Greater : Binary {
  static constexpr const char* name = "Greater";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = in[0] > in[1] ? static_cast<T>(full<T>) : T{0};
  }
};

struct Multiply : Binary {
  static constexpr const char* name = "Multiply";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float scale;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = round_to<T>(static_cast<float>(in[0]) * (static_cast<float>(in[1]) * scale));
  }
};

struct Divide : Binary {
  static constexpr const char* name = "Divide";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, 2 * meter.samples()); }
  float scale;
  int whole_result;  ///< Set where the stage's result is an integer; dividing by 0 then gives 0.

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    const auto divisor = static_cast<float>(in[1]);
    const float dividend = static_cast<float>(in[0]) * scale;
    const float quotient = is_float<T> ? dividend / divisor : divide_to_round(dividend, divisor);
    const float by_zero = whole_result != 0 ? 0.0F : quotient;
    out[0] = round_to<T>(divisor == 0.0F ? by_zero : quotient);
  }
};

struct WeightedSum : Binary {
  static constexpr const char* name = "WeightedSum";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float first, second;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = round_to<T>(multiply_add(second, static_cast<float>(in[1]), first * static_cast<float>(in[0])));
  }
};

/// v + amount * (v - blur), from v and its blur.
struct Sharpen : Binary {
  static constexpr const char* name = "Sharpen";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float amount;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    const auto v = static_cast<float>(in[0]);
    out[0] = round_to<T>(multiply_add(amount, v - static_cast<float>(in[1]), v));
  }
};

/// The Euclidean length of (x, y).
struct Magnitude : Binary {
  static constexpr const char* name = "Magnitude";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, 2 * meter.samples()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    float x = in[0];
    float y = in[1];
    float undo = 1.0F;
    if constexpr (is_float<T>) {
      // Scaling by a power of two keeps the squares of very large and very small floats in range.
      const float longer = larger(absolute(x), absolute(y));
      const float scale = longer > 0x1p60F ? 0x1p-70F : (longer < 0x1p-60F ? 0x1p90F : 1.0F);
      undo = longer > 0x1p60F ? 0x1p70F : (longer < 0x1p-60F ? 0x1p-90F : 1.0F);
      x *= scale;
      y *= scale;
    }
    out[0] = round_to<T>(square_root(multiply_add(x, x, y * y)) * undo);
  }
};

/// A colour sample over a background, from the sample and its alpha.
struct Composite : Binary {
  static constexpr const char* name = "Composite";
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::arithmetic, meter.samples()); }
  float background;

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    const float cover = static_cast<float>(in[1]) * (1.0F / full<T>);
    out[0] = round_to<T>(multiply_add(cover, static_cast<float>(in[0]), (1.0F - cover) * background));
  }
};

}  // namespace pixlane::ops
