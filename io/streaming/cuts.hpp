// Cutting one pass into regions that fit in memory, and that neither decode nor compute much twice.
#pragma once

#include <cstdint>
#include <vector>

#include "io/streaming/page_parts.hpp"
#include "pixlane/passes.hpp"

namespace pixlane::streaming {

/// The pass's image is made in bands of whole rows, and each band from left to right.
struct Cuts {
  std::vector<int> bottoms;  ///< Of the bands.
  int width = 0;             ///< Of a band's regions.
  int tallest = 0;
  std::uint64_t window_bytes = 0;
  std::uint64_t memory = 0;  ///< Of the window, the work and the bands.
  Rect costliest{};          ///< The region with the largest window.

  /// Calls `use(region)` for those of the band from `top` to `bottom`.
  template <class Use>
  void each_region(int top, int bottom, int image_width, const Use& use) const {
    for (int left = 0; left < image_width; left += width)
      use(Rect{left, top, std::min(width, image_width - left), bottom - top});
  }
};

struct MemoryLimits {
  std::uint64_t wanted = 0;  ///< It is passed only where nothing less will do.
  std::uint64_t most = 0;
};

/// The fastest cuts within the limits or, if there are none, the leanest.
Cuts cut_pass(Passes& passes, std::size_t pass, const PageParts& parts, bool spooled, MemoryLimits limits, int threads);

}  // namespace pixlane::streaming
