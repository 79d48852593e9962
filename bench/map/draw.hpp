// Drawing cases from the list of stages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "bench/map/case.hpp"

namespace pixlane::bench::map {

struct DrawOptions {
  std::uint32_t seed = 1;
  std::size_t cases = 300;
  std::vector<std::string> stages{};  ///< Empty for all.
  int width = 7680;
  int height = 4320;
};

/// The stages take turns, in a shuffled order. One with a window or a tile is followed by its next larger size, and
/// some begin a chain.
std::vector<Case> draw_cases(const DrawOptions& options);

}  // namespace pixlane::bench::map
