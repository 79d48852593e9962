// The gather that looks samples up in tables which the pipeline itself has computed.
#pragma once

#include "api/ops/gather.hpp"

namespace pixlane::ops {

/// The source has a row of `levels` entries for each tile of a grid, and the aligned plane is the image. Between the
/// centres of tiles, their entries are mixed bilinearly.
struct TableLookup {
  static constexpr const char* name = "TableLookup";

  struct Axis {
    int tiles = 1;
    float tiles_a_pixel = 0;
  };
  /// The two tiles round a pixel, and the second's weight.
  struct Between {
    int first, second;
    float weight;
  };

  int levels;
  Axis across{}, down{};
  bool tiled = false;

  static PIXLANE_FUNCTION Between between(const Axis& axis, int index) {
    const float place = static_cast<float>(index) * axis.tiles_a_pixel - 0.5F;
    const float before = round_down(place);
    const int tile = static_cast<int>(before);
    return {smaller(larger(tile, 0), axis.tiles - 1), smaller(tile + 1, axis.tiles - 1), place - before};
  }

  static PIXLANE_FUNCTION float mix(float a, float b, float c, float d, float right, float below) {
    const float top = multiply_add(right, b - a, a);
    return multiply_add(below, multiply_add(right, d - c, c) - top, top);
  }

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  PIXLANE_FUNCTION void price(Meter& meter) const {
    // Between tiles, it mixes four tables.
    meter.add(Effort::looked_up, meter.samples() * (across.tiles * down.tiles > 1 ? 6 : 1));
  }

  [[nodiscard]] PIXLANE_FUNCTION Area footprint(const Area& rect) const {
    return {0, between(down, rect.top).first * across.tiles + between(across, rect.left).first, levels,
            between(down, rect.bottom - 1).second * across.tiles + between(across, rect.right - 1).second + 1};
  }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& source, int x, int y, const Aligned* image, T* out) const {
    const auto entry = [&](int column, int row) {
      return source(static_cast<int>(image[0]), row * across.tiles + column).samples[0];
    };
    if (!tiled) {
      out[0] = entry(0, 0);
      return;
    }
    const Between h = between(across, x);
    const Between v = between(down, y);
    out[0] = round_to<T>(mix(entry(h.first, v.first), entry(h.second, v.first), entry(h.first, v.second),
                             entry(h.second, v.second), h.weight, v.weight));
  }
};

}  // namespace pixlane::ops
