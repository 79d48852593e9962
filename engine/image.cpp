// Allocating and copying images. These live with the engine since pinned and device memory come from a backend.
#include "pixlane/image.hpp"

#include <fmt/core.h>

#include <utility>

#include "api/image/overlaps.hpp"
#include "api/image/views.hpp"
#include "engine/backends.hpp"
#include "pixlane/error.hpp"
#include "pixlane/stages.hpp"
#include "support/large_buffer.hpp"

namespace pixlane {
namespace {

std::shared_ptr<void> allocate_pageable(std::size_t bytes) {
  const auto buffer = std::make_shared<core::AlignedBuffer>();
  std::byte* data = buffer->reserve(bytes);
  core::advise_huge_pages(data, bytes);
  return {buffer, data};
}

}  // namespace

Image::Image(const ImageSpec& spec, Location location) {
  spec.check();
  memory_ = location.memory == Memory::pageable ? allocate_pageable(spec.bytes())
                                                : engine::gpu_memory().allocate(spec.bytes(), location);
  view_ = ImageView(memory_.get(), spec, {.location = location});
}

Image::Image(Image&& other) noexcept : memory_(std::move(other.memory_)), view_(std::exchange(other.view_, {})) {}

Image& Image::operator=(Image&& other) noexcept {
  memory_ = std::move(other.memory_);
  view_ = std::exchange(other.view_, {});
  return *this;
}

Image Image::to(Location location) const {
  Image result(spec(), location);
  copy(view_, result);
  return result;
}

void copy(const ImageView& from, const ImageView& to) {
  if (from.empty() || to.empty()) throw ImageError("cannot copy from or to an empty view");
  if (!to.writable()) throw ImageError("cannot copy to a read-only view");
  ImageSpec expected = from.spec();
  expected.format.layout = to.format().layout;
  if (expected != to.spec()) {
    throw ImageError(
        fmt::format("cannot copy {} to {}: only the layout may differ", from.spec().name(), to.spec().name()));
  }
  if (core::overlap(from, to)) throw ImageError("cannot copy between views that overlap");
  const Location gpu = from.location().memory == Memory::device ? from.location() : to.location();
  if (gpu.memory != Memory::device) {
    core::copy_on_host(from, to);
  } else if (from.format().is_camera()) {
    for (int index = 0; index < from.format().planes(); ++index) copy(from.plane(index), to.plane(index));
  } else if (from.format() == to.format() && from.has_plain_rows() && to.has_plain_rows()) {
    engine::gpu_memory().copy(from, to);
  } else {
    const Engine engine({.backend = Backend::cuda, .device = gpu.device, .compile = Compile::never});
    engine.run(layout(to.format().layout), from, to);
  }
}

}  // namespace pixlane
