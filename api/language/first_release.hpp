// The stages of the first release. Any other name could be a further input in text that is older than its stage.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace pixlane::core {

/// This list never changes.
constexpr bool is_stage_of_first_release(std::string_view name) {
  // clang-format off
  constexpr auto names = std::to_array<std::string_view>({
      "gray", "color", "flatten", "channel", "convert", "layout", "linear", "invert", "abs", "clamp", "gamma",
      "lut", "threshold", "normalize", "color_matrix", "add", "subtract", "absdiff", "minimum", "maximum",
      "multiply", "divide", "blend", "gaussian", "box", "correlate", "convolve", "sobel", "laplacian", "unsharp",
      "jacobi", "erode", "dilate", "open", "close", "median", "bilateral", "canny", "demosaic", "resize", "crop",
      "center_crop", "pad", "letterbox", "flip", "transpose", "rotate", "warp_affine", "warp_perspective", "remap",
      "tile_median", "tile_percentile", "tile_min", "tile_max", "tile_mean", "untile", "histogram", "statistics",
      "equalize", "otsu", "clahe"});
  // clang-format on
  return std::ranges::find(names, name) != names.end();
}

}  // namespace pixlane::core
