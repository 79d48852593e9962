// The gather that averages the neighbours of a like colour.
#pragma once

#include "api/ops/gather.hpp"
#include "api/ops/window.hpp"

namespace pixlane::ops {

/// Adds the taps row after row, as differences from the centre, so that a flat image stays exactly flat.
struct Bilateral {
  static constexpr const char* name = "Bilateral";
  /// Weights stop falling at this power of two, which keeps denormals out of the sums.
  static constexpr float least_exponent = -60;

  int radius_x, radius_y;
  float space;  ///< A weight is 2^(space * (dx^2 + dy^2) - (color * d)^2).
  float color;
  bool precise;  ///< Whether weights need more accuracy than a result of 8 bits shows.

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return true; }
  PIXLANE_FUNCTION void price(Meter& meter) const {
    meter.add(Effort::bilateral_tap, meter.samples() * (2.0 * radius_x + 1) * (2.0 * radius_y + 1));
  }

  [[nodiscard]] PIXLANE_FUNCTION Area footprint(const Area& rect) const { return grown(rect, radius_x, radius_y); }

  [[nodiscard]] PIXLANE_FUNCTION int reach(int dy) const { return half_width(Shape::disk, radius_x, radius_y, dy); }
  [[nodiscard]] PIXLANE_FUNCTION float nearness(int dx, int dy) const {
    return space * static_cast<float>(dx * dx + dy * dy);
  }

  template <int Channels>
  static PIXLANE_FUNCTION float distance(const float (&differences)[Channels]) {
    float sum = absolute(differences[0]);
    for (int c = 1; c < Channels; ++c) sum += absolute(differences[c]);
    return sum;
  }

  /// For a tap whose channels differ from the centre's by `apart` in all.
  template <bool Precise>
  [[nodiscard]] PIXLANE_FUNCTION float weight(float near, float apart) const {
    const float scaled = apart * color;
    const float wanted = multiply_add(-scaled, scaled, near);
    // Negative floats and NaN order as their bits do, and integer minima vectorise well.
    const float exponent = float_from(smaller(bits_of(wanted) | sign_bit, bits_of(least_exponent)));
    // The addition leaves the nearest whole number in the low bits. The rest goes into the Taylor series of 2^r.
    const float whole = exponent + 0x1.8p23F;
    const float r = exponent - (whole - 0x1.8p23F);
    float power = 5.550410866e-2F;
    if constexpr (Precise) power = multiply_add(multiply_add(1.333355815e-3F, r, 9.618129108e-3F), r, power);
    power = multiply_add(multiply_add(multiply_add(power, r, 2.402265070e-1F), r, 6.931471806e-1F), r, 1.0F);
    return float_from(bits_of(power) + (bits_of(whole) << 23));
  }

  static PIXLANE_FUNCTION float result(float centre, float sum, float total) { return centre + sum / total; }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& source, int x, int y, const Aligned* /*aligned*/, T* out) const {
    constexpr int channels = Source::channels;
    const auto centre = source(x, y);
    float sums[channels] = {};
    float total = 0;
    for (int dy = -radius_y; dy <= radius_y; ++dy) {
      const int last = reach(dy);
      for (int dx = -last; dx <= last; ++dx) {
        const auto tap = source(x + dx, y + dy);
        float differences[channels];
        for (int c = 0; c < channels; ++c) differences[c] = static_cast<float>(tap.samples[c] - centre.samples[c]);
        const float near = nearness(dx, dy);
        const float share =
            precise ? weight<true>(near, distance(differences)) : weight<false>(near, distance(differences));
        total += share;
        for (int c = 0; c < channels; ++c) sums[c] = multiply_add(share, differences[c], sums[c]);
      }
    }
    for (int c = 0; c < channels; ++c) out[c] = round_to<T>(result(centre.samples[c], sums[c], total));
  }
};

}  // namespace pixlane::ops
