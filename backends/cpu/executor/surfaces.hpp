// What decides how a surface is read or written: in place, through working memory, or past the cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api/planner/regions.hpp"

namespace pixlane::cpu {

/// An output larger than this would not stay in cache for its reader anyway, so it is written past the cache.
constexpr std::size_t largest_cached_bytes = std::size_t{8} << 20;

/// Whether kernels can take a surface's rows as arrays of samples.
inline bool has_plain_rows(const core::Surface& surface, int pixel_bytes, int channels) {
  const int sample_bytes = pixel_bytes / channels;
  return surface.pixel_stride == pixel_bytes && surface.row_stride % sample_bytes == 0 &&
         reinterpret_cast<std::uintptr_t>(surface.data) % sample_bytes == 0;
}

inline bool holds(const core::Surface& surface, const Rect& rect) {
  const Rect& held = surface.held;
  return rect.x >= held.x && rect.y >= held.y && rect.right() <= held.right() && rect.bottom() <= held.bottom();
}

}  // namespace pixlane::cpu
