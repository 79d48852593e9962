// Tile reductions, one tile at a time.
#include <algorithm>
#include <cstdint>

#include "backends/reference/operations.hpp"

namespace pixlane::reference {
namespace {

float mean(const Samples& input, const Rect& tile) {
  // A double adds integer samples exactly, since no plane that fits in memory has a sum beyond 2^53.
  double sum = 0;
  for (int x = tile.x; x < tile.right(); ++x) {
    double column = 0;
    for (int y = tile.y; y < tile.bottom(); ++y) column += input.at(x, y);
    sum += column;
  }
  const std::int64_t count = std::int64_t{tile.width} * tile.height;
  if (input.type == SampleType::f32) return ops::mean_of_floats(sum, count);
  return rounded_mean(static_cast<std::int64_t>(sum), count);
}

float select(const ops::Tile& operation, const Samples& input, const Rect& tile, std::vector<float>& samples) {
  samples.clear();
  for (int y = tile.y; y < tile.bottom(); ++y) {
    for (int x = tile.x; x < tile.right(); ++x) samples.push_back(input.at(x, y));
  }
  std::size_t rank = operation.rank(samples.size());
  if (operation.statistic == ops::Statistic::minimum) rank = 0;
  if (operation.statistic == ops::Statistic::maximum) rank = samples.size() - 1;
  const auto chosen = samples.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(samples, chosen, {}, rank_key);
  return *chosen;
}

}  // namespace

void run_tiles(const ops::Tile& tile, const Samples& input, Samples& output, std::vector<float>& scratch) {
  for (int y = 0; y < output.size.height; ++y) {
    for (int x = 0; x < output.size.width; ++x) {
      const Rect pixels{x * tile.size, y * tile.size, std::min(tile.size, input.size.width - x * tile.size),
                        std::min(tile.size, input.size.height - y * tile.size)};
      output.at(x, y) =
          tile.statistic == ops::Statistic::mean ? mean(input, pixels) : select(tile, input, pixels, scratch);
    }
  }
}

void run_column_median(const Samples& input, Samples& output, std::vector<float>& scratch) {
  scratch.resize(input.size.height);
  const auto middle = scratch.begin() + input.size.height / 2;
  for (int x = 0; x < input.size.width; ++x) {
    throw_if_stopped();
    for (int y = 0; y < input.size.height; ++y) scratch[y] = input.at(x, y);
    std::ranges::nth_element(scratch, middle, {}, rank_key);
    output.at(x, 0) = *middle;
  }
}

}  // namespace pixlane::reference
