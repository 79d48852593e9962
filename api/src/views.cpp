// What the engine and the backends need to know about views, and do with them on the host.
#include "api/src/views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "api/src/sample_types.hpp"
#include "pixlane/error.hpp"

namespace pixlane::core {
namespace {

// A plane's memory as `count` runs of `length` bytes, `step` apart.
struct Runs {
  std::intptr_t first;
  std::intptr_t length;
  std::intptr_t step;
  std::intptr_t count;

  [[nodiscard]] std::intptr_t end() const { return first + step * (count - 1) + length; }

  [[nodiscard]] bool touches(std::intptr_t begin, std::intptr_t stop) const {
    if (stop <= first || begin >= end()) return false;
    const std::intptr_t last_started = std::min((stop - 1 - first) / step, count - 1);
    return first + last_started * step + length > begin;
  }
};

Runs runs_of(const Plane& plane, const ImageSpec& spec) {
  const std::intptr_t across = plane.pixel_stride * (spec.width - 1);
  const std::intptr_t down = plane.row_stride * (spec.height - 1);
  const std::intptr_t first = reinterpret_cast<std::intptr_t>(plane.data) + std::min<std::intptr_t>(across, 0) +
                              std::min<std::intptr_t>(down, 0);
  const std::intptr_t pixel = spec.format.plane_pixel_bytes();
  if (spec.height == 1) return {first, std::abs(across) + pixel, 1, 1};
  if (std::abs(plane.row_stride) >= std::abs(across) + pixel) {
    return {first, std::abs(across) + pixel, std::abs(plane.row_stride), spec.height};
  }
  return {first, std::abs(down) + pixel, std::abs(plane.pixel_stride), spec.width};
}

bool overlap(const Runs& a, const Runs& b) {
  if (a.end() <= b.first || b.end() <= a.first) return false;
  for (std::intptr_t i = 0; i < a.count; ++i) {
    if (b.touches(a.first + i * a.step, a.first + i * a.step + a.length)) return true;
  }
  return false;
}

bool has_adjacent_pixels(const ImageView& view) {
  return view.width() == 1 || std::ranges::all_of(view.planes(), [&](const Plane& plane) {
           return plane.pixel_stride == view.format().plane_pixel_bytes();
         });
}

}  // namespace

void check_spec(const ImageSpec& spec) {
  if (spec.format.color > ColorModel::hsv || spec.format.type > SampleType::f32 ||
      spec.format.layout > Layout::planar) {
    throw ImageError("an image's format holds a value that is no colour model, sample type or layout");
  }
  if (spec.width < 1 || spec.height < 1 || spec.width > max_side || spec.height > max_side) {
    throw ImageError(
        fmt::format("an image of {} is impossible: each side must be from 1 to {}", spec.name(), max_side));
  }
  if (spec.bytes() > static_cast<std::size_t>(max_image_bytes)) {
    throw ImageError(fmt::format("an image of {} is larger than any memory", spec.name()));
  }
}

void check_region(const Rect& rect, const ImageSpec& spec) {
  if (rect.empty() || rect.x < 0 || rect.y < 0 || rect.width > spec.width - rect.x ||
      rect.height > spec.height - rect.y) {
    throw ImageError(fmt::format("the region of {}x{} at ({}, {}) is not inside an image of {}x{}", rect.width,
                                 rect.height, rect.x, rect.y, spec.width, spec.height));
  }
}

bool overlap(const ImageView& a, const ImageView& b) {
  for (const Plane& first : a.planes()) {
    for (const Plane& second : b.planes()) {
      if (overlap(runs_of(first, a.spec()), runs_of(second, b.spec()))) return true;
    }
  }
  return false;
}

bool has_plain_rows(const ImageView& view) {
  const std::ptrdiff_t row = std::ptrdiff_t{view.width()} * view.format().plane_pixel_bytes();
  return has_adjacent_pixels(view) &&
         std::ranges::all_of(view.planes(), [&](const Plane& plane) { return plane.row_stride >= row; });
}

void copy_on_host(const ImageView& from, const ImageView& to) {
  const Format format = from.format();
  if (format.planes() == to.format().planes() && has_adjacent_pixels(from) && has_adjacent_pixels(to)) {
    const std::ptrdiff_t row = std::ptrdiff_t{from.width()} * format.plane_pixel_bytes();
    for (int plane = 0; plane < format.planes(); ++plane) {
      // Rows without padding go as one run, which the hardware copies faster.
      const bool joined = from.planes()[plane].row_stride == row && to.planes()[plane].row_stride == row;
      const int rows = joined ? from.height() : 1;
      for (int y = 0; y < from.height(); y += rows)
        std::memcpy(to.address(0, y, plane), from.address(0, y, plane), row * rows);
    }
    return;
  }
  with_type(format.type, [&]<class T>() {
    for (int y = 0; y < from.height(); ++y) {
      for (int c = 0; c < format.channels(); ++c) {
        for (int x = 0; x < from.width(); ++x) std::memcpy(to.address(x, y, c), from.address(x, y, c), sizeof(T));
      }
    }
  });
}

}  // namespace pixlane::core
