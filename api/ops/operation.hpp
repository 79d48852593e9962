// What every operation says of itself. The planner, the regions and the cost model ask this, and list no types:
//
// - `reads()`: how it reads its source;
// - `mixes_planes()`: whether a result depends on other planes than the one at its own position;
// - `price(meter)`: the work that it takes.
#pragma once

#include "api/ops/sample.hpp"

namespace pixlane::ops {

enum class Reads : u8 {
  own_pixel,
  window,              ///< Round each pixel.
  footprint,           ///< A rectangle that follows from the result's.
  anywhere,            ///< Each result by itself, at places that only the samples tell.
  tile,                ///< Each result folds a square of pixels, as they come.
  everything_in_turn,  ///< The results fold the whole image, as it comes.
  everything,          ///< The results depend on the whole image, which must all be there.
};

/// Each counts samples, unless it says otherwise. A new one needs its row in engine/cost/costs.cpp and a case in
/// engine/cost/calibrate.cpp.
enum class Effort : u8 {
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
  connected,      ///< Pixels into sets.
  distant,        ///< Pixels into distances.
  flooded,        ///< Pixels through a watershed.
  surveyed,       ///< Pixels into a table of objects.
  count,
};
inline constexpr auto effort_count = static_cast<decltype(sizeof(int))>(Effort::count);

/// Tells an operation how large its node is, and adds up the work that it names.
struct Meter {
  struct Side {
    double width, height;
    int sample_bytes;
  };

  Side source, result;
  double planes;       ///< Of the result.
  bool shares_group;   ///< Whether the node is fused with others.
  bool follows_point;  ///< Whether the one before it there is a point operation.

  double amounts[effort_count];
  double prebuilt_launches, compiled_launches;  ///< The latter are beside its group's own kernel.

  [[nodiscard]] PIXLANE_FUNCTION double pixels() const { return result.width * result.height; }
  [[nodiscard]] PIXLANE_FUNCTION double samples() const { return planes * pixels(); }
  [[nodiscard]] PIXLANE_FUNCTION double source_samples() const { return planes * source.width * source.height; }
  /// Of the result, in the wider of the two types.
  [[nodiscard]] PIXLANE_FUNCTION double bytes() const {
    return samples() * larger(source.sample_bytes, result.sample_bytes);
  }
  [[nodiscard]] PIXLANE_FUNCTION bool reads_bytes() const { return source.sample_bytes == 1; }

  PIXLANE_FUNCTION void add(Effort effort, double amount) { amounts[static_cast<int>(effort)] += amount; }
  /// For a node that has kernels of its own.
  PIXLANE_FUNCTION void add_kernels(int launches) {
    add(Effort::window, launches);
    prebuilt_launches += launches;
  }
};

}  // namespace pixlane::ops
