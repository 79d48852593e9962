// The gather that interpolates at positions which a matrix or a map gives.
#pragma once

#include "api/ops/gather.hpp"

namespace pixlane::ops {

/// A position between samples, where sample i is at i exactly.
struct Place {
  static constexpr int bits = 19;
  int index;
  u32 fraction;

  /// Rounds a position within `farthest` of 0. After the addition, a double's last bit is worth 2^-19, and
  /// the 32 above the fraction hold the index as an int does.
  static PIXLANE_FUNCTION Place of(double position) {
    const u64 fixed = bits_of_double(position + 0x1.8p33);
    return {static_cast<int>(fixed >> bits), static_cast<u32>(fixed) & ((1U << bits) - 1)};
  }

  [[nodiscard]] PIXLANE_FUNCTION int nearest() const { return index + static_cast<int>(fraction >> (bits - 1)); }
};

struct Warp {
  static constexpr const char* name = "Warp";

  enum class Positions : u8 { affine, perspective, map };
  /// `bytes` is `linear` for u8 samples, in integers.
  enum class Filter : u8 { nearest, bytes, linear, cubic };
  /// Two fractions of this many bits, times a byte, just fit a word.
  static constexpr int byte_bits = 12;
  static constexpr int texture_bits = 8;

  double matrix[3][3];  ///< From a result's x and y to a `Place` in the source.
  Positions positions;  ///< With `map`, two aligned planes hold positions in which pixel centres are at 0.5.
  Filter filter;
  bool hardware;  ///< Whether fractions have only the bits of a texture unit's.

  struct Position {
    double x, y;

    [[nodiscard]] PIXLANE_FUNCTION bool is_finite() const {
      return (x - x) + (y - y) == 0;  // NOLINT(misc-redundant-expression)
    }
    /// Brought within reach of `Place`, with room for the taps round it.
    [[nodiscard]] PIXLANE_FUNCTION Position near() const {
      constexpr double limit = farthest - 4;
      return {smaller(larger(x, -limit), limit), smaller(larger(y, -limit), limit)};
    }
  };

  [[nodiscard]] PIXLANE_FUNCTION double row(int index, double x, double y) const {
    return multiply_add_doubles(matrix[index][0], x, multiply_add_doubles(matrix[index][1], y, matrix[index][2]));
  }

  [[nodiscard]] PIXLANE_FUNCTION Position project(double x, double y) const {
    if (positions == Positions::affine) return {row(0, x, y), row(1, x, y)};
    const double inverse = 1 / row(2, x, y);
    return {row(0, x, y) * inverse, row(1, x, y) * inverse};
  }

  template <class Aligned>
  [[nodiscard]] PIXLANE_FUNCTION Position position(int x, int y, const Aligned* map) const {
    if (positions != Positions::map) return project(x, y);
    return {static_cast<double>(map[0]) - 0.5, static_cast<double>(map[1]) - 0.5};
  }

  /// The taps of the places whose indices lie in `indices`.
  [[nodiscard]] PIXLANE_FUNCTION Area taps(const Area& indices) const {
    const int more = filter == Filter::cubic ? 1 : 0;
    return {indices.left - more, indices.top - more, indices.right + 1 + more, indices.bottom + 1 + more};
  }

  [[nodiscard]] constexpr Reads reads() const {
    return positions == Positions::map ? Reads::anywhere : Reads::footprint;
  }
  static constexpr bool mixes_planes() { return false; }
  PIXLANE_FUNCTION void price(Meter& meter) const {
    meter.add(Effort::warped, meter.samples() * (filter == Filter::nearest ? 1 : filter == Filter::cubic ? 6 : 2));
  }

  /// Straight lines stay straight, so the corners bound the rest, unless the horizon comes between them.
  [[nodiscard]] PIXLANE_FUNCTION Area footprint(const Area& rect) const {
    if (positions == Positions::map) return everywhere;
    Area indices{farthest, farthest, -farthest, -farthest};
    for (int corner = 0; corner < 4; ++corner) {
      const double x = corner % 2 == 0 ? rect.left : rect.right - 1;
      const double y = corner / 2 == 0 ? rect.top : rect.bottom - 1;
      const Position found = project(x, y);
      const Position near = found.near();
      if (near.x != found.x || near.y != found.y || !is_steady(rect, x, y)) return everywhere;
      const int column = Place::of(found.x).index;
      const int line = Place::of(found.y).index;
      indices = {smaller(indices.left, column), smaller(indices.top, line), larger(indices.right, column + 1),
                 larger(indices.bottom, line + 1)};
    }
    const int slack = positions == Positions::perspective ? 1 : 0;  // For the rounding of the division.
    return taps(grown(indices, slack, slack));
  }

  /// The fraction as the filter weighs it, from 0 to 2^19 inclusive.
  [[nodiscard]] PIXLANE_FUNCTION u32 weight(u32 fraction) const {
    const int dropped = Place::bits - (hardware ? texture_bits : (filter == Filter::bytes ? byte_bits : Place::bits));
    return (fraction + (1U << dropped >> 1)) >> dropped << dropped;
  }

  /// A weight of 0 leaves `a` as it is, whatever `b` holds.
  static PIXLANE_FUNCTION float mix(float a, float b, float t) { return t == 0 ? a : multiply_add(t, b - a, a); }

  /// Keys' cubic with a = -0.5, between `b` and `c`.
  static PIXLANE_FUNCTION float bend(float a, float b, float c, float d, float t) {
    const float rest = 1.0F - t;
    const float outer = -0.5F * t * rest;
    const float inner = t * multiply_add(t, multiply_add(t, -1.5F, 2.0F), 0.5F);
    const float sum = multiply_add(outer * rest, a - b, multiply_add(outer * t, d - b, inner * (c - b)));
    return t == 0 ? b : b + sum;
  }

  /// Bilinear on bytes, with the weights that `weight` gives.
  static PIXLANE_FUNCTION u32 mix_bytes(u32 a, u32 b, u32 c, u32 d, u32 across, u32 down) {
    constexpr u32 one = 1 << byte_bits;
    const u32 right = across >> (Place::bits - byte_bits);
    const u32 below = down >> (Place::bits - byte_bits);
#ifdef __CUDA_ARCH__
    // The same sum, in the form whose four weights the channels share.
    const u32 left = one - right;
    const u32 above = one - below;
    const u32 sum = a * (left * above) + b * (right * above) + c * (left * below) + d * (right * below);
#else
    const u32 top = a * one + (b - a) * right;
    const u32 sum = top * one + (c * one + (d - c) * right - top) * below;
#endif
    return (sum + one * one / 2) >> 2 * byte_bits;
  }

  static PIXLANE_FUNCTION float share(u32 weight) {
    return static_cast<float>(static_cast<int>(weight)) * (1.0F / (1 << Place::bits));
  }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& source, int x, int y, const Aligned* map, T* out) const {
    const Position found = position(x, y, map);
    if (!Source::staged && !found.is_finite()) {
      for (int c = 0; c < Source::channels; ++c) out[c] = source.fill().samples[c];
      return;
    }
    const Position near = Source::staged ? found : found.near();
    interpolate(source, Place::of(near.x), Place::of(near.y), out);
  }

  template <class Source, class T>
  PIXLANE_FUNCTION void interpolate(const Source& source, Place x, Place y, T* out) const {
    constexpr int channels = Source::channels;
    const auto at = [&](int dx, int dy) { return source(x.index + dx, y.index + dy); };
    const u32 across = weight(x.fraction);
    const u32 down = weight(y.fraction);
    const float tx = share(across);
    const float ty = share(down);
    if (filter == Filter::nearest) {
      const auto pixel = source(x.nearest(), y.nearest());
      for (int c = 0; c < channels; ++c) out[c] = pixel.samples[c];
    } else if (filter == Filter::cubic) {
      float lines[4][channels];
      for (int dy = -1; dy <= 2; ++dy) {
        const decltype(at(0, 0)) p[] = {at(-1, dy), at(0, dy), at(1, dy), at(2, dy)};
        for (int c = 0; c < channels; ++c)
          lines[dy + 1][c] = bend(p[0].samples[c], p[1].samples[c], p[2].samples[c], p[3].samples[c], tx);
      }
      for (int c = 0; c < channels; ++c)
        out[c] = round_to<T>(bend(lines[0][c], lines[1][c], lines[2][c], lines[3][c], ty));
    } else {
      const decltype(at(0, 0)) p[] = {at(0, 0), at(1, 0), at(0, 1), at(1, 1)};

      for (int c = 0; c < channels; ++c) {
        const auto word = [&](int i) { return static_cast<u32>(p[i].samples[c]); };
        out[c] = filter == Filter::bytes ? static_cast<T>(mix_bytes(word(0), word(1), word(2), word(3), across, down))
                                         : round_to<T>(mix(mix(p[0].samples[c], p[1].samples[c], tx),
                                                           mix(p[2].samples[c], p[3].samples[c], tx), ty));
      }
    }
  }

 private:
  // Whether a corner of `rect` is on the same side of the horizon as the first, and so far from it that rounding moves
  // no position within `farthest` by half a pixel.
  [[nodiscard]] PIXLANE_FUNCTION bool is_steady(const Area& rect, double x, double y) const {
    if (positions == Positions::affine) return true;
    const auto terms = [&](int i) {
      const auto size = [](double value) { return larger(value, -value); };
      return size(matrix[i][0]) * rect.right + size(matrix[i][1]) * rect.bottom + size(matrix[i][2]);
    };
    const double depth = row(2, rect.left, rect.top) < 0 ? -row(2, x, y) : row(2, x, y);
    return depth > 0x1p-49 * (terms(0) + terms(1) + farthest * terms(2));
  }
};

}  // namespace pixlane::ops
