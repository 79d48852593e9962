// Gathers: operations that compute each pixel from pixels anywhere in a source image. This file has the simplest.
//
// A gather is a plain struct of parameters, with a `name` for generated code and what operation.hpp asks for.
// `footprint` says which source pixels a rectangle of results reads, before any border is applied. Its call operator
// computes one pixel into `out`, from:
//
// - a source: `source(x, y)` is a `Pixel` with the border applied, and `source.fill()` the border's constant.
//   `Source::staged` promises that the footprint is small and all there, so that positions need no checks;
// - the samples that some further, aligned, planes have at the pixel itself.
//
// A source may offer floats in place of integer samples, and zeros for channels that the image lacks. The result, once
// rounded to its type, is the same.
#pragma once

#include "api/ops/border.hpp"
#include "api/ops/operation.hpp"

namespace pixlane::ops {

template <class T, int Channels>
struct Pixel {
  T samples[Channels];
};

/// A footprint that reaches all of any image. No position is taken to be farther out than this.
inline constexpr int farthest = 1 << 30;
inline constexpr Area everywhere{-farthest, -farthest, farthest, farthest};

PIXLANE_FUNCTION Area grown(const Area& area, int x, int y) {
  return {area.left - x, area.top - y, area.right + x, area.bottom + y};
}

/// Copies pixels: pads, flips, transposes, and resizes to the nearest.
struct Move {
  static constexpr const char* name = "Move";

  /// Index i comes from offset + step * i or, when scaled, from floor((2 i + 1) * (step + fraction / 2^64)).
  struct Axis {
    int offset = 0;
    int step = 1;
    u64 fraction = 0;

    [[nodiscard]] PIXLANE_FUNCTION int at(int index, bool scale) const {
      if (!scale) return offset + step * index;
      const u64 odd = 2 * static_cast<u32>(index) + 1;
      return static_cast<int>(odd * step + ((odd * (fraction >> 32) + (odd * static_cast<u32>(fraction) >> 32)) >> 32));
    }
  };

  Axis columns{}, rows{};  ///< Of the source.
  bool scaled = false;
  bool transposed = false;  ///< Whether source columns follow the result's rows, and the other way round.

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  PIXLANE_FUNCTION void price(Meter& meter) const {
    meter.add(Effort::moved, meter.bytes() * (transposed || scaled ? 2 : 1));
  }

  [[nodiscard]] PIXLANE_FUNCTION Area footprint(const Area& rect) const {
    const Area own = transposed ? Area{rect.top, rect.left, rect.bottom, rect.right} : rect;
    const int x0 = columns.at(own.left, scaled);
    const int x1 = columns.at(own.right - 1, scaled);
    const int y0 = rows.at(own.top, scaled);
    const int y1 = rows.at(own.bottom - 1, scaled);
    return {smaller(x0, x1), smaller(y0, y1), larger(x0, x1) + 1, larger(y0, y1) + 1};
  }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& source, int x, int y, const Aligned* /*aligned*/, T* out) const {
    const auto pixel = source(columns.at(transposed ? y : x, scaled), rows.at(transposed ? x : y, scaled));
    for (int c = 0; c < Source::channels; ++c) out[c] = pixel.samples[c];
  }
};

}  // namespace pixlane::ops
