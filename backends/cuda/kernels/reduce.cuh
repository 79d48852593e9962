// Reducing one tile of a block: folds by a thread, and ranks by a warp. `sample(x, y)` gives the tile's samples, from
// its top left corner. The prebuilt kernels, which reduce all other tiles, use the smaller pieces.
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

/// The sum over this lane and those before it.
template <class Number>
__device__ __forceinline__ Number warp_prefix(Number value) {
  for (int step = 1; step < warp_size; step *= 2) {
    const Number earlier = __shfl_up_sync(all_lanes, value, step);
    value += threadIdx.x % warp_size >= step ? earlier : 0;
  }
  return value;
}

/// Bit 8 * b + i of the result is that bit of byte b of word i.
template <int Words>
__device__ __forceinline__ u32 bit_of_each_byte(const u32 (&words)[Words], int bit) {
  u32 ones = 0;
#pragma unroll
  for (int i = 0; i < Words; ++i) ones |= (i >= bit ? words[i] << (i - bit) : words[i] >> (bit - i)) & 0x01010101U << i;
  return ones;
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

/// For all but ranks.
template <class T, class Sample>
__device__ T reduce_by_thread(const Tile& tile, const Sample& sample, int width, int height) {
  constexpr int side = largest_thread_tile;
  if (is_float<T> && tile.statistic == Statistic::mean) {
    double sum = 0;
    for (int x = 0; x < width; ++x) {
      double column = 0;
      for (int y = 0; y < height; ++y) column += sample(x, y);
      sum += column;
    }
    return static_cast<T>(mean_of_floats(sum, width * height));
  }
  u64 folded = fold_start(tile.statistic);
#pragma unroll
  for (int i = 0; i < side * side; ++i) {
    if (i % side < width && i / side < height)
      folded = fold(tile.statistic, folded, ordinal(sample(i % side, i / side)));
  }
  return tile.statistic == Statistic::mean ? mean_of_ordinals<T>(folded, width * height)
                                           : from_ordinal<T>(static_cast<u32>(folded));
}

/// Finds an ordinal a byte at a time from the top. `count_digits(shift, found)` counts in the warp's own `counts` the
/// values of the byte at `shift`, among the samples whose higher bytes are `found`.
template <class CountDigits>
__device__ __forceinline__ u32 select_digits(int bytes, u32 rank, u32* counts, const CountDigits& count_digits) {
  const int lane = threadIdx.x % warp_size;
  // Each lane owns eight digits, in two groups of four that neighbouring lanes read without a bank conflict.
  auto* own = reinterpret_cast<uint4*>(counts) + lane;
  u32 found = 0;
  for (int shift = 8 * bytes - 8; shift >= 0; shift -= 8) {
    own[0] = own[warp_size] = uint4{};
    __syncwarp();
    count_digits(shift, found);
    __syncwarp();
    const uint4 low = own[0];
    const u32 low_total = warp_sum(low.x + low.y + low.z + low.w);
    const bool upper = rank >= low_total;
    const uint4 group = upper ? own[warp_size] : low;
    rank -= upper ? low_total : 0;
    const u32 total = group.x + group.y + group.z + group.w;
    const u32 through = warp_prefix(total);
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
  return found;
}

/// For ranks. Every lane calls this and gets the answer. `counts` is `digit_values` words of shared memory, aligned to
/// 16 bytes.
template <class T, class Sample>
__device__ T reduce_by_warp(const Tile& tile, const Sample& sample, int width, int height, u32* counts) {
  const auto rank = static_cast<u32>(tile.rank(width * height));
  return from_ordinal<T>(select_digits(sizeof(T), rank, counts, [&](int shift, u32 found) {
    each_ordinal<warp_size>(sample, width, height, threadIdx.x % warp_size, [&](u32 value) {
      if (sizeof(T) == 1 || value >> shift >> 8 == found) atomicAdd(counts + (value >> shift & 0xFF), 1U);
    });
  }));
}

}  // namespace pixlane::kernels
