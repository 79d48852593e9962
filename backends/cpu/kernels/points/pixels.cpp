// Row kernels that move pixels between the caller's memory and planes in working memory.
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/points/pixels.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

[[maybe_unused]] HWY_INLINE void prefetch_beyond(const void* pixels, std::size_t bytes) {
  // Far enough to hide the memory's latency, and to cross the page ends at which the hardware's prefetcher stops.
  constexpr std::size_t ahead = 2048;
  prefetch_lines(static_cast<const char*>(pixels) + ahead, static_cast<std::ptrdiff_t>(bytes));
}

// Here `T` has a sample's size. The caller's pixels need not be aligned to it.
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
  // A mirrored border, which compilers vectorise only if they know the stride.
  if (Channels == 1 && pixel_stride == -std::ptrdiff_t{sizeof(T)}) {
    std::byte* __restrict to = planes[0];
    for (std::ptrdiff_t x = 0; x < count; ++x) std::memcpy(to + x * sizeof(T), pixels - x * sizeof(T), sizeof(T));
    return;
  }
  for (; i < count; ++i) {
    for (int c = 0; c < Channels; ++c) std::memcpy(rows[c] + i, pixels + i * pixel_stride + c * sizeof(T), sizeof(T));
  }
}

#ifdef PIXLANE_X86
// Part `k` of four vectors' worth of pixels, with red, green, green and blue in each word.
template <int Channels, bool BlueFirst>
HWY_INLINE WordVector spread_pixels(const ops::u8* pixels, int k) {
  const ops::u8* first = pixels + k * Channels * word_lanes;
  // Each block gets four pixels, and no load goes beyond the last.
  constexpr int skipped = Channels == 3 && HWY_TARGET == HWY_AVX2 ? 4 : 0;
  alignas(64) static constexpr std::array<std::int32_t, word_lanes> picks = [] {
    std::array<std::int32_t, word_lanes> words{};
    for (int i = 0; i < word_lanes; ++i)
      words[i] = (BlueFirst ? 0x00010102 : 0x02010100) + 0x01010101 * (i % 4 * Channels + i / 4 * skipped);
    return words;
  }();
  WordVector blocks;
  if constexpr (Channels == 4) {
    blocks = load_words(first);
  } else {
#if HWY_TARGET == HWY_AVX2
    blocks = load_blocks([&](int block) PIXLANE_INLINE { return first + 8 * block; });
#else
    alignas(64) static constexpr std::int32_t order[2][16] = {{0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11},
                                                              {4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12, 12, 13, 14, 15, 15}};
    blocks = hn::TableLookupLanes(load_words(first - k / 3 * 16), hn::SetTableIndices(Words(), order[k / 3]));
#endif
  }
  return hn::TableLookupBytes(blocks, load_words(picks.data()));
}

// The weights factor so that bytes multiply bytes, and halves multiply halves.
HWY_INLINE WordVector luma_of_spread(WordVector pixels) {
  static_assert(426 * 23 == ops::Luma::red && 426 * 66 - 83 * 107 == ops::Luma::green && 83 * 45 == ops::Luma::blue);
  const WordVector bytes = hn::Set(Words(), 23 | 66 << 8 | (256 - 107) << 16 | 45 << 24);
  const WordVector halves{PIXLANE_X86(maddubs_epi16)(pixels.raw, bytes.raw)};
  return hn::ShiftRight<ops::Luma::shift>(products_of_halves(halves, hn::Set(Words(), 426 | 83 << 16)) +
                                          hn::Set(Words(), ops::Luma::half));
}
#endif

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
#ifdef PIXLANE_X86
    std::array<WordVector, 4> words;
    for (int k = 0; k < 4; ++k) words[k] = luma_of_spread(spread_pixels<Channels, BlueFirst>(from, k));
    store_saturated<false>(words, luma + i);
#else
    std::array<hn::Vec<decltype(d)>, Channels> v;
    if constexpr (Channels == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    if constexpr (Channels == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
    hn::StoreU(luma_of_bytes(v[red], v[1], v[2 - red]), d, luma + i);
#endif
  }
#endif
  for (; i < count; ++i, from += pixel_stride)
    ops::Luma{}(std::array{from[red], from[1], from[2 - red]}.data(), luma + i);
}

SplitKernel find_luma(int channels, bool blue_first) {
  if (channels == 3) return blue_first ? split_to_luma<3, true> : split_to_luma<3, false>;
  return blue_first ? split_to_luma<4, true> : split_to_luma<4, false>;
}

template <class T>
void double_samples(const RowTask& task) {
  const T* __restrict in = input_of<T>(task) + task.x;
  T* __restrict out = output_of<T>(task) + task.x;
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
    case 2: return {split<T, 2>, merge<T, 2>, stream, flush};
    case 3: return {split<T, 3>, merge<T, 3>, stream, flush};
    default: return {split<T, 4>, merge<T, 4>, stream, flush};
  }
}

PixelKernels find_pixels(SampleType type, int channels) {
  if (size_of(type) == 1) return for_channels<std::uint8_t>(channels);
  return size_of(type) == 2 ? for_channels<std::uint16_t>(channels) : for_channels<std::uint32_t>(channels);
}

PixelKernels find_whole_pixels(int bytes) {
  const auto of = []<std::size_t Bytes>() {
    using Pixel = std::array<std::byte, Bytes>;
    return PixelKernels{split<Pixel, 1>, merge<Pixel, 1>, stream, flush};
  };
  switch (bytes) {
    case 1: return of.operator()<1>();
    case 2: return of.operator()<2>();
    case 3: return of.operator()<3>();
    case 4: return of.operator()<4>();
    case 6: return of.operator()<6>();
    case 8: return of.operator()<8>();
    case 12: return of.operator()<12>();
    default: return of.operator()<16>();
  }
}

RowKernel find_widen(SampleType type) {
  return type == SampleType::u8 ? double_samples<ops::u8> : double_samples<ops::u16>;
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

SplitKernel luma_kernel(Target target, int channels, bool blue_first) {
  return PIXLANE_FOR_TARGET(target, find_luma)(channels, blue_first);
}

RowKernel widen_kernel(Target target, SampleType type) { return PIXLANE_FOR_TARGET(target, find_widen)(type); }

PixelKernels pixel_kernels(Target target, SampleType type, int channels) {
  if (channels == 1) return whole_pixel_kernels(target, size_of(type));
  return PIXLANE_FOR_TARGET(target, find_pixels)(type, channels);
}

PixelKernels whole_pixel_kernels(Target target, int bytes) {
  return PIXLANE_FOR_TARGET(target, find_whole_pixels)(bytes);
}

}  // namespace pixlane::cpu
#endif
