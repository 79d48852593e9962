// What the prebuilt tile reductions share. All but a float mean work on ordinals, so no kernel depends on the type.
#pragma once

#include "backends/cuda/kernels/reduce.cuh"
#include "backends/cuda/prebuilt/sample_lines.cuh"

namespace pixlane::gpu {

/// Up to this size, a warp's registers hold a tile.
constexpr int largest_small_tile = 32;

struct TileWork {
  Lines inputs[max_channels];  ///< For a luma, red, green and blue make one output.
  Lines outputs[max_channels];
  int channels;  ///< Of the outputs.
  Rect tiles;
  int right, bottom;  ///< Of their pixels.
  ops::Tile tile;
  SampleType type;
  u32 filler;  ///< The bits of a sample that changes no result. For a rank it sorts after all that count.

  [[nodiscard]] __host__ __device__ bool ranks() const { return tile.statistic == ops::Statistic::rank; }
  [[nodiscard]] __host__ __device__ bool adds_floats() const {
    return tile.statistic == ops::Statistic::mean && type == SampleType::f32;
  }

  [[nodiscard]] __device__ Rect pixels_of(int column, int row) const {
    const int x = column * tile.size;
    const int y = row * tile.size;
    return {x, y, min(tile.size, right - x), min(tile.size, bottom - y)};
  }

  template <int N>
  __device__ __forceinline__ void make_ordinals(u32 (&bits)[N]) const {
    if (type == SampleType::f32) {
#pragma unroll
      for (u32& each : bits) each = ops::ordinal(ops::float_from(each));
    } else if (type == SampleType::i16) {
#pragma unroll
      for (u32& each : bits) each ^= 0x8000;
    }
  }

  /// Calls `body(combine)` with the function that a minimum, a maximum or an integer mean folds ordinals with.
  template <class Body>
  __device__ __forceinline__ void with_fold(const Body& body) const {
    if (tile.statistic == ops::Statistic::minimum) return body([](u32 a, u32 b) { return min(a, b); });
    if (tile.statistic == ops::Statistic::maximum) return body([](u32 a, u32 b) { return max(a, b); });
    body([](u32 a, u32 b) { return a + b; });
  }

  template <int N>
  [[nodiscard]] __device__ __forceinline__ u32 fold(const u32 (&ordinals)[N]) const {
    u32 folded = ordinals[0];
    with_fold([&](const auto& combine) {
#pragma unroll
      for (int i = 1; i < N; ++i) folded = combine(folded, ordinals[i]);
    });
    return folded;
  }

  /// The ordinal that `count` folded samples give.
  template <class Number>
  [[nodiscard]] __device__ u32 finish(Number folded, Number count) const {
    return static_cast<u32>(tile.statistic == ops::Statistic::mean ? (folded + count / 2) / count : folded);
  }
  [[nodiscard]] static __device__ u32 finish_floats(double sum, u64 count) {
    return ops::ordinal(ops::mean_of_floats(sum, count));
  }

  [[nodiscard]] __device__ u32 bits_of(u32 ordinal) const {
    if (type == SampleType::f32) return ops::bits_of(ops::from_ordinal<float>(ordinal));
    return type == SampleType::i16 ? ordinal ^ 0x8000 : ordinal;
  }
  __device__ void store(int channel, int column, int row, u32 ordinal) const {
    SampleLine::down(outputs[channel], column, row).store({bits_of(ordinal)}, 1);
  }
};

void reduce_small_tiles(const TileWork& work, bool luma, Launcher& launcher);

/// The work needs no channels yet.
std::size_t large_tiles_scratch(const TileWork& work);
void reduce_large_tiles(const TileWork& work, std::byte* scratch, Launcher& launcher);

}  // namespace pixlane::gpu
