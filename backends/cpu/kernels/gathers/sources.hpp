// Sources for gathers: see api/ops/gather.hpp. Code for every target inlines them, so they are compiled for none.
#pragma once

#include <array>

#include "backends/cpu/executor/ports.hpp"
#include "backends/cpu/kernels/alpha.hpp"
#include "pixlane/samples.hpp"

namespace pixlane::cpu {

/// A gather's source: the rows round one row of a plane.
template <class T>
struct Around {
  static constexpr int channels = 1;
  static constexpr bool staged = true;
  const T* row;
  std::ptrdiff_t pitch;
  int y;

  PIXLANE_FUNCTION ops::Pixel<T, 1> operator()(int column, int line) const {
    return {row[(line - y) * pitch + column]};
  }
};

/// A gather's source: any pixel, wherever it is.
struct Anywhere {
  static constexpr int channels = max_channels;
  static constexpr bool staged = false;
  const Loader& loader;
  const Part& part;

  auto operator()(int x, int y) const { return loader.pixel(part, x, y); }
  [[nodiscard]] const auto& fill() const { return loader.fill(); }
};

/// The same for RGBA, with its colours weighted by alpha.
struct WeightedAnywhere {
  static constexpr int channels = max_channels;
  static constexpr bool staged = false;
  Anywhere source;
  float scale;

  ops::Pixel<float, channels> operator()(int x, int y) const { return weighted(source(x, y)); }
  [[nodiscard]] ops::Pixel<float, channels> fill() const { return weighted(source.fill()); }
  [[nodiscard]] ops::Pixel<float, channels> weighted(ops::Pixel<float, channels> pixel) const {
    weigh_pixel(pixel.samples, scale);
    return pixel;
  }
};

/// Computes row `y` of a part one pixel at a time, for any gather, wherever it reads. `out` takes
/// `planes` planes of `type`.
template <class Rule>
void gather_singly(const Rule& rule, const Anywhere& source, int y, const Loader& aligned, int planes, SampleType type,
                   const PlaneRows& out) {
  const Rect& rect = source.part.rect;
  for (int x = rect.x; x < rect.right(); ++x) {
    const auto beside = aligned.planes() > 0 ? aligned.pixel(source.part, x, y) : ops::Pixel<float, max_channels>{};
    std::array<float, max_channels> pixel{};
    rule(source, x, y, beside.samples, pixel.data());
    with_sample_type(type, [&]<class T>() {
      for (int c = 0; c < planes; ++c) *out.at<T>(c, x, y) = ops::round_to<T>(pixel.at(c));
    });
  }
}

}  // namespace pixlane::cpu
