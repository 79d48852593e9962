// How long a case may take.
#pragma once

#include <vector>

#include "bench/map/case.hpp"

namespace pixlane::bench::map {

/// Its terms add up. One that has none sets no limit.
struct Law {
  double floors = 0;
  double copies = 0;
  double microseconds = 0;
  /// Cases whose times count, by this factor: the stages of a chain, or the same warp with the exact sampler.
  std::vector<Case> others{};
  double times_others = 1;
};

/// The GPU's laws are for an H100, and images of about 8K.
Law law_of(const Case& each, Backend backend);

/// How much longer the next larger window may take, beyond the growth of its floor.
double most_step(const Case& larger);

/// A lone stage without NVRTC, over its compiled time.
constexpr double most_without_nvrtc = 4;

}  // namespace pixlane::bench::map
