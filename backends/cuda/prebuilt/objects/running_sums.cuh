// Running sums over a whole grid, in two levels: each block sums its own threads, and one block then sums the blocks.
#pragma once

#include "backends/cuda/kernels/reduce.cuh"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {

/// All of a block's threads call it. It returns the sum over those before this one; `total` is that over all.
template <int Threads>
__device__ __forceinline__ u32 sum_before(u32 own, u32& total) {
  constexpr int warps = Threads / kernels::warp_size;
  __shared__ u32 of_warps[warps];
  const int lane = threadIdx.x % kernels::warp_size;
  const int warp = threadIdx.x / kernels::warp_size;
  const u32 through = kernels::warp_prefix(own);
  if (lane == kernels::warp_size - 1) of_warps[warp] = through;
  __syncthreads();
  u32 before = through - own;
  total = 0;
  for (int other = 0; other < warps; ++other) {
    total += of_warps[other];
    if (other < warp) before += of_warps[other];
  }
  __syncthreads();
  return before;
}

constexpr int summing_threads = 1024;

/// Each of `totals` becomes the sum of those before it, and one more after them the sum of all.
PIXLANE_KERNEL sum_blocks(u32* totals, u32 count) {
  u32 earlier = 0;
  for (u32 first = 0; first <= count; first += summing_threads) {
    const u32 index = first + threadIdx.x;
    u32 total = 0;
    const u32 before = sum_before<summing_threads>(index < count ? totals[index] : 0, total);
    if (index <= count) totals[index] = earlier + before;
    earlier += total;
  }
}

}  // namespace pixlane::gpu
