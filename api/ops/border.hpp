// What lies past the edge of an image.
#pragma once

#include "api/ops/sample.hpp"
#include "pixlane/window.hpp"

namespace pixlane::ops {

struct Area {
  int left, top, right, bottom;
};

/// The index in [0, size) that stands for `index`, however far outside that is; -1 where the fill does.
PIXLANE_FUNCTION int source_index(int index, int size, Border border) {
  if (static_cast<u32>(index) < static_cast<u32>(size)) return index;
  if (border == Border::constant) return -1;
  if (border == Border::replicate || size == 1) return index < 0 ? 0 : size - 1;
  const int period = border == Border::wrap ? size : (border == Border::symmetric ? 2 * size : 2 * size - 2);
  int phase = index % period;
  if (phase < 0) phase += period;
  if (phase < size) return phase;
  return period - phase - (border == Border::symmetric ? 1 : 0);
}

}  // namespace pixlane::ops
