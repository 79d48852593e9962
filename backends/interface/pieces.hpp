// The sizes of the pieces that backends cut their work into. The cost model predicts with the same ones.
#pragma once

#include <cstddef>

namespace pixlane::core {

/// Fewer pixels do not repay the start of a thread's block.
constexpr int fewest_block_pixels = 1 << 15;

/// Pageable memory crosses the bus in pinned chunks. Smaller ones cost more copies to start; larger ones delay the
/// first, and leave the last-level cache. On an H100 machine 8 MB was faster than 4 or 16.
constexpr std::size_t chunk_bytes = std::size_t{8} << 20;
/// Uploads have a ring of them, and downloads another.
constexpr std::size_t chunks_a_ring = 8;
/// A smaller image is copied sooner than threads wake.
constexpr std::size_t least_shared_copy_bytes = 256 << 10;

}  // namespace pixlane::core
