// Where the pixels of an upright image are stored.
#include "pixlane/sources.hpp"

namespace pixlane {

Rect stored_part(const Rect& part, const ImageSpec& upright, int orientation) {
  // Whether the upright image's columns, and its rows, run against the stored axis that they lie along.
  const bool mirrors_x = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  const bool mirrors_y = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
  const int x = mirrors_x ? upright.width - part.right() : part.x;
  const int y = mirrors_y ? upright.height - part.bottom() : part.y;
  return orientation >= 5 ? Rect{y, x, part.height, part.width} : Rect{x, y, part.width, part.height};
}

}  // namespace pixlane
