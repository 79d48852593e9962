// How tall a resample's patch must be.
#pragma once

#include <algorithm>

#include "api/program/resampling.hpp"

namespace pixlane::cpu {

/// The source's rows above a patch go through the first pass again, so a patch covers at least twice the `ring` of rows
/// that the second pass reads.
inline int fewest_patch_rows(const core::Resample& resample, int ring, int most) {
  return static_cast<int>(std::min<double>(2.0 * ring * resample.down.to / resample.down.from, most));
}

}  // namespace pixlane::cpu
