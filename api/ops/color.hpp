// Point operations that mix three colour channels. tone.hpp says what a point operation is.
#pragma once

#include "api/ops/operation.hpp"

namespace pixlane::ops {

/// BT.601 luma from red, green and blue.
struct Luma {
  static constexpr const char* name = "Luma";
  static constexpr int inputs = 3, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::luma, meter.pixels()); }
  // The integer weights sum to 1 << shift, so full-scale 16-bit samples just fit a signed 32-bit sum.
  static constexpr int red = 9798, green = 19235, blue = 3735, shift = 15, half = 1 << (shift - 1);

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    if constexpr (is_float<T>) {
      out[0] = multiply_add(0.114F, in[2], multiply_add(0.587F, in[1], 0.299F * in[0]));
    } else {
      out[0] = static_cast<T>((red * in[0] + green * in[1] + blue * in[2] + half) >> shift);
    }
  }
};

/// Each output is three weighted inputs plus an offset.
struct ColorMatrix {
  static constexpr const char* name = "ColorMatrix";
  static constexpr int inputs = 3, outputs = 3;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::matrix, meter.pixels()); }
  float rows[3][4];

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = mix(rows[0], in);
    out[1] = mix(rows[1], in);
    out[2] = mix(rows[2], in);
  }

  template <class T>
  static PIXLANE_FUNCTION T mix(const float (&row)[4], const T* in) {
    const float first = multiply_add(row[0], static_cast<float>(in[0]), row[3]);
    const float second = multiply_add(row[1], static_cast<float>(in[1]), first);
    return round_to<T>(multiply_add(row[2], static_cast<float>(in[2]), second));
  }
};

/// A colour as the hexagon of hues sees it. Its hue is `sector + lean / chroma` sixths of a turn, from -1 to 5.
struct Hexagon {
  PIXLANE_FUNCTION Hexagon(float r, float g, float b)
      : value(larger(larger(r, g), b)),
        chroma(value - smaller(smaller(r, g), b)),
        lean(value == r ? g - b : (value == g ? b - r : r - g)),
        sector(value == r ? 0.0F : (value == g ? 2.0F : 4.0F)) {}

  float value, chroma, lean, sector;
};

/// Hue, saturation and value, each from 0 to full scale. A whole turn of hue is full scale; gray has hue 0.
struct RgbToHsv {
  static constexpr const char* name = "RgbToHsv";
  static constexpr int inputs = 3, outputs = 3;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::hue, meter.pixels()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    const float r = in[0];
    const float g = in[1];
    const float b = in[2];
    const auto [value, chroma, lean, sector] = Hexagon(r, g, b);
    const float hue = ((value == r ? (g < b ? 6.0F : 0.0F) : sector) + lean / chroma) * (full<T> / 6.0F);
    const float saturation = full<T> * chroma / value;
    const bool known = !is_nan(g) && !is_nan(b) && !is_nan(r);
    out[0] = round_to<T>(known ? (chroma == 0.0F ? 0.0F : hue) : r + g + b);
    out[1] = round_to<T>(known ? (value <= 0.0F ? 0.0F : saturation) : r + g + b);
    out[2] = round_to<T>(known ? value : r + g + b);
  }
};

struct HsvToRgb {
  static constexpr const char* name = "HsvToRgb";
  static constexpr int inputs = 3, outputs = 3;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::hue, meter.pixels()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    const float turns = static_cast<float>(in[0]) * (1.0F / full<T>);
    const float sector = (turns - round_down(turns)) * 6.0F;
    const float value = in[2];
    const float chroma = value * (static_cast<float>(in[1]) * (1.0F / full<T>));
    out[0] = round_to<T>(primary(sector + 5.0F, value, chroma));
    out[1] = round_to<T>(primary(sector + 3.0F, value, chroma));
    out[2] = round_to<T>(primary(sector + 1.0F, value, chroma));
  }

  // Round the hue circle, each primary falls from `value` by `chroma` along the same trapezoid.
  static PIXLANE_FUNCTION float primary(float place, float value, float chroma) {
    const float k = place >= 6.0F ? place - 6.0F : place;
    return multiply_add(-chroma, larger(smaller(smaller(k, 4.0F - k), 1.0F), 0.0F), value);
  }
};

}  // namespace pixlane::ops
