// From the samples of a JPEG's components to its upright pixels, with libjpeg-turbo's roundings. The host compiler and
// nvcc share these steps.
#pragma once

#include <cstddef>

#include "api/jpeg/blocks.hpp"

namespace pixlane::jpeg {

struct Point {
  int x;
  int y;
};

/// How a component's samples lie among the stored pixels.
struct Grid {
  int side = 0;              ///< Of the samples of a block.
  Point shift{};             ///< From a pixel's place to its sample's.
  Point size{};              ///< For the whole image.
  bool is_smoothed = false;  ///< Whether the samples are interpolated, rather than repeated.
};

/// A part of an upright image, and the samples that it is made of.
struct Picture {
  /// Rows are padded to a multiple of this many pixels, which fill whole words.
  static constexpr int run = 4;

  u8* pixels;
  int stride;
  int width;
  int height;
  int channels;
  /// The stored pixel at its top left, and the steps to those on the right and below.
  Point corner;
  Point right;
  Point down;
  Samples samples[most_components];
  Grid chroma;
  bool is_ycbcr;
  const u32* failed;
};

/// Red, green and blue in the three low bytes.
PIXLANE_FUNCTION u32 color_at(const Picture& picture, int x, int y) {
  const Point shift = picture.chroma.shift;
  const Point near{x >> shift.x, y >> shift.y};
  // Both chroma components have the same blocks in memory.
  const Samples& first = picture.samples[1];
  const std::ptrdiff_t to_second = picture.samples[2].data - first.data;
  const u8* at = first.row(near.y) + (near.x - first.left);
  int one = at[0];
  int other = at[to_second];
  if (picture.chroma.is_smoothed) {
    // Three parts of the nearest sample and one of the next, along each axis that is halved. So that the rounding has
    // no bias, it differs between even and odd pixels.
    const auto toward_next = [](int pixel, int halved, int sample, int size) {
      return halved == 0 ? 0 : pixel % 2 == 0 ? (sample > 0 ? -1 : 0) : (sample + 1 < size ? 1 : 0);
    };
    const int beside = toward_next(x, shift.x, near.x, picture.chroma.size.x);
    const int below = toward_next(y, shift.y, near.y, picture.chroma.size.y) * first.stride;
    const int bias = shift.x == shift.y ? 8 - (x & 1) : 4 + 4 * ((shift.x != 0 ? x : y) & 1);
    one = (9 * one + 3 * (at[beside] + at[below]) + at[beside + below] + bias) >> 4;
    at += to_second;
    other = (9 * other + 3 * (at[beside] + at[below]) + at[beside + below] + bias) >> 4;
  }
  const int luma = picture.samples[0].row(y)[x - picture.samples[0].left];
  if (!picture.is_ycbcr) return luma | one << 8 | other << 16;
  const int blue = one - 128;
  const int red = other - 128;
  const int base = (luma << 16) + (1 << 15);
  return clamped((base + 91881 * red) >> 16) | clamped((base - 22554 * blue - 46802 * red) >> 16) << 8 |
         clamped((base + 116130 * blue) >> 16) << 16;
}

/// Writes the run of pixels that starts at a column and a row of the part.
PIXLANE_FUNCTION void write_run(const Picture& picture, int column, int row) {
  u32 run[Picture::run];
  PIXLANE_UNROLL
  for (int i = 0; i < Picture::run; ++i) {
    const int own = ops::smaller(column + i, picture.width - 1);
    const int x = picture.corner.x + own * picture.right.x + row * picture.down.x;
    const int y = picture.corner.y + own * picture.right.y + row * picture.down.y;
    run[i] = picture.channels == 1 ? picture.samples[0].row(y)[x - picture.samples[0].left] : color_at(picture, x, y);
  }
  auto* words = reinterpret_cast<u32*>(picture.pixels + std::ptrdiff_t{row} * picture.stride +
                                       std::ptrdiff_t{column} * picture.channels);
  if (picture.channels == 1) {
    words[0] = run[0] | run[1] << 8 | run[2] << 16 | run[3] << 24;
    return;
  }
  for (int i = 0; i < 3; ++i) words[i] = run[i] >> 8 * i | run[i + 1] << (24 - 8 * i);
}

}  // namespace pixlane::jpeg
