// What a program asks of any processor, in amounts that have a price. All that the cost model knows of nodes is here.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "api/planner/schedule.hpp"

namespace pixlane::engine {

/// Each counts samples, unless it says otherwise. A new one needs its row in costs.cpp and a case in calibrate.cpp.
enum class Effort : std::uint8_t {
  row,             ///< Rows of each plane that is computed.
  interleave,      ///< Bytes that are split into channels, or joined.
  plain,           ///< Bytes through a cast, a sum or a comparison.
  arithmetic,      ///< Through a few float operations.
  lookup,          ///< In a table of bytes.
  wide_lookup,     ///< In a larger table.
  luma,            ///< Pixels.
  matrix,          ///< Pixels.
  curve,           ///< Through a series.
  hue,             ///< Pixels to or from HSV.
  window,          ///< Stencils, however small the image.
  chained,         ///< Under a stencil that shares its group.
  weighted,        ///< Under a window of weights.
  tap,             ///< Times the weights of a separable window.
  dense_tap,       ///< Times the weights of any other.
  box,             ///< Times the logarithm of the window's area.
  extremum,        ///< Bytes, times the same.
  shaped_tap,      ///< Bytes, times the height of a cross or a disk.
  large_window,    ///< Under a window that outgrows a GPU's registers.
  large_tap,       ///< Times its weights.
  tile,            ///< Tiles.
  tile_sample,     ///< Into a mean, a minimum or a maximum.
  ranked,          ///< Bytes into a rank.
  wide_ranked,     ///< Larger samples into a rank.
  network_median,  ///< Bytes, times the comparisons of a small window.
  sliding_median,  ///< Bytes under a larger one, times the root of its width.
  resampled,       ///< Of both passes' results.
  resample_tap,    ///< Times their weights.
  moved,           ///< Bytes.
  warped,          ///< Times the width of the filter.
  bilateral_tap,
  neighbourhood,  ///< Through a demosaic, or the search for ridges.
  looked_up,      ///< Through a table that the run itself made.
  counted,        ///< Into a histogram or into moments.
  linked,         ///< Through hysteresis.
  count,
};
constexpr auto effort_count = static_cast<std::size_t>(Effort::count);

/// One fused group.
struct Pass {
  double pixels = 0;
  double halo = 0;   ///< The rows above and below that a piece of it needs, as a share of its height.
  double bytes = 0;  ///< Read and written.
  std::array<double, effort_count> amounts{};

  double& operator[](Effort effort) { return amounts[static_cast<std::size_t>(effort)]; }
};

struct Work {
  explicit Work(const core::Schedule& schedule);

  /// Whether no band of it would fit in that much GPU memory, where 0 means no limit.
  [[nodiscard]] bool spills(std::size_t gpu_memory) const {
    return gpu_memory != 0 && most_bands < 2 &&
           input_bytes + output_bytes + working_bytes > static_cast<double>(gpu_memory);
  }

  std::vector<Pass> passes;
  double input_bytes = 0;  ///< Of the parts that are read.
  double output_bytes = 0;
  double working_bytes = 0;  ///< Of the images between passes.
  double compiled_launches = 0;
  double prebuilt_launches = 0;
  /// How many bands of rows it can be cut into before their halos add an eighth; 1 if each needs the whole image.
  double most_bands = 1;
};

/// The bytes of a group's ports for the whole image.
std::size_t bytes_of(const core::Schedule& schedule, const std::vector<core::Port>& ports);

}  // namespace pixlane::engine
