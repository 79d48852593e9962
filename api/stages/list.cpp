// The one list of stages. It drives the parser, the help, the stage reference and the cross-validation tests.
#include <vector>

#include "api/language/stage.hpp"

// clang-format off
#define PIXLANE_STAGES(X) \
  X(gray)                 \
  X(color)                \
  X(flatten)              \
  X(channel)              \
  X(convert)              \
  X(layout)               \
  X(linear)               \
  X(invert)               \
  X(abs)                  \
  X(clamp)                \
  X(gamma)                \
  X(lut)                  \
  X(threshold)            \
  X(normalize)            \
  X(color_matrix)         \
  X(add)                  \
  X(subtract)             \
  X(absdiff)              \
  X(minimum)              \
  X(maximum)              \
  X(multiply)             \
  X(divide)               \
  X(blend)                \
  X(formula)              \
  X(gaussian)             \
  X(box)                  \
  X(correlate)            \
  X(convolve)             \
  X(sobel)                \
  X(laplacian)            \
  X(unsharp)              \
  X(jacobi)               \
  X(erode)                \
  X(dilate)               \
  X(open)                 \
  X(close)                \
  X(tophat)               \
  X(blackhat)             \
  X(adaptive_threshold)   \
  X(median)               \
  X(bilateral)            \
  X(canny)                \
  X(demosaic)             \
  X(resize)               \
  X(crop)                 \
  X(center_crop)          \
  X(pad)                  \
  X(letterbox)            \
  X(flip)                 \
  X(transpose)            \
  X(roll)                 \
  X(rotate)               \
  X(warp_affine)          \
  X(warp_perspective)     \
  X(remap)                \
  X(tile_median)          \
  X(tile_percentile)      \
  X(tile_min)             \
  X(tile_max)             \
  X(tile_mean)            \
  X(untile)               \
  X(histogram)            \
  X(statistics)           \
  X(measure)              \
  X(stretch)              \
  X(adjust)               \
  X(colormap)             \
  X(equalize)             \
  X(otsu)                 \
  X(clahe)                \
  X(label)                \
  X(regions)              \
  X(remove_small)         \
  X(fill_holes)           \
  X(clear_border)         \
  X(distance)             \
  X(peaks)                \
  X(watershed)            \
  X(overlay)              \
  X(project)
// clang-format on

namespace pixlane::core {

#define PIXLANE_DECLARE(name) Stage name##_stage();
PIXLANE_STAGES(PIXLANE_DECLARE)

std::span<const Stage> all_stages() {
#define PIXLANE_DEFINE(name) name##_stage(),
  static const auto& list = lasting(std::vector<Stage>{PIXLANE_STAGES(PIXLANE_DEFINE)});
  return list;
}

}  // namespace pixlane::core
