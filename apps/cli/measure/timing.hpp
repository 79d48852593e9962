// Summing up repeated timings.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "pixlane/engine.hpp"

namespace pixlane::apps {

/// The least value of one part that at least `share` of the runs do not exceed.
inline double quantile(std::span<const Timings> runs, double Timings::* part, double share) {
  std::vector<double> values;
  for (const Timings& run : runs) values.push_back(run.*part);
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(std::ceil(share * static_cast<double>(values.size()))) - 1);
}

/// The median of each part.
inline Timings median(std::span<const Timings> runs) {
  Timings result{.backend = runs.front().backend};
  for (double Timings::* part :
       {&Timings::decode_ms, &Timings::upload_ms, &Timings::compute_ms, &Timings::download_ms, &Timings::total_ms})
    result.*part = quantile(runs, part, 0.5);
  return result;
}

}  // namespace pixlane::apps
