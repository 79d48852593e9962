// The point operations of `stretch` and `adjust`. Each stands for many of a formula's, which the CPU would take in
// turn.
#pragma once

#include "api/ops/color.hpp"
#include "api/ops/functions.hpp"

namespace pixlane::ops {

/// Takes the first sample from between the other two to between 0 and `full`, and clips it. NaN passes.
struct Stretch : OnFloats<3, Effort::arithmetic> {
  static constexpr const char* name = "Stretch";
  float full;

  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    // A GPU divides 0 by a slow path, so what is clipped anyway takes other numbers.
    const float span = in[2] - in[1];
    const bool is_low = in[0] <= in[1];
    const float share = (is_low ? span : in[0] - in[1]) / span;
    out[0] = is_low ? 0.0F : (in[0] >= in[2] ? full : share * full);
  }
};

/// Between 0 and `full`. NaN passes.
PIXLANE_FUNCTION float clipped_to(float value, float full) { return smaller(larger(value, 0.0F), full); }

/// Scales the first sample, and then moves it away from the second. It clips after each.
struct Contrast : OnFloats<2, Effort::arithmetic> {
  static constexpr const char* name = "Contrast";
  float brightness, contrast, full;

  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    out[0] = clipped_to(multiply_add(contrast, clipped_to(brightness * in[0], full), (1 - contrast) * in[1]), full);
  }
};

/// The weights of torchvision's gray.
PIXLANE_FUNCTION float gray_of(float red, float green, float blue) {
  return multiply_add(0.2989F, red, multiply_add(0.587F, green, 0.114F * blue));
}

/// The gray of red, green and blue, each scaled and clipped.
struct BrightenedGray : OnFloats<3, Effort::arithmetic> {
  static constexpr const char* name = "BrightenedGray";
  float brightness, full;

  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    out[0] = gray_of(clipped_to(brightness * in[0], full), clipped_to(brightness * in[1], full),
                     clipped_to(brightness * in[2], full));
  }
};

/// Moves red, green and blue away from their gray, and clips them.
struct Saturation : OnFloats<3> {
  static constexpr const char* name = "Saturation";
  static constexpr int outputs = 3;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::matrix, meter.pixels()); }
  float factor, full;

  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const float gray = (1 - factor) * gray_of(in[0], in[1], in[2]);
    for (int c = 0; c < outputs; ++c) out[c] = clipped_to(multiply_add(factor, in[c], gray), full);
  }
};

/// Turns the hue of red, green and blue. It measures hue in units of the chroma, and so needs no division.
struct HueShift : OnFloats<3> {
  static constexpr const char* name = "HueShift";
  static constexpr int outputs = 3;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::hue, meter.pixels()); }
  float sixths;  ///< Of a turn, from 0 to 6.

  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const auto [value, chroma, lean, sector] = Hexagon(in[0], in[1], in[2]);
    const float turned = multiply_add(sector + sixths, chroma, lean);
    const float turn = 6 * chroma;
    const float hue = turned >= 5 * chroma ? turned - turn : turned;
    // A channel falls short of the value as far as the hue is from its own, beyond the first sixth.
    for (int c = 0; c < outputs; ++c) {
      const float apart = absolute(multiply_add(static_cast<float>(-2 * c), chroma, hue));
      out[c] = value - clipped_to(smaller(apart, turn - apart) - chroma, chroma);
    }
  }
};

}  // namespace pixlane::ops
