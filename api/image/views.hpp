// What the engine and the backends need to know about views, and do with them on the host.
#pragma once

#include <cstddef>

#include "pixlane/image.hpp"

namespace pixlane::core {

/// Beyond any address space, and far enough below 2^63 that no offset overflows.
constexpr std::ptrdiff_t max_image_bytes = std::ptrdiff_t{1} << 56;

/// Throws `ImageError` unless `rect` has pixels, lies inside the image and splits no chroma sample.
void check_region(const Rect& rect, const ImageSpec& spec);

inline bool on_device(const ImageView& view) { return view.location().memory == Memory::device; }

bool has_adjacent_pixels(const ImageView& view);

/// Whether a GPU can copy a host view by itself.
inline bool is_direct(const ImageView& host) {
  return host.location().memory == Memory::pinned && host.has_plain_rows();
}

/// Copies between host views of one size, channel count and sample type.
void copy_on_host(const ImageView& from, const ImageView& to);

}  // namespace pixlane::core
