// Follows ridges from the strong ones, a pixel at a time.
#include <algorithm>
#include <utility>

#include "backends/reference/operations.hpp"

namespace pixlane::reference {

void run_hysteresis(const Samples& input, Samples& output) {
  std::ranges::fill(output.values, 0);
  std::vector<std::pair<int, int>> pending;
  const auto keep = [&](int x, int y) {
    if (x < 0 || y < 0 || x >= input.size.width || y >= input.size.height || input.at(x, y) == 0 ||
        output.at(x, y) != 0)
      return;
    output.at(x, y) = ops::Ridges::strong;
    pending.emplace_back(x, y);
  };
  for (int y = 0; y < input.size.height; ++y) {
    for (int x = 0; x < input.size.width; ++x) {
      if (input.at(x, y) == ops::Ridges::strong) keep(x, y);
    }
  }
  while (!pending.empty()) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    for (int i = 0; i < 9; ++i) keep(x + i % 3 - 1, y + i / 3 - 1);
  }
}

}  // namespace pixlane::reference
