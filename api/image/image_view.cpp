// Making and checking views.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "api/image/names.hpp"
#include "api/image/views.hpp"
#include "pixlane/error.hpp"
#include "pixlane/image.hpp"
#include "support/words.hpp"

namespace pixlane {

std::string_view to_string(Memory memory) {
  return memory == Memory::pageable ? "pageable" : memory == Memory::pinned ? "pinned" : "device";
}

ImageView::ImageView(void* data, const ImageSpec& spec, const ViewOptions& options)
    : spec_(spec), location_(options.location) {
  spec.check();
  auto* next = static_cast<std::byte*>(data);
  for (int i = 0; i < spec.format.planes(); ++i) {
    const ImageSpec own = spec.plane(i);
    const std::ptrdiff_t pixel = own.format.plane_pixel_bytes();
    std::ptrdiff_t row = pixel * own.width;
    // A stride that merely spells out the width means no padding in the narrower planes either.
    const bool is_tight = options.row_stride == std::ptrdiff_t{spec.width} * size_of(spec.format.type);
    if (options.row_stride != 0 && (i == 0 || !is_tight || !spec.format.is_camera()))
      row = options.row_stride / (i > 0 && spec.format.has_chroma_planes() ? spec.format.column_unit() : 1);
    planes_[i] = {next, row, pixel};
    validate(i);
    if (row < 0 && i > 0 && spec.format.is_camera())
      throw ImageError(fmt::format("a view of {} that is upside down needs a `Plane` for each plane", spec.name()));
    next += std::abs(row) * own.height;
  }
}

ImageView::ImageView(const void* data, const ImageSpec& spec, const ViewOptions& options)
    : ImageView(const_cast<void*>(data), spec, options) {
  writable_ = false;
}

ImageView::ImageView(const ImageSpec& spec, std::span<const Plane> planes, Location location)
    : spec_(spec), location_(location) {
  spec.check();
  if (std::ssize(planes) != spec.format.planes()) {
    throw ImageError(
        fmt::format("a view of {} needs {} plane(s), not {}", spec.name(), spec.format.planes(), planes.size()));
  }
  std::ranges::copy(planes, planes_.begin());
  for (int i = 0; i < spec.format.planes(); ++i) validate(i);
}

std::byte* ImageView::chroma_address(int x, int y, int channel) const {
  const Format own = spec_.format;
  if (own.color == ColorModel::yuyv) return address(x / 2 * 2 + channel - 1, y) + 1;
  const Plane& plane = planes_[own.has_chroma_planes() ? channel : 1];
  return static_cast<std::byte*>(plane.data) + y / own.row_unit() * plane.row_stride +
         x / own.column_unit() * plane.pixel_stride + (own.has_chroma_planes() ? 0 : (channel - 1) * size_of(own.type));
}

// Rows may follow one another, or columns may, as in a transposed array.
void ImageView::validate(int index) const {
  const Plane& plane = planes_[index];
  const ImageSpec own = spec_.plane(index);
  if (plane.data == nullptr) throw ImageError(fmt::format("a view of {} has a null pointer", spec_.name()));
  const std::ptrdiff_t pixel = own.format.plane_pixel_bytes();
  const std::ptrdiff_t limit = core::max_image_bytes;
  const auto too_far = [&](std::ptrdiff_t stride, int count) {
    return stride > limit / count || stride < -limit / count;
  };
  if (too_far(plane.row_stride, own.height) || too_far(plane.pixel_stride, own.width)) {
    throw ImageError(fmt::format("a view of {} has strides ({} and {} bytes) that no memory is large enough for",
                                 spec_.name(), plane.row_stride, plane.pixel_stride));
  }
  if (spec_.format.color == ColorModel::yuyv && plane.pixel_stride != pixel)
    throw ImageError(fmt::format("a view of {} needs a pixel stride of 2, not {}", spec_.name(), plane.pixel_stride));
  const std::ptrdiff_t across = std::abs(plane.pixel_stride);
  const std::ptrdiff_t down = std::abs(plane.row_stride);
  if (own.width > 1 && across < pixel) {
    throw ImageError(fmt::format("a view of {} is undersized: its pixel stride is {} bytes, and a pixel takes {}",
                                 spec_.name(), plane.pixel_stride, pixel));
  }
  const std::ptrdiff_t row = across * (own.width - 1) + pixel;
  const bool by_rows = own.height == 1 || down >= row;
  const bool by_columns = down >= pixel && across >= down * (own.height - 1) + pixel;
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

ImageView ImageView::plane(int index) const {
  if (index < 0 || index >= format().planes())
    throw ImageError(fmt::format("a view of {} has no plane {}", spec_.name(), index));
  ImageView own = *this;
  own.spec_ = spec_.plane(index);
  own.planes_ = {planes_[index]};
  return own;
}

ImageView ImageView::read_only() const {
  ImageView view = *this;
  view.writable_ = false;
  return view;
}

void ImageSpec::check() const {
  if (!core::is_named(format.color, core::color_model_names()) ||
      !core::is_named(format.type, core::sample_type_names()) ||
      (format.layout != Layout::interleaved && format.layout != Layout::planar) ||
      !core::is_named(format.matrix, core::yuv_matrix_names()) ||
      !core::is_named(format.range, core::yuv_range_names())) {
    throw ImageError("an image's format holds a value that is no colour model, sample type, layout, matrix or range");
  }
  if (format.is_bands() && (format.bands < (format.rgb_first ? max_channels : 2) || format.bands > max_channels))
    throw ImageError(
        fmt::format("{} is impossible: there are 2 to 4 bands, or 4 if they start with RGB", format.name()));
  const bool is_deep = format.color == ColorModel::p010 || (format.has_chroma_planes() && format.depth > 8);
  if (const SampleType own = is_deep ? SampleType::u16 : SampleType::u8; format.is_camera() && format.type != own)
    throw ImageError(
        fmt::format("{} has {} samples, not {}", to_string(format.color), to_string(own), to_string(format.type)));
  if (is_deep && format.bits() > 16) throw ImageError(fmt::format("{} is impossible: u16 has 16 bits", format.name()));
  if (format.color == ColorModel::yuyv && width % 2 != 0)
    throw ImageError(fmt::format("an image of {} is impossible: yuyv has an even width", name()));
  if (width < 1 || height < 1 || width > max_side || height > max_side) {
    throw ImageError(fmt::format("an image of {} is impossible: each side must be from 1 to {}", name(), max_side));
  }
  if (bytes() > static_cast<std::size_t>(core::max_image_bytes)) {
    throw ImageError(fmt::format("an image of {} is larger than any memory", name()));
  }
}

}  // namespace pixlane
