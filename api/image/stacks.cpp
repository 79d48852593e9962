// Lists and stacks of images.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "api/image/views.hpp"
#include "pixlane/batch.hpp"
#include "pixlane/error.hpp"

namespace pixlane {
namespace {

std::ptrdiff_t bytes_between(const void* from, const void* to) {
  return static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from));
}

bool is_moved_copy(const ImageView& earlier, const ImageView& later, std::ptrdiff_t step) {
  const auto alike = [&](const Plane& a, const Plane& b) {
    return bytes_between(a.data, b.data) == step && a.row_stride == b.row_stride && a.pixel_stride == b.pixel_stride;
  };
  return earlier.spec() == later.spec() && earlier.writable() == later.writable() &&
         earlier.location().memory == later.location().memory && earlier.location().device == later.location().device &&
         std::ranges::equal(earlier.planes(), later.planes(), alike);
}

bool fits_memory(std::size_t count, std::ptrdiff_t step) {
  constexpr std::ptrdiff_t most = core::max_image_bytes;
  return step >= -most && step <= most &&
         count <= static_cast<std::size_t>(most / std::max<std::ptrdiff_t>(std::abs(step), 1));
}

}  // namespace

Images Images::stack(const ImageView& first, std::size_t count, std::ptrdiff_t step) {
  if (!fits_memory(count, step))
    throw ImageError(fmt::format("a stack of {} images, {} bytes apart, is larger than any memory", count, step));
  Images images(first);
  images.size_ = count;
  images.step_ = step;
  return images;
}

Images Images::stack(const ImageView& first, std::size_t count) {
  return stack(first, count, static_cast<std::ptrdiff_t>(first.spec().bytes()));
}

Images Images::slice(std::size_t first, std::size_t count) const {
  if (first > size_ || count > size_ - first)
    throw ImageError(fmt::format("there are {} images, and not {} from number {} on", size_, count, first));
  return is_stack() ? stack((*this)[first], count, step_) : Images(std::span(list_ + first, count));
}

Images Images::stacked() const {
  if (is_stack() || size_ == 0 || list_[0].empty()) return *this;
  if (size_ == 1) return list_[0];
  const std::ptrdiff_t step = bytes_between(list_[0].planes()[0].data, list_[1].planes()[0].data);
  for (std::size_t i = 1; i < size_; ++i) {
    if (!is_moved_copy(list_[i - 1], list_[i], step)) return *this;
  }
  return fits_memory(size_, step) ? stack(list_[0], size_, step) : *this;
}

}  // namespace pixlane
