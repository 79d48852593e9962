// Rectangles, and which of them a node reads to compute one.
#include "api/planner/footprints.hpp"

#include <cstdint>
#include <utility>

namespace pixlane::core {
namespace {

// The indices, first and end, that stand for those from `begin` to `end`.
std::pair<int, int> inside(int begin, int end, int size, Border border) {
  if ((begin >= 0 && end <= size) || border == Border::replicate || border == Border::constant)
    return {std::clamp(begin, 0, size - 1), std::clamp(end, 1, size)};
  if (border == Border::wrap || begin <= -size || end >= 2 * size) return {0, size};
  // Each mirror reaches as far in as the indices reach out, and one more for `reflect101`.
  return {std::max(std::min(begin, 2 * size - end - 1), 0), std::min(std::max(end, 1 - begin), size)};
}

Rect inside(const ops::Area& area, Size image, Border border) {
  const auto [left, right] = inside(area.left, area.right, image.width, border);
  const auto [top, bottom] = inside(area.top, area.bottom, image.height, border);
  return between(left, top, right, bottom);
}

// What a node that samples reads of its source for `rect`.
Rect source_of(const Node& sampler, Size source, const Rect& rect) {
  if (sampler.needs_whole_image()) return whole(source);
  const auto area = [&]<class Kind>(const Kind& own) -> ops::Area {
    if constexpr (requires { own.footprint(ops::Area{}); }) {
      return footprint(own, rect);
    } else {
      static_assert(Kind::reads() != ops::Reads::footprint, "an operation that reads a footprint says which");
      return ops::everywhere;
    }
  };
  return inside(std::visit(area, sampler.operation), source, sampler.border().value_or(Border::replicate));
}

}  // namespace

Rect unite(const Rect& a, const Rect& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return between(std::min(a.x, b.x), std::min(a.y, b.y), std::max(a.right(), b.right()),
                 std::max(a.bottom(), b.bottom()));
}

Rect intersect(const Rect& a, const Rect& b) {
  return between(std::max(a.x, b.x), std::max(a.y, b.y), std::min(a.right(), b.right()),
                 std::min(a.bottom(), b.bottom()));
}

Rect grow(const Rect& rect, const Reach& reach, Size image) {
  const Rect grown = between(rect.x - reach.x, rect.y - reach.y, rect.right() + reach.x, rect.bottom() + reach.y);
  return reach.wraps ? grown : intersect(grown, whole(image));
}

Rect pixels_of_tiles(const Rect& tiles, int tile_size, Size image) {
  const auto scaled = [&](std::int64_t tile, int limit) {
    return static_cast<int>(std::min<std::int64_t>(tile * tile_size, limit));
  };
  return between(scaled(tiles.x, image.width), scaled(tiles.y, image.height), scaled(tiles.right(), image.width),
                 scaled(tiles.bottom(), image.height));
}

Rect footprint(const Program& program, const Group& group, const Port& load, const Rect& stored) {
  if (load.sampled) return source_of(*group.sampler(), program.planes[load.any_plane()].size, stored);
  if (group.reduces() && group.nodes.back().needs_whole_image()) return whole(group.size);
  const Rect computed = group.tile() != nullptr ? pixels_of_tiles(stored, group.tile()->size, group.size) : stored;
  const Rect loaded = inside(area_of(grow(computed, load.reach, group.size)), group.size, Border::wrap);
  const auto [x, y, border] = load.view.neighbour;
  return inside(area_of({loaded.x + x, loaded.y + y, loaded.width, loaded.height}), group.size, border);
}

}  // namespace pixlane::core
