// What the prebuilt kernels share: reading and writing a channel, and launching.
#pragma once

#include <algorithm>

#include "api/program/sample_types.hpp"
#include "backends/cuda/kernels/batch.hpp"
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

PIXLANE_FUNCTION bool is_aligned(const Channel& channel) {
  const u64 below_size = channel.type == SampleType::u8 ? 0 : channel.type == SampleType::f32 ? 3 : 1;
  return ((reinterpret_cast<u64>(channel.origin) | channel.row_stride | channel.pixel_stride) & below_size) == 0;
}

inline bool is_aligned(const Channels& channels) {
  return std::all_of(channels.list, channels.list + channels.count, [](const Channel& one) { return is_aligned(one); });
}

/// Whether the samples of a row follow one another, channel by channel.
inline bool are_interleaved(const Channels& channels) {
  const Channel& first = channels.list[0];
  const int size = size_of(first.type);
  for (int c = 0; c < channels.count; ++c) {
    const Channel& own = channels.list[c];
    if (own.origin != first.origin + c * size || own.pixel_stride != channels.count * size ||
        own.row_stride != first.row_stride)
      return false;
  }
  return true;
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

/// A float holds every sample of every type exactly, or its bits.
__device__ inline float read_any(const Channel& channel, int x, int y) {
  return with_type(channel.type, [&]<class T>(T) -> float { return read<T>(address(channel, x, y)); });
}

__device__ inline void write_any(const Channel& channel, int x, int y, float value) {
  with_type(channel.type, [&]<class T>(T) { write(address(channel, x, y), ops::round_to<T>(value)); });
}

constexpr i64 most_grid_rows = 65535;

/// A grid with a thread for each of `columns`. Kernels loop over the rows beyond the most that it can have. In a batch
/// a grid may be higher than an image's own, but only where the image needs no such loop.
inline dim3 grid_for(i64 columns, i64 rows, int block) {
  return {static_cast<u32>(core::divide_up<i64>(columns, block)), static_cast<u32>(std::min(rows, most_grid_rows))};
}

/// Calls `body(x, y)` on the pixels that this thread has in such a grid.
template <class Body>
__device__ __forceinline__ void each_pixel_of(const Rect& rect, const Body& body) {
  const int x = rect.x + blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= rect.right()) return;
  for (int y = rect.y + blockIdx.y; y < rect.bottom(); y += gridDim.y) body(x, y);
}

/// The arguments of a kernel's body, as one.
template <class First, class... Rest>
struct Pack {
  static Pack of(const First& first, const Rest&... rest) { return {first, Pack<Rest...>::of(rest...)}; }
  template <auto Body, class... Earlier>
  __device__ __forceinline__ void call(const Earlier&... earlier) const {
    rest.template call<Body>(earlier..., first);
  }

  First first;
  Pack<Rest...> rest;
};

template <class First>
struct Pack<First> {
  static Pack of(const First& first) { return {first}; }
  template <auto Body, class... Earlier>
  __device__ __forceinline__ void call(const Earlier&... earlier) const {
    Body(earlier..., first);
  }

  First first;
};

template <int Threads, int FewestBlocks, auto Body, class Arguments>
__global__ void __launch_bounds__(Threads, (kernels::resident_blocks<Threads, FewestBlocks>))
    for_one_image(const __grid_constant__ Arguments arguments) {
  arguments.template call<Body>();
}

template <int Threads, int FewestBlocks, auto Body, class Arguments>
__global__ void __launch_bounds__(Threads, (kernels::resident_blocks<Threads, FewestBlocks>))
    for_many_images(const kernels::Entry<Arguments>* __restrict__ table) {
  if (table[blockIdx.z].has_this_block()) table[blockIdx.z].argument.template call<Body>();
}

/// The body of a prebuilt kernel. It knows nothing of `blockIdx.z`.
#define PIXLANE_KERNEL __device__ __forceinline__ void

struct Blocks {
  Blocks(dim3 its_grid, std::size_t bytes = 0)
      : grid(its_grid), shared_bytes(bytes) {}  // NOLINT(google-explicit-constructor)

  dim3 grid;
  std::size_t shared_bytes;
};

/// `FewestBlocks` limits the registers, so that as many blocks fit a multiprocessor; 0 leaves that to the compiler.
template <int Threads, auto Body, int FewestBlocks = 0, class... Arguments>
void launch_on(Launcher& launcher, const Blocks& blocks, const Arguments&... arguments) {
  using All = Pack<Arguments...>;
  const All all = All::of(arguments...);
  const void* kernel = launcher.takes_tables()
                           ? reinterpret_cast<const void*>(&for_many_images<Threads, FewestBlocks, Body, All>)
                           : reinterpret_cast<const void*>(&for_one_image<Threads, FewestBlocks, Body, All>);
  launcher.start({kernel, blocks.grid.x, blocks.grid.y, Threads, blocks.shared_bytes},
                 std::as_bytes(std::span(&all, 1)));
}

}  // namespace pixlane::gpu
