// Cutting a job into bands for the GPU.
#include "api/planner/bands.hpp"

#include <algorithm>
#include <cmath>

#include "api/image/views.hpp"

namespace pixlane::core {
namespace {

// Bands that are there only to overlap transfers may upload this much more than the whole would.
constexpr double most_halo_for_overlap = 1.125;
// Where bands fit one at a time, smaller ones that overlap are worth little more halo.
constexpr double most_halo_to_fit_all_slots = 1.5;
// Where they do not, the other choice is to spill, and they are worth much more.
constexpr double most_halo_to_fit_at_all = 8;

class Cutter {
 public:
  Cutter(const Rect& whole, Format format, const MemoryOf& memory_of)
      : whole_(whole), format_(format), memory_of_(memory_of), at_once_(memory_of(whole)) {}

  [[nodiscard]] Bands in_one_piece() const { return {{whole_, whole_.width, whole_.height}, 1, at_once_.total()}; }

  // As near the ideal number of bands as their halos allow.
  [[nodiscard]] Bands for_speed() const {
    const auto upload = static_cast<double>(at_once_.upload);
    auto count = static_cast<int>(ideal_band_count(upload, static_cast<double>(at_once_.download)));
    while (count > 1 && for_all(in_rows(count), largest(in_rows(count)).upload) > most_halo_for_overlap * upload)
      count /= 2;
    return bands_of(in_rows(count));
  }

  // Halves the bands until every slot can have one, or halving stops paying.
  [[nodiscard]] Bands within(std::size_t limit, const Bands& fastest) const {
    const bool fits_singly = fastest.slot_bytes <= limit;
    const double most_halo = fits_singly ? most_halo_to_fit_all_slots : most_halo_to_fit_at_all;
    Bands bands = fastest;
    while (bands.slot_bytes > limit / most_slots) {
      const Bands next = halved(bands.grid);
      const bool pays = next.slot_bytes < bands.slot_bytes &&
                        for_all(next.grid, next.slot_bytes) <= most_halo * static_cast<double>(at_once_.total());
      if (!pays) return one_at_a_time(fits_singly ? fastest : bands, limit);
      bands = next;
    }
    return bands;
  }

 private:
  // Bands never split a camera frame's chroma sample.
  [[nodiscard]] Grid grid_of(int width, int height) const {
    return {whole_, std::min(round_up(width, format_.column_unit()), whole_.width),
            std::min(round_up(height, format_.row_unit()), whole_.height)};
  }

  // Whole rows, unless there are too few of them.
  [[nodiscard]] Grid in_rows(int count) const {
    return grid_of(divide_up(whole_.width, std::max(count / whole_.height, 1)), divide_up(whole_.height, count));
  }

  // A band in the middle has a halo on every side, and one in a corner may wrap round to the far sides.
  [[nodiscard]] BandMemory largest(const Grid& grid) const {
    if (grid.blocks() == 1) return at_once_;
    const std::size_t rows = grid.blocks() / grid.columns();
    const std::size_t middle = (rows - 1) / 2 * grid.columns() + (grid.columns() - 1) / 2;
    return std::ranges::max(memory_of_(grid.block(0)), memory_of_(grid.block(middle)), {}, &BandMemory::total);
  }

  [[nodiscard]] Bands bands_of(const Grid& grid) const { return {grid, most_slots, largest(grid).total()}; }

  // The bytes of all the bands, if a full one takes so many.
  [[nodiscard]] double for_all(const Grid& grid, std::size_t bytes) const {
    return static_cast<double>(whole_.width) / grid.width * whole_.height / grid.height * static_cast<double>(bytes);
  }

  // Whole rows copy faster, so narrower bands have to save an eighth more.
  [[nodiscard]] Bands halved(const Grid& grid) const {
    const Bands lower = bands_of(grid_of(grid.width, divide_up(grid.height, 2)));
    const Bands narrower = bands_of(grid_of(divide_up(grid.width, 2), grid.height));
    return lower.slot_bytes <= narrower.slot_bytes + narrower.slot_bytes / 8 ? lower : narrower;
  }

  [[nodiscard]] Bands one_at_a_time(const Bands& bands, std::size_t limit) const {
    return bands.slot_bytes <= limit ? Bands{bands.grid, 1, bands.slot_bytes} : in_one_piece();
  }

  Rect whole_;
  Format format_;
  const MemoryOf& memory_of_;
  BandMemory at_once_;
};

}  // namespace

double ideal_band_count(double upload_bytes, double download_bytes) {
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

Bands cut_into_bands(const Rect& whole, Format format, std::size_t memory_limit, const MemoryOf& memory_of) {
  const Cutter cutter(whole, format, memory_of);
  return format.is_table() ? cutter.in_one_piece() : cutter.within(memory_limit, cutter.for_speed());
}

Bands cut_into_bands(const Rect& whole, const Program& program, std::size_t memory_limit, const MemoryOf& memory_of) {
  const Format format = program.output().spec.format;
  return program.can_be_cut() ? cut_into_bands(whole, format, memory_limit, memory_of)
                              : Cutter(whole, format, memory_of).in_one_piece();
}

}  // namespace pixlane::core
