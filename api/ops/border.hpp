// What lies past the edge of an image.
#pragma once

#include "api/ops/sample.hpp"

namespace pixlane::ops {

struct Area {
  int left, top, right, bottom;
};

/// In the order of the public `Border`.
enum class Edge : u8 { replicate, reflect101, symmetric, wrap, constant };

/// The index in [0, size) that stands for `index`, however far outside that is; -1 where the fill does.
PIXLANE_FUNCTION int source_index(int index, int size, Edge edge) {
  if (static_cast<u32>(index) < static_cast<u32>(size)) return index;
  if (edge == Edge::constant) return -1;
  if (edge == Edge::replicate || size == 1) return index < 0 ? 0 : size - 1;
  const int period = edge == Edge::wrap ? size : (edge == Edge::symmetric ? 2 * size : 2 * size - 2);
  int phase = index % period;
  if (phase < 0) phase += period;
  if (phase < size) return phase;
  return period - phase - (edge == Edge::symmetric ? 1 : 0);
}

}  // namespace pixlane::ops
