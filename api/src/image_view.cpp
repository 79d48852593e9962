// Making and checking views.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "api/src/views.hpp"
#include "pixlane/error.hpp"
#include "pixlane/image.hpp"

namespace pixlane {

std::string_view to_string(Memory memory) {
  return memory == Memory::pageable ? "pageable" : memory == Memory::pinned ? "pinned" : "device";
}

ImageView::ImageView(void* data, const ImageSpec& spec, const ViewOptions& options)
    : spec_(spec), location_(options.location) {
  core::check_spec(spec);
  const std::ptrdiff_t pixel = spec.format.plane_pixel_bytes();
  const std::ptrdiff_t row = options.row_stride != 0 ? options.row_stride : pixel * spec.width;
  planes_[0] = {data, row, pixel};
  validate();
  for (int i = 1; i < spec.format.planes(); ++i) {
    planes_[i] = {static_cast<std::byte*>(planes_[i - 1].data) + std::abs(row) * spec.height, row, pixel};
  }
}

ImageView::ImageView(const void* data, const ImageSpec& spec, const ViewOptions& options)
    : ImageView(const_cast<void*>(data), spec, options) {
  writable_ = false;
}

ImageView::ImageView(const ImageSpec& spec, std::span<const Plane> planes, Location location)
    : spec_(spec), location_(location) {
  core::check_spec(spec);
  if (std::ssize(planes) != spec.format.planes()) {
    throw ImageError(
        fmt::format("a view of {} needs {} plane(s), not {}", spec.name(), spec.format.planes(), planes.size()));
  }
  for (std::size_t i = 0; i < planes.size(); ++i) {
    planes_[0] = planes[i];
    validate();
  }
  std::ranges::copy(planes, planes_.begin());
}

// Checks the first plane. Rows may follow one another, or columns may, as in a transposed array.
void ImageView::validate() const {
  const Plane& plane = planes_[0];
  if (plane.data == nullptr) throw ImageError(fmt::format("a view of {} has a null pointer", spec_.name()));
  const std::ptrdiff_t pixel = spec_.format.plane_pixel_bytes();
  const std::ptrdiff_t limit = core::max_image_bytes;
  const auto too_far = [&](std::ptrdiff_t stride, int count) {
    return stride > limit / count || stride < -limit / count;
  };
  if (too_far(plane.row_stride, spec_.height) || too_far(plane.pixel_stride, spec_.width)) {
    throw ImageError(fmt::format("a view of {} has strides ({} and {} bytes) that no memory is large enough for",
                                 spec_.name(), plane.row_stride, plane.pixel_stride));
  }
  const std::ptrdiff_t across = std::abs(plane.pixel_stride);
  const std::ptrdiff_t down = std::abs(plane.row_stride);
  if (spec_.width > 1 && across < pixel) {
    throw ImageError(fmt::format("a view of {} is undersized: its pixel stride is {} bytes, and a pixel takes {}",
                                 spec_.name(), plane.pixel_stride, pixel));
  }
  const std::ptrdiff_t row = across * (spec_.width - 1) + pixel;
  const bool by_rows = spec_.height == 1 || down >= row;
  const bool by_columns = down >= pixel && across >= down * (spec_.height - 1) + pixel;
  if (!by_rows && !by_columns) {
    throw ImageError(fmt::format("a view of {} is undersized: its row stride is {} bytes, and a row takes {}",
                                 spec_.name(), plane.row_stride, row));
  }
}

void ImageView::require_fit(std::size_t bytes) const {
  if (planes_[0].row_stride < 0) {
    throw ImageError("a view of a span starts at the top row; give a negative row stride with a pointer instead");
  }
  const std::byte* end = address(width() - 1, height() - 1, format().channels() - 1) + size_of(format().type);
  const auto needed = static_cast<std::size_t>(end - address(0, 0));
  if (bytes < needed) {
    throw ImageError(
        fmt::format("a view of {} is undersized: it has {} bytes and needs {}", spec_.name(), bytes, needed));
  }
}

ImageView ImageView::region(const Rect& rect) const {
  core::check_region(rect, spec_);
  ImageView part = *this;
  part.spec_.width = rect.width;
  part.spec_.height = rect.height;
  for (int i = 0; i < format().planes(); ++i) part.planes_[i].data = address(rect.x, rect.y, i);
  return part;
}

ImageView ImageView::read_only() const {
  ImageView view = *this;
  view.writable_ = false;
  return view;
}

}  // namespace pixlane
