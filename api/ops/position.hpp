// The gather that gives each pixel its own index.
#pragma once

#include "api/ops/gather.hpp"

namespace pixlane::ops {

/// Its result is one row or one column. Its source is one constant pixel, which it does not read.
struct Position {
  static constexpr const char* name = "Position";
  int unused = 0;  ///< A kernel's argument cannot be empty.

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::moved, meter.bytes()); }
  static PIXLANE_FUNCTION Area footprint(const Area& /*rect*/) { return {0, 0, 1, 1}; }

  template <class Source, class Aligned, class T>
  PIXLANE_FUNCTION void operator()(const Source& /*source*/, int x, int y, const Aligned* /*aligned*/, T* out) const {
    for (int c = 0; c < Source::channels; ++c) out[c] = round_to<T>(static_cast<float>(x + y));
  }
};

}  // namespace pixlane::ops
