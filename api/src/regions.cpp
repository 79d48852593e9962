// Which part of each image a rectangle of the output needs, and where that part is in memory.
#include "api/src/regions.hpp"

#include <algorithm>
#include <cstdint>

#include "api/src/arithmetic.hpp"

namespace pixlane::core {
namespace {

Rect between(int left, int top, int right, int bottom) { return {left, top, right - left, bottom - top}; }

Rect unite(const Rect& a, const Rect& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return between(std::min(a.x, b.x), std::min(a.y, b.y), std::max(a.right(), b.right()),
                 std::max(a.bottom(), b.bottom()));
}

// A rectangle that wraps round an edge needs the whole image along that axis.
Rect unwrap(Rect rect, Size image) {
  if (rect.x < 0 || rect.right() > image.width) rect = {0, rect.y, image.width, rect.height};
  if (rect.y < 0 || rect.bottom() > image.height) rect = {rect.x, 0, rect.width, image.height};
  return rect;
}

}  // namespace

Rect grow(const Rect& rect, const Reach& reach, Size image) {
  const Rect grown = between(rect.x - reach.x, rect.y - reach.y, rect.right() + reach.x, rect.bottom() + reach.y);
  if (reach.wraps) return grown;
  return between(std::max(grown.x, 0), std::max(grown.y, 0), std::min(grown.right(), image.width),
                 std::min(grown.bottom(), image.height));
}

Rect pixels_of_tiles(const Rect& tiles, int tile_size, Size image) {
  const auto scaled = [&](std::int64_t tile, int limit) {
    return static_cast<int>(std::min<std::int64_t>(tile * tile_size, limit));
  };
  return between(scaled(tiles.x, image.width), scaled(tiles.y, image.height), scaled(tiles.right(), image.width),
                 scaled(tiles.bottom(), image.height));
}

Regions::Regions(const Schedule& schedule)
    : schedule_(&schedule),
      groups_(schedule.groups.size()),
      inputs_(schedule.program->inputs.size()),
      planes_(schedule.program->planes.size()),
      buffer_bytes_(schedule.buffers) {}

void Regions::update(const Rect& output) {
  std::ranges::fill(inputs_, Rect{});
  std::ranges::fill(planes_, Rect{});
  std::ranges::fill(buffer_bytes_, 0);
  for (std::size_t index = groups_.size(); index-- > 0;) {
    const Group& group = schedule_->groups[index];
    Rect stored;
    for (const Port& port : group.stores) {
      stored = unite(stored, port.storage == Port::Storage::output ? output : planes_[port.planes[0]]);
    }
    groups_[index] = stored;
    for (const Port& port : group.stores) {
      if (port.storage != Port::Storage::buffer) continue;
      planes_[port.planes[0]] = stored;
      std::size_t& bytes = buffer_bytes_[schedule_->buffer_of[port.planes[0]]];
      bytes = std::max<std::size_t>(bytes, buffer_stride(port.planes[0]) * stored.height);
    }
    const Rect computed = group.tile() != nullptr ? pixels_of_tiles(stored, group.tile()->size, group.size) : stored;
    for (const Port& port : group.loads) {
      Rect& needed = port.storage == Port::Storage::input ? inputs_[port.input] : planes_[port.planes[0]];
      needed = unite(needed, unwrap(grow(computed, port.reach, group.size), group.size));
    }
  }
}

std::ptrdiff_t Regions::buffer_stride(PlaneId plane) const {
  return round_up(std::ptrdiff_t{planes_[plane].width} * size_of(schedule_->program->planes[plane].type),
                  buffer_alignment);
}

Surface Regions::surface(const Port& port, const Job& job, std::span<std::byte* const> buffers) const {
  if (port.storage == Port::Storage::buffer) {
    const PlaneId plane = port.planes[0];
    return {buffers[schedule_->buffer_of[plane]], buffer_stride(plane), port.pixel_bytes(), planes_[plane]};
  }
  const Patch& patch = port.storage == Port::Storage::input ? job.inputs[port.input] : job.output;
  const Plane& plane = patch.view.planes()[port.image_plane];
  // In an image one pixel wide the pixel stride means nothing, and may be anything.
  return {static_cast<std::byte*>(plane.data), plane.row_stride,
          patch.view.width() == 1 ? port.pixel_bytes() : plane.pixel_stride, patch.rect()};
}

}  // namespace pixlane::core
