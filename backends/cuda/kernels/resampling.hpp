// What the host tells a resampling kernel, and how that kernel lays out its shared memory. Both sides compile this.
#pragma once

#include "backends/cuda/kernels/patches.hpp"

namespace pixlane::kernels {

constexpr int resample_threads = 256;
constexpr int sweep_threads = 128;

/// Along rows, a thread weighs one column of a *group* of rows. It loads their samples from shared memory in *cells*:
/// one *place* of four rows or channels, which is a sample or, in fixed point, a word of four. Eight neighbouring lanes
/// take the same place in the eight groups of a *slab*, so that no ratio makes them conflict in the banks.
struct ResampleShape {
  static constexpr int groups = 8;
  static constexpr int columns_at_once = resample_threads / groups;

  int taps;         ///< In a place, and in an element of weights.
  int place_bytes;  ///< Only bytes stay as they are. Other samples become floats.
  int sum_bytes;
  int channels;
  int rows;    ///< In a group.
  int chunk;   ///< Pixels of each of them that a thread loads.
  int stored;  ///< Pixels that a thread stores.

  [[nodiscard]] PIXLANE_FUNCTION constexpr int slab_rows() const { return groups * rows; }
  /// A group has these many cells at each place.
  [[nodiscard]] PIXLANE_FUNCTION constexpr int cells() const { return (rows * channels + 3) / 4; }
  /// The cells from one place of a slab to the next. One is spare, for the banks.
  [[nodiscard]] PIXLANE_FUNCTION constexpr int place_pitch() const { return groups * cells() + 1; }
  [[nodiscard]] PIXLANE_FUNCTION constexpr int slab_bytes(int pixels) const {
    return (pixels / taps * place_pitch() * 4 * place_bytes + 15) & -16;
  }
  /// The sums from one group to the next, if it has `its_rows` rows of them for each channel. Four are spare.
  [[nodiscard]] PIXLANE_FUNCTION constexpr int group_pitch(int its_rows, int width) const {
    return its_rows * channels * width + 4;
  }
};

struct Resampling {
  /// Where the patches of a single pass would overlap too much, the first sums go through device memory.
  enum class Pass : int { both, across, down };

  Patches patches;  ///< For `across`, they have the source's rows.
  Pass pass;
  int span;        ///< Pixels of each row that a block holds at once: whole chunks.
  u32 per_chunks;  ///< 2^31 over their number, rounded up.
  int slabs;       ///< That it holds at once.
  int parts;       ///< Threads that share one sum's taps: a power of two, and 1 unless sums are whole numbers.
  AxisWeights across, down;
  double divisor;
  void* between;  ///< The first sums, of the columns of `patches`.
  int first_row;  ///< Of those, divided by `ResampleShape::taps`.
  int kept_rows;
};

}  // namespace pixlane::kernels
