// Reducing one tile, by a thread or by a warp. `sample(x, y)` gives the tile's samples, from its top left corner.
#pragma once

#include "api/ops/tile.hpp"
#include "backends/cuda/kernels/arguments.hpp"

namespace pixlane::kernels {

__device__ __forceinline__ u32 warp_sum(u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(all_lanes, value);
#else
  for (int step = 1; step < warp_size; step *= 2) value += __shfl_xor_sync(all_lanes, value, step);
  return value;
#endif
}

/// Shares a tile's samples out among `Team` threads, neighbours to neighbours, and calls `use(ordinal)` on each.
template <int Team, class Sample, class Use>
__device__ __forceinline__ void each_ordinal(const Sample& sample, int width, int height, int member, const Use& use) {
  constexpr int batch = 4;  // Loads in flight.
  const int step_y = Team / width;
  const int step_x = Team - step_y * width;
  int y = member / width;
  int x = member - y * width;
  while (y < height) {
    u32 ordinals[batch];
    bool inside[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      inside[k] = y < height;
      ordinals[k] = ordinal(sample(x, min(y, height - 1)));
      x += step_x;
      y += step_y + (x >= width ? 1 : 0);
      x -= x >= width ? width : 0;
    }
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (inside[k]) use(ordinals[k]);
    }
  }
}

/// What a minimum, a maximum and an integer mean start from, and how they take in an ordinal or one another.
__device__ __forceinline__ u64 fold_start(Statistic statistic) { return statistic == Statistic::minimum ? ~u64{0} : 0; }

__device__ __forceinline__ u64 fold(Statistic statistic, u64 a, u64 b) {
  return statistic == Statistic::mean ? a + b : (statistic == Statistic::minimum ? smaller(a, b) : larger(a, b));
}

template <class T>
__device__ __forceinline__ T fold_end(Statistic statistic, u64 value, u64 count) {
  return statistic == Statistic::mean ? mean_of_ordinals<T>(value, count) : from_ordinal<T>(static_cast<u32>(value));
}

template <class Sample>
__device__ __forceinline__ double column_sum(const Sample& sample, int x, int height) {
  double sum = 0;
  for (int y = 0; y < height; ++y) sum += sample(x, y);
  return sum;
}

template <class T, class Sample>
__device__ T reduce_by_thread(const Tile& tile, const Sample& sample, int width, int height) {
  constexpr int side = largest_thread_tile;
  if (is_float<T> && tile.statistic == Statistic::mean) {
    double sum = 0;
    for (int x = 0; x < width; ++x) sum += column_sum(sample, x, height);
    return static_cast<T>(mean_of_floats(sum, width * height));
  }
  u32 ordinals[side * side];
  u64 folded = fold_start(tile.statistic);
#pragma unroll
  for (int i = 0; i < side * side; ++i) {
    const bool inside = i % side < width && i / side < height;
    ordinals[i] = inside ? ordinal(sample(i % side, i / side)) : ~0U;
    if (inside) folded = fold(tile.statistic, folded, ordinals[i]);
  }
  if (tile.statistic != Statistic::rank) return fold_end<T>(tile.statistic, folded, width * height);
  const auto rank = static_cast<u32>(tile.rank(width * height));
  u32 found = 0;
  for (u32 bit = 1U << (8 * sizeof(T) - 1); bit != 0; bit >>= 1) {
    u32 below = 0;
#pragma unroll
    for (const u32 value : ordinals) below += value < (found | bit) ? 1 : 0;
    if (below <= rank) found |= bit;
  }
  return from_ordinal<T>(found);
}

/// Finds the answer a byte at a time from the top, counting that byte's values in the warp's own `counts`.
template <class T, class Sample>
__device__ T select_by_warp(const Sample& sample, int width, int height, u32 rank, u32* counts) {
  const int lane = threadIdx.x % warp_size;
  // Each lane owns eight digits, in two groups of four that neighbouring lanes read without a bank conflict.
  auto* own = reinterpret_cast<uint4*>(counts) + lane;
  u32 found = 0;
  for (int shift = 8 * sizeof(T) - 8; shift >= 0; shift -= 8) {
    own[0] = own[warp_size] = uint4{};
    __syncwarp();
    each_ordinal<warp_size>(sample, width, height, lane, [&](u32 value) {
      if (sizeof(T) == 1 || value >> shift >> 8 == found) atomicAdd(counts + (value >> shift & 0xFF), 1U);
    });
    __syncwarp();
    const uint4 low = own[0];
    const u32 low_total = warp_sum(low.x + low.y + low.z + low.w);
    const bool upper = rank >= low_total;
    const uint4 group = upper ? own[warp_size] : low;
    rank -= upper ? low_total : 0;
    const u32 total = group.x + group.y + group.z + group.w;
    u32 through = total;
    for (int step = 1; step < warp_size; step *= 2) {
      const u32 earlier = __shfl_up_sync(all_lanes, through, step);
      through += lane >= step ? earlier : 0;
    }
    const int owner = __popc(__ballot_sync(all_lanes, through <= rank));
    u32 rest = rank - (through - total);
    u32 digit = (upper ? digit_values / 2 : 0) + 4 * lane;
    const u32 first_three[] = {group.x, group.y, group.z};
    bool passed = true;
#pragma unroll
    for (const u32 count : first_three) {
      passed = passed && rest >= count;
      rest -= passed ? count : 0;
      digit += passed ? 1 : 0;
    }
    found = found << 8 | __shfl_sync(all_lanes, digit, owner);
    rank = __shfl_sync(all_lanes, rest, owner);
    __syncwarp();
  }
  return from_ordinal<T>(found);
}

/// Every lane calls this and gets the answer. `counts` is `digit_values` words of shared memory, aligned to 16 bytes.
template <class T, class Sample>
__device__ T reduce_by_warp(const Tile& tile, const Sample& sample, int width, int height, u32* counts) {
  const int lane = threadIdx.x % warp_size;
  const u32 count = width * height;
  if (tile.statistic == Statistic::rank)
    return select_by_warp<T>(sample, width, height, static_cast<u32>(tile.rank(count)), counts);
  if (is_float<T> && tile.statistic == Statistic::mean) {
    double sum = 0;
    for (int first = 0; first < width; first += warp_size) {
      const double column = first + lane < width ? column_sum(sample, first + lane, height) : 0;
      for (int i = 0; i < min(warp_size, width - first); ++i) sum += __shfl_sync(all_lanes, column, i);
    }
    return static_cast<T>(mean_of_floats(sum, count));
  }
  u64 value = fold_start(tile.statistic);
  each_ordinal<warp_size>(sample, width, height, lane, [&](u32 next) { value = fold(tile.statistic, value, next); });
  for (int step = 1; step < warp_size; step *= 2)
    value = fold(tile.statistic, value, __shfl_xor_sync(all_lanes, value, step));
  return fold_end<T>(tile.statistic, value, count);
}

}  // namespace pixlane::kernels
