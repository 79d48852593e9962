// Which part of each image a rectangle of the output needs, and where that part is in memory.
#include "api/planner/regions.hpp"

#include <algorithm>
#include <cstdint>

#include "api/image/views.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::core {
namespace {

// The chroma samples of a rectangle of a camera frame.
Rect chroma_of(const Rect& rect, Format format) {
  const int across = format.column_unit();
  const int down = format.row_unit();
  return between(rect.x / across, rect.y / down, divide_up(rect.right(), across), divide_up(rect.bottom(), down));
}

Rect pixels_of_chroma(const Rect& chroma, const ImageSpec& frame) {
  const int across = frame.format.column_unit();
  const int down = frame.format.row_unit();
  return between(chroma.x * across, chroma.y * down, std::min(chroma.right() * across, frame.width),
                 std::min(chroma.bottom() * down, frame.height));
}

// What a rectangle of a view sees, counted from the first column and row that the whole view sees.
Rect seen_by(const View& view, const Rect& rect) {
  return between(view.column(rect.x), view.row(rect.y), view.column(rect.right() - 1) + 1,
                 view.row(rect.bottom() - 1) + 1);
}

Rect moved(const Rect& rect, int x, int y) { return {rect.x + x, rect.y + y, rect.width, rect.height}; }

}  // namespace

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
  for (std::size_t index = groups_.size(); index-- > 0;) work_back(index, stored_by(schedule_->groups[index], output));
}

void Regions::update(std::size_t first, std::size_t last, const Rect& stored) {
  std::ranges::fill(inputs_, Rect{});
  std::ranges::fill(buffer_bytes_, 0);
  for (std::size_t index = first; index < last; ++index) {
    for (const Port& port : schedule_->groups[index].stores) planes_[port.planes[0]] = {};
  }
  work_back(last, stored);
  for (std::size_t index = last; index-- > first;) work_back(index, stored_by(schedule_->groups[index], {}));
}

Rect Regions::stored_by(const Group& group, const Rect& output) const {
  const Program& program = *schedule_->program;
  if (const Port& port = group.stores[0]; port.storage == Port::Storage::output) {
    const Result& result = program.outputs[port.image];
    const Rect wanted = port.image == 0 ? output : Rect{0, 0, result.spec.width, result.spec.height};
    return port.chroma ? chroma_of(wanted, result.spec.format) : moved(wanted, result.x, result.y);
  }
  Rect stored;
  for (const Port& port : group.stores) stored = unite(stored, planes_[port.planes[0]]);
  return stored;
}

void Regions::work_back(std::size_t index, const Rect& stored) {
  const Program& program = *schedule_->program;
  const Group& group = schedule_->groups[index];
  groups_[index] = stored;
  for (const Port& port : group.stores) {
    if (port.storage != Port::Storage::buffer) continue;
    planes_[port.planes[0]] = stored;
    std::size_t& bytes = buffer_bytes_[schedule_->buffer_of[port.planes[0]]];
    bytes = std::max<std::size_t>(bytes, buffer_stride(port) * stored.height);
  }
  for (const Port& port : group.loads) {
    const View& view = port.view;
    Rect read =
        moved(seen_by(view, footprint(program, group, port, stored)), view.x >> view.shift_x, view.y >> view.shift_y);
    if (port.storage == Port::Storage::input) {
      const ImageSpec& image = program.inputs[port.image].spec;
      read = pixels_of_chroma(port.chroma ? read : chroma_of(read, image.format), image);
    }
    Rect& needed = port.storage == Port::Storage::input ? inputs_[port.image] : planes_[schedule_->owner_of(port)];
    needed = unite(needed, read);
  }
}

std::ptrdiff_t Regions::buffer_stride(const Port& port) const {
  return round_up(std::ptrdiff_t{planes_[schedule_->owner_of(port)].width} * port.pixel_bytes(), buffer_alignment);
}

Surface Regions::stored_surface(const Port& port, const Job& job, std::span<std::byte* const> buffers) const {
  const Program& program = *schedule_->program;
  if (port.storage == Port::Storage::buffer) {
    const PlaneId plane = schedule_->owner_of(port);
    return {buffers[schedule_->buffer_of[plane]], buffer_stride(port), port.pixel_bytes(), planes_[plane]};
  }
  const bool input = port.storage == Port::Storage::input;
  const Patch& patch = input ? job.inputs[port.image] : job.result(port.image);
  const Plane& plane = patch.view.planes()[port.image_plane];
  const Rect rect =
      input ? patch.rect() : moved(patch.rect(), program.outputs[port.image].x, program.outputs[port.image].y);
  const Rect held = port.chroma ? chroma_of(rect, patch.view.format()) : rect;
  // In a plane one pixel wide the pixel stride means nothing, and may be anything. Chroma in yuyv has no plane's.
  const bool own_stride = held.width > 1 && patch.view.format().color != ColorModel::yuyv;
  return {static_cast<std::byte*>(plane.data), plane.row_stride, own_stride ? plane.pixel_stride : port.pixel_bytes(),
          held};
}

Surface Regions::surface(const Port& port, const Job& job, std::span<std::byte* const> buffers) const {
  Surface whole = stored_surface(port, job, buffers);
  if (port.view.of == no_plane) return whole;
  const View& view = port.view;
  whole.held = moved(whole.held, -(view.x >> view.shift_x), -(view.y >> view.shift_y));
  const Size size = schedule_->program->planes[port.any_plane()].size;
  const Rect held = intersect(whole.held, seen_by(view, {0, 0, size.width, size.height}));
  return {whole.at(held.x, held.y), whole.row_stride, whole.pixel_stride, held};
}

void Regions::add_surfaces(const Group& group, const Job& job, std::span<std::byte* const> buffers,
                           std::vector<Surface>& surfaces) const {
  for (const Port& port : group.loads) surfaces.push_back(surface(port, job, buffers));
  for (const Port& port : group.stores) surfaces.push_back(surface(port, job, buffers));
}

}  // namespace pixlane::core
