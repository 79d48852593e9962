// Cutting a job into bands for the GPU: so that its transfers overlap its kernels, and so that it fits in memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "api/image/views.hpp"
#include "api/planner/grid.hpp"

namespace pixlane::core {

/// One band each can be uploading, computing and downloading.
constexpr std::size_t most_slots = 3;

/// What one rectangle of the output takes, in bytes.
struct BandMemory {
  std::size_t upload = 0;
  std::size_t download = 0;
  std::size_t working = 0;

  [[nodiscard]] std::size_t total() const { return upload + download + working; }
};

struct Bands {
  Grid grid;
  std::size_t slots = most_slots;  ///< How many may be in flight at once.
  std::size_t slot_bytes = 0;
};

/// The number of bands that is fastest, if they cost no halo.
inline double ideal_band_count(double upload_bytes, double download_bytes) {
  // Larger bands gain nothing, and take more of the GPU's memory.
  constexpr double largest_bytes = 64 << 20;
  // A band's copies and launch keep the bus idle for as long as this many bytes take to cross it.
  constexpr double overhead_bytes = 750e3;
  // Kernels near memory speed are about this many times as fast as the bus.
  constexpr double kernels_to_bus = 40;
  const auto [less, more] = std::minmax(upload_bytes, download_bytes);
  // Of all that the larger transfer could hide, one band's share stays in the open; but each band has its overhead.
  return std::max(
      {1.0, std::floor(std::sqrt((less + more / kernels_to_bus) / overhead_bytes)), std::ceil(more / largest_bytes)});
}

/// `memory_of(rect)` gives a `BandMemory`. If no cut brings the job under `memory_limit`, as when every band needs the
/// whole image, it stays in one piece.
template <class Measure>
Bands cut_into_bands(const Rect& whole, Format format, std::size_t memory_limit, const Measure& memory_of) {
  const BandMemory once = memory_of(whole);
  const Bands in_one{{whole, whole.width, whole.height}, 1, once.total()};
  if (format.is_table()) return in_one;
  const auto grid_of = [&](int width, int height) {
    return Grid{whole, std::min(round_up(width, column_unit(format)), whole.width),
                std::min(round_up(height, row_unit(format)), whole.height)};
  };
  // A band in the middle has a halo on every side, and one in a corner may wrap round to the far sides.
  const auto largest = [&](const Grid& grid) {
    if (grid.blocks() == 1) return once;
    const std::size_t rows = grid.blocks() / grid.columns();
    const std::size_t middle = (rows - 1) / 2 * grid.columns() + (grid.columns() - 1) / 2;
    return std::ranges::max(memory_of(grid.block(0)), memory_of(grid.block(middle)), {}, &BandMemory::total);
  };
  // Whole rows, unless there are too few of them.
  const auto cut = [&](int count) {
    return grid_of(divide_up(whole.width, std::max(count / whole.height, 1)), divide_up(whole.height, count));
  };
  const auto pieces = [&](const Grid& grid) {
    return static_cast<double>(whole.width) / grid.width * whole.height / grid.height;
  };

  auto count = static_cast<int>(ideal_band_count(static_cast<double>(once.upload), static_cast<double>(once.download)));
  constexpr double cheap_halos = 1.125;
  while (count > 1 && pieces(cut(count)) * largest(cut(count)).upload > cheap_halos * once.upload) count /= 2;

  Grid grid = cut(count);
  std::size_t bytes = largest(grid).total();
  // Where these bands fit one at a time, smaller ones are worth little more halo. Where they do not, much more.
  const bool fits = bytes <= memory_limit;
  const Bands singly{grid, 1, bytes};
  const double dearest_halos = fits ? 1.5 : 8;
  while (bytes > memory_limit / most_slots) {
    const Grid lower = grid_of(grid.width, divide_up(grid.height, 2));
    const Grid narrower = grid_of(divide_up(grid.width, 2), grid.height);
    const std::size_t lower_bytes = largest(lower).total();
    const std::size_t narrower_bytes = largest(narrower).total();
    const bool by_rows = lower_bytes <= narrower_bytes + narrower_bytes / 8;  // Whole rows copy faster.
    const std::size_t smaller = by_rows ? lower_bytes : narrower_bytes;
    if (smaller >= bytes || pieces(by_rows ? lower : narrower) * smaller > dearest_halos * once.total())
      return fits ? singly : bytes <= memory_limit ? Bands{grid, 1, bytes} : in_one;
    grid = by_rows ? lower : narrower;
    bytes = smaller;
  }
  return {grid, most_slots, bytes};
}

}  // namespace pixlane::core
