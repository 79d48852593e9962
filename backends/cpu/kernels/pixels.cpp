// Row kernels that move pixels between the caller's memory and planes in working memory.
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/pixels.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

[[maybe_unused]] HWY_INLINE void prefetch_beyond(const void* pixels, std::size_t bytes) {
  // Far enough to hide the memory's latency, and to cross the page ends at which the hardware's prefetcher stops.
  constexpr std::size_t ahead = 2048;
  for (std::size_t line = 0; line < bytes; line += 64)
    __builtin_prefetch(static_cast<const char*>(pixels) + ahead + line);
}

// Here `T` is an unsigned integer of a sample's size. The caller's pixels need not be aligned to it.
template <class T, int Channels>
void split(const std::byte* pixels, std::ptrdiff_t pixel_stride, std::byte* const* planes, int count) {
  std::array<T*, Channels> rows;
  for (int c = 0; c < Channels; ++c) rows[c] = reinterpret_cast<T*>(planes[c]);
  int i = 0;
  if (pixel_stride == Channels * sizeof(T)) {
    if constexpr (Channels == 1) {
      std::memcpy(rows[0], pixels, count * sizeof(T));
      return;
    } else if constexpr (HWY_TARGET != HWY_SCALAR) {
      const hn::ScalableTag<T> d;
      const auto lanes = static_cast<int>(hn::Lanes(d));
      for (; i + lanes <= count; i += lanes) {
        const auto* from = reinterpret_cast<const T*>(pixels + i * pixel_stride);
        prefetch_beyond(from, Channels * lanes * sizeof(T));
        std::array<hn::Vec<decltype(d)>, Channels> v;
        if constexpr (Channels == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
        if constexpr (Channels == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
        if constexpr (Channels == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
        for (int c = 0; c < Channels; ++c) hn::StoreU(v[c], d, rows[c] + i);
      }
    }
  }
  for (; i < count; ++i) {
    for (int c = 0; c < Channels; ++c) std::memcpy(rows[c] + i, pixels + i * pixel_stride + c * sizeof(T), sizeof(T));
  }
}

// The arithmetic runs while the next pixels are on their way from memory, which two separate steps would not do.
template <int Channels, bool BlueFirst>
void split_to_luma(const std::byte* pixels, std::ptrdiff_t pixel_stride, std::byte* const* planes, int count) {
  constexpr int red = BlueFirst ? 2 : 0;
  const auto* from = reinterpret_cast<const ops::u8*>(pixels);
  auto* luma = reinterpret_cast<ops::u8*>(planes[0]);
  int i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<ops::u8> d;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  for (; pixel_stride == Channels && i + lanes <= count; i += lanes, from += Channels * lanes) {
    prefetch_beyond(from, Channels * lanes);
    std::array<hn::Vec<decltype(d)>, Channels> v;
    if constexpr (Channels == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    if constexpr (Channels == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
    hn::StoreU(luma_of_bytes(v[red], v[1], v[2 - red]), d, luma + i);
  }
#endif
  for (; i < count; ++i, from += pixel_stride)
    ops::Luma{}(std::array{from[red], from[1], from[2 - red]}.data(), luma + i);
}

SplitKernel find_luma(int channels, bool blue_first) {
  if (channels == 3) return blue_first ? split_to_luma<3, true> : split_to_luma<3, false>;
  return blue_first ? split_to_luma<4, true> : split_to_luma<4, false>;
}

void double_bytes(const RowTask& task) {
  const ops::u8* __restrict in = input_of<ops::u8>(task) + task.x;
  ops::u8* __restrict out = output_of<ops::u8>(task) + task.x;
  if (task.x == 1) out[-1] = in[-1];
  const int count = task.count - task.x;
  for (std::ptrdiff_t i = 0; i < count / 2; ++i) out[2 * i] = out[2 * i + 1] = in[i];
  if (count % 2 == 1) out[count - 1] = in[count / 2];
}

template <class T, int Channels>
void merge(const std::byte* const* planes, std::byte* pixels, std::ptrdiff_t pixel_stride, int count) {
  std::array<const T*, Channels> rows;
  for (int c = 0; c < Channels; ++c) rows[c] = reinterpret_cast<const T*>(planes[c]);
  int i = 0;
  if (pixel_stride == Channels * sizeof(T)) {
    if constexpr (Channels == 1) {
      std::memcpy(pixels, rows[0], count * sizeof(T));
      return;
    } else if constexpr (HWY_TARGET != HWY_SCALAR) {
      const hn::ScalableTag<T> d;
      const auto lanes = static_cast<int>(hn::Lanes(d));
      for (; i + lanes <= count; i += lanes) {
        auto* to = reinterpret_cast<T*>(pixels + i * pixel_stride);
        std::array<hn::Vec<decltype(d)>, Channels> v;
        for (int c = 0; c < Channels; ++c) v[c] = hn::LoadU(d, rows[c] + i);
        if constexpr (Channels == 2) hn::StoreInterleaved2(v[0], v[1], d, to);
        if constexpr (Channels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, to);
        if constexpr (Channels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, to);
      }
    }
  }
  for (; i < count; ++i) {
    for (int c = 0; c < Channels; ++c) std::memcpy(pixels + i * pixel_stride + c * sizeof(T), rows[c] + i, sizeof(T));
  }
}

// Whole cache lines are written without first being read, which saves a third of the memory traffic of a copy.
void stream(const std::byte* from, std::byte* to, std::size_t bytes) {
  std::size_t done = 0;
  if constexpr (HWY_TARGET != HWY_SCALAR) {
    constexpr std::size_t line = 64;
    const hn::ScalableTag<std::uint8_t> d;
    done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
    std::memcpy(to, from, done);
    for (const std::size_t end = done + (bytes - done) / line * line; done < end; done += hn::Lanes(d)) {
      hn::Stream(hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + done)), d,
                 reinterpret_cast<std::uint8_t*>(to + done));
    }
  }
  std::memcpy(to + done, from + done, bytes - done);
}

void flush() { hwy::FlushStream(); }

template <class T>
PixelKernels for_channels(int channels) {
  switch (channels) {
    case 1: return {split<T, 1>, merge<T, 1>, stream, flush};
    case 2: return {split<T, 2>, merge<T, 2>, stream, flush};
    case 3: return {split<T, 3>, merge<T, 3>, stream, flush};
    default: return {split<T, 4>, merge<T, 4>, stream, flush};
  }
}

PixelKernels find_pixels(SampleType type, int channels) {
  if (size_of(type) == 1) return for_channels<std::uint8_t>(channels);
  return size_of(type) == 2 ? for_channels<std::uint16_t>(channels) : for_channels<std::uint32_t>(channels);
}

RowKernel find_widen() { return double_bytes; }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

SplitKernel luma_kernel(Target target, int channels, bool blue_first) {
  return PIXLANE_FOR_TARGET(target, find_luma)(channels, blue_first);
}

RowKernel widen_kernel(Target target) { return PIXLANE_FOR_TARGET(target, find_widen)(); }

PixelKernels pixel_kernels(Target target, SampleType type, int channels) {
  return PIXLANE_FOR_TARGET(target, find_pixels)(type, channels);
}

}  // namespace pixlane::cpu
#endif
