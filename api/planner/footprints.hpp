// Rectangles, and which of them a node reads to compute one.
#pragma once

#include <algorithm>

#include "api/planner/schedule.hpp"
#include "support/float_mode.hpp"

namespace pixlane::core {

inline Rect between(int left, int top, int right, int bottom) { return {left, top, right - left, bottom - top}; }
inline Rect whole(Size size) { return {0, 0, size.width, size.height}; }
inline ops::Area area_of(const Rect& rect) { return {rect.x, rect.y, rect.right(), rect.bottom()}; }
inline Rect rect_of(const ops::Area& area) { return between(area.left, area.top, area.right, area.bottom); }

/// The smallest rectangle round both. An empty one adds nothing.
Rect unite(const Rect& a, const Rect& b);
Rect intersect(const Rect& a, const Rect& b);

/// `rect` grown by `reach` and, unless the reach wraps, cut to the image.
Rect grow(const Rect& rect, const Reach& reach, Size image);

/// The pixels that a rectangle of tiles covers.
Rect pixels_of_tiles(const Rect& tiles, int tile_size, Size image);

/// What an operation that samples reads for `rect`, before its border is applied.
template <class Sampler>
ops::Area footprint(const Sampler& operation, const Rect& rect) {
  const DefaultFloatMode mode;
  return operation.footprint(area_of(rect));
}

/// The part of a load's planes that a group reads to store `stored`. It is never empty.
Rect footprint(const Program& program, const Group& group, const Port& load, const Rect& stored);

}  // namespace pixlane::core
