// The arithmetic of reducing a square tile to one sample.
#pragma once

#include "api/ops/operation.hpp"

namespace pixlane::ops {

/// A float `mean` adds each column from the top in double, then adds the columns from the left.
enum class Statistic : u8 { rank, minimum, maximum, mean };

struct Tile {
  int size;
  Statistic statistic;
  double percent;  ///< For `rank`.

  static constexpr Reads reads() { return Reads::tile; }
  static constexpr bool mixes_planes() { return false; }
  PIXLANE_FUNCTION void price(Meter& meter) const {
    const Effort ranking = meter.reads_bytes() ? Effort::ranked : Effort::wide_ranked;
    meter.add(statistic == Statistic::rank ? ranking : Effort::tile_sample, meter.source_samples());
    meter.add(Effort::tile, meter.samples());
    meter.add_kernels(1);
  }

  /// The element, counted from 0, that `rank` takes from `count` sorted samples.
  [[nodiscard]] PIXLANE_FUNCTION u64 rank(u64 count) const {
    if (percent == 50.0) return count / 2;
    // The nudge undoes a decimal's rounding to binary: 1,000 * 32.3 / 100 comes out just under 323.
    const double place = static_cast<double>(count) * percent / 100.0 * (1.0 + 0x1p-50);
    return smaller(count - 1, static_cast<u64>(place));
  }
};

/// The rounded mean of integer samples, from the sum of their ordinals.
template <class T>
PIXLANE_FUNCTION T mean_of_ordinals(u64 sum, u64 count) {
  return from_ordinal<T>(static_cast<u32>((sum + count / 2) / count));
}

PIXLANE_FUNCTION float mean_of_floats(double sum, u64 count) {
  return static_cast<float>(sum / static_cast<double>(count));
}

}  // namespace pixlane::ops
