// For kernels that load many samples at once, and so decide beforehand whether a channel is aligned.
#pragma once

#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {

PIXLANE_FUNCTION bool is_aligned(const Channel& channel) {
  const u64 below_size = channel.type == SampleType::u8 ? 0 : channel.type == SampleType::f32 ? 3 : 1;
  return ((reinterpret_cast<u64>(channel.origin) | channel.row_stride | channel.pixel_stride) & below_size) == 0;
}

inline bool is_aligned(const Channels& channels) {
  return std::all_of(channels.list, channels.list + channels.count, [](const Channel& one) { return is_aligned(one); });
}

/// From any address. It is out of line, so that unrolled loops stay small.
__device__ __noinline__ inline float read_slowly(const std::byte* from, SampleType type) {
  return with_type(type, [&]<class T>(T) -> float { return read<T>(from); });
}

}  // namespace pixlane::gpu
