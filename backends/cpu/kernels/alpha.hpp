// Weighting one RGBA pixel by its alpha, and back, with the very operations that a stage lowers that to.
#pragma once

#include "api/ops/binary.hpp"
#include "api/ops/tone.hpp"
#include "pixlane/format.hpp"

namespace pixlane::cpu {

constexpr int rgba_colours = 3;

/// What takes alpha to an opacity between 0 and 1.
inline float alpha_scale(SampleType type) { return static_cast<float>(1 / full_scale(type)); }

inline void weigh_pixel(float* pixel, float scale) {
  for (int c = 0; c < rgba_colours; ++c) {
    const float in[] = {pixel[c], pixel[rgba_colours]};
    ops::Multiply{{}, scale}(in, pixel + c);
  }
}

/// It leaves the rounding to the caller.
inline void unweigh_pixel(float* pixel, float scale) {
  float opacity = 0;
  ops::Affine{scale, 0}(pixel + rgba_colours, &opacity);
  for (int c = 0; c < rgba_colours; ++c) {
    const float in[] = {pixel[c], opacity};
    ops::Divide{{}, 1, 1}(in, pixel + c);
  }
}

}  // namespace pixlane::cpu
