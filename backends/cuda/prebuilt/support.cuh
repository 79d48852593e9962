// What the prebuilt kernels share: reading and writing a channel, and launching.
#pragma once

#include <algorithm>
#include <cuda/launch>
#include <cuda/mdspan>
#include <cuda/std/mdspan>
#include <cuda/stream>
#include <string>

#include "api/program/sample_types.hpp"
#include "backends/cuda/prebuilt/channel.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {

using ops::i64;
using ops::u32;
using ops::u64;
using ops::u8;

__device__ inline std::byte* address(const Channel& channel, int x, int y) {
  return channel.origin + y * channel.row_stride + x * channel.pixel_stride;
}

// The single bytes are volatile, or the compiler merges the two branches of these into the aligned one.
template <class T>
__device__ T read(const std::byte* from) {
  if (reinterpret_cast<u64>(from) % sizeof(T) == 0) return __ldg(reinterpret_cast<const T*>(from));
  u32 bits = 0;
  for (int i = 0; i < sizeof(T); ++i) bits |= u32{reinterpret_cast<const volatile u8*>(from)[i]} << 8 * i;
  T sample;
  memcpy(&sample, &bits, sizeof sample);
  return sample;
}

template <class T>
__device__ void write(std::byte* to, T sample) {
  if (reinterpret_cast<u64>(to) % sizeof(T) == 0) {
    *reinterpret_cast<T*>(to) = sample;
  } else {
    u64 bits = 0;
    memcpy(&bits, &sample, sizeof sample);
    for (int i = 0; i < sizeof(T); ++i) reinterpret_cast<volatile u8*>(to)[i] = static_cast<u8>(bits >> 8 * i);
  }
}

/// The device's `with_sample_type`. Every thread takes the same branch. The host has refused the other types.
template <class Body>
__device__ __forceinline__ auto with_type(SampleType type, const Body& body) {
  if (type == SampleType::u8) return body(u8{});
  if (type == SampleType::f32) return body(float{});
  if (type == SampleType::u16) return body(ops::u16{});
  return body(ops::i16{});
}

/// A float holds every sample of every type exactly.
__device__ inline float read_any(const Channel& channel, int x, int y) {
  return with_type(channel.type, [&]<class T>(T) -> float { return read<T>(address(channel, x, y)); });
}

__device__ inline void write_any(const Channel& channel, int x, int y, float value) {
  with_type(channel.type, [&]<class T>(T) { write(address(channel, x, y), ops::round_to<T>(value)); });
}

/// A grid with a thread for each of `columns`. It has at most 65,535 rows, and kernels loop over the rest.
inline dim3 grid_for(i64 columns, i64 rows, int block) {
  return {static_cast<u32>(core::divide_up<i64>(columns, block)), static_cast<u32>(std::min<i64>(rows, 65535))};
}

/// Calls `body(x, y)` on the pixels that this thread has in such a grid.
template <class Body>
__device__ __forceinline__ void each_pixel_of(const Rect& rect, const Body& body) {
  const int x = rect.x + blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= rect.right()) return;
  for (int y = rect.y + blockIdx.y; y < rect.bottom(); y += gridDim.y) body(x, y);
}

template <class Config, class... Parameters, class... Arguments>
void launch_with(cudaStream_t stream, const Config& config, void (*kernel)(Parameters...),
                 const Arguments&... arguments) {
  try {
    cuda::launch(cuda::stream_ref(stream), config, kernel, arguments...);
  } catch (const std::exception& error) {
    throw BackendError(std::string("CUDA failed while launching a kernel: ") + error.what());
  }
}

template <int Block, class... Parameters, class... Arguments>
void launch_on(cudaStream_t stream, dim3 grid, void (*kernel)(Parameters...), const Arguments&... arguments) {
  launch_with(stream, cuda::make_config(cuda::grid_dims(grid), cuda::block_dims<Block>()), kernel, arguments...);
}

}  // namespace pixlane::gpu
