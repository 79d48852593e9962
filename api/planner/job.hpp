// A rectangle of output to compute, and the parts of the images that it is computed from.
#pragma once

#include <span>

#include "pixlane/image.hpp"

namespace pixlane::core {

/// A part of an image, and where it lies in the whole. The whole image's size is in the program.
struct Patch {
  ImageView view;
  int x = 0;
  int y = 0;

  [[nodiscard]] Rect rect() const { return {x, y, view.width(), view.height()}; }
  /// The part at `rect`, which is in the whole image's coordinates.
  [[nodiscard]] Patch part(const Rect& rect) const {
    return {view.region({rect.x - x, rect.y - y, rect.width, rect.height}), rect.x, rect.y};
  }
};

/// One rectangle of output to compute. The inputs hold at least what it needs.
struct Job {
  std::span<const Patch> inputs;
  Patch output;
};

}  // namespace pixlane::core
