// Filling pinned memory that the GPU is about to read.
#pragma once

#include "pixlane/image.hpp"

namespace pixlane::gpu {

/// As `copy_on_host`, to a view of the same format whose rows have no padding. The GPU fetches bytes from memory much
/// faster than from the caches of many cores.
void copy_past_caches(const ImageView& from, const ImageView& to);

}  // namespace pixlane::gpu
