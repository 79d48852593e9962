// What the engine and the backends need to know about views, and do with them on the host.
#include "api/image/views.hpp"

#include <fmt/core.h>

#include <cstring>

#include "pixlane/error.hpp"

namespace pixlane::core {
namespace {

template <class Test>
bool every_plane(const ImageView& view, const Test& test) {
  for (int index = 0; index < view.format().planes(); ++index) {
    if (!test(view.planes()[index], view.spec().plane(index))) return false;
  }
  return true;
}

template <std::size_t Bytes>
void copy_samples(const ImageView& from, const ImageView& to) {
  for (int y = 0; y < from.height(); ++y) {
    for (int c = 0; c < from.format().channels(); ++c) {
      for (int x = 0; x < from.width(); ++x) std::memcpy(to.address(x, y, c), from.address(x, y, c), Bytes);
    }
  }
}

void copy_plane(const ImageView& from, const ImageView& to) {
  const std::ptrdiff_t row = std::ptrdiff_t{from.width()} * from.format().plane_pixel_bytes();
  // Rows without padding go as one run, which the hardware copies faster.
  const bool joined = from.planes()[0].row_stride == row && to.planes()[0].row_stride == row;
  const int rows = joined ? from.height() : 1;
  for (int y = 0; y < from.height(); y += rows) std::memcpy(to.address(0, y), from.address(0, y), row * rows);
}

}  // namespace

void check_region(const Rect& rect, const ImageSpec& spec) {
  if (rect.empty() || rect.x < 0 || rect.y < 0 || rect.width > spec.width - rect.x ||
      rect.height > spec.height - rect.y) {
    throw ImageError(fmt::format("the region of {}x{} at ({}, {}) is not inside an image of {}x{}", rect.width,
                                 rect.height, rect.x, rect.y, spec.width, spec.height));
  }
  const bool half_a_pair = spec.format.color == ColorModel::yuyv && rect.width % 2 != 0;
  if (rect.x % spec.format.column_unit() != 0 || rect.y % spec.format.row_unit() != 0 || half_a_pair) {
    throw ImageError(fmt::format("the region of {}x{} at ({}, {}) splits the chroma of {}; use even numbers",
                                 rect.width, rect.height, rect.x, rect.y, spec.name()));
  }
}

bool has_adjacent_pixels(const ImageView& view) {
  return every_plane(view, [](const Plane& plane, const ImageSpec& own) {
    return own.width == 1 || plane.pixel_stride == own.format.plane_pixel_bytes();
  });
}

void copy_on_host(const ImageView& from, const ImageView& to) {
  const Format format = from.format();
  if (format.planes() == to.format().planes() && has_adjacent_pixels(from) && has_adjacent_pixels(to)) {
    for (int index = 0; index < format.planes(); ++index) copy_plane(from.plane(index), to.plane(index));
    return;
  }
  switch (size_of(format.type)) {
    case 1: return copy_samples<1>(from, to);
    case 2: return copy_samples<2>(from, to);
    case 4: return copy_samples<4>(from, to);
    default: return copy_samples<8>(from, to);
  }
}

}  // namespace pixlane::core

bool pixlane::ImageView::has_plain_rows() const {
  return core::has_adjacent_pixels(*this) && core::every_plane(*this, [](const Plane& plane, const ImageSpec& own) {
           return plane.row_stride >= std::ptrdiff_t{own.width} * own.format.plane_pixel_bytes();
         });
}
