// The reduction of a whole plane to two of its samples.
#pragma once

#include "api/ops/tile.hpp"

namespace pixlane::ops {

/// A row of two floats: the elements that `Tile::rank` names among the samples that are not NaN, or NaN if none is.
///
/// Backends find a sample's `ordinal` digit by digit, with a pass that counts for each.
struct Percentiles {
  static constexpr int results = 2;
  double percents[results];

  static constexpr Reads reads() { return Reads::everything_in_turn; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) {
    const int passes = smaller(meter.source.sample_bytes, 3);
    meter.add(Effort::counted, passes * meter.source_samples());
    meter.add_kernels(1 + 2 * passes);
    meter.compiled_launches += 2 * passes;
  }

  [[nodiscard]] PIXLANE_FUNCTION u64 rank(int result, u64 count) const {
    return Tile{0, Statistic::rank, percents[result]}.rank(count);
  }
};

}  // namespace pixlane::ops
