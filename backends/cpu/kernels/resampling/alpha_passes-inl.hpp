// The passes of a resample that weights RGBA by alpha. A pixel's four floats are one block of a vector. Along rows,
// each block of four vectors has a row of its own, so that all take the same weights.
#if defined(PIXLANE_CPU_ALPHA_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_ALPHA_PASSES_INL
#undef PIXLANE_CPU_ALPHA_PASSES_INL
#else
#define PIXLANE_CPU_ALPHA_PASSES_INL
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "backends/cpu/kernels/alpha.hpp"
#include "backends/cpu/kernels/vectors/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

constexpr int alpha_band = PIXLANE_HAS_VECTORS ? four_samples / max_channels : 1;

/// One column of a band's rows, weighted.
struct alignas(64) WeightedColumn {
  float samples[alpha_band * max_channels];
};

/// Rows of whole pixels, and where their sums go. Each source row can be read `AlphaBand::slack` pixels further.
struct AlphaBand {
  static constexpr int slack = 4;

  std::array<const std::byte*, alpha_band> in, upcoming;  ///< At the column `left`.
  std::array<std::byte*, alpha_band> out;
  int left;
  int first, count;  ///< The results.
  std::span<WeightedColumn>
      columns;  ///< A ring, whose length is a power of two that holds a result's taps and `slack`.
  float scale;
};

#if PIXLANE_HAS_VECTORS

/// For each block, its opacity in the lanes of colours, and 1 in that of alpha.
class Opacity {
 public:
  explicit HWY_INLINE Opacity(float scale) {
    alignas(16) const float gains[] = {scale, scale, scale, 0};
    alignas(16) static constexpr float offsets[] = {0, 0, 0, 1};
    gains_ = hn::LoadDup128(Floats(), gains);
    offsets_ = hn::LoadDup128(Floats(), offsets);
  }

  HWY_INLINE FloatVector operator()(FloatVector pixels) const {
    return multiply_add(hn::Broadcast<rgba_colours>(pixels), gains_, offsets_);
  }

 private:
  FloatVector gains_, offsets_;
};

/// Weights the columns that 16 bytes hold, from `x` on, and returns the column after them.
template <class T>
HWY_INLINE int weigh_columns(const AlphaBand& band, int x) {
  constexpr int blocks = alpha_band / 4;
  constexpr int pixels = phases_of<T>;
  alignas(16) static constexpr auto picks = [] {
    std::array<std::uint32_t, pixels * max_channels> all{};
    for (std::uint32_t i = 0; i < all.size(); ++i) all[i] = sizeof(T) == 1 ? 0x80808000 + i : 0x80800100 + 0x202 * i;
    return all;
  }();
  const Opacity opacity(band.scale);
  const std::ptrdiff_t at = std::ptrdiff_t{x - band.left} * max_channels * sizeof(T);
  // Four steps are a cache line of each row.
  for (int i = 0; i < blocks; ++i) __builtin_prefetch(band.upcoming[at / 16 % 4 * blocks + i] + at, 0, 2);
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    const WordVector bytes = load_blocks([&](int block) PIXLANE_INLINE { return band.in[k * blocks + block] + at; });
#pragma GCC unroll 4
    for (int i = 0; i < pixels; ++i) {
      const auto own = hn::LoadDup128(hn::RebindToUnsigned<Words>(), &picks[i * max_channels]);
      const FloatVector pixel = hn::ConvertTo(Floats(), hn::TableLookupBytesOr0(bytes, hn::BitCast(Words(), own)));
      hn::Store(pixel * opacity(pixel), Floats(),
                band.columns[(x + i) & (band.columns.size() - 1)].samples + k * word_lanes);
    }
  }
  return x + pixels;
}

template <class Real>
HWY_INLINE void add_columns(const AlphaBand& band, core::Taps taps, const Real* weights, int result) {
  const hn::ScalableTag<Real> d;
  constexpr int lanes = hn::MaxLanes(d);
  std::array<hn::Vec<decltype(d)>, four_samples / lanes> sums;
  sums.fill(hn::Set(d, ops::FloatingPoint<Real>::start));
  for (int tap = 0; tap < taps.count; ++tap) {
    const float* column = band.columns[(taps.first + tap) & (band.columns.size() - 1)].samples;
#pragma GCC unroll 8
    for (int k = 0; k < four_samples / lanes; ++k) {
      const auto samples = hn::Load(hn::Rebind<float, decltype(d)>(), column + k * lanes);
      if constexpr (ops::is_float<Real>) {
        sums[k] = multiply_add(hn::Set(d, weights[tap]), samples, sums[k]);
      } else {
        sums[k] = hn::MulAdd(hn::Set(d, weights[tap]), hn::PromoteTo(d, samples), sums[k]);
      }
    }
  }
  constexpr std::size_t pixel_bytes = max_channels * sizeof(Real);
  if constexpr (ops::is_float<Real>) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      store_blocks(hn::BitCast(Words(), sums[k]), [&](int block) PIXLANE_INLINE {
        return band.out[k * alpha_band / 4 + block] + result * pixel_bytes;
      });
    }
  } else {
    std::array<Real, four_samples> all;
    for (int k = 0; k < four_samples / lanes; ++k) hn::StoreU(sums[k], d, &all[k * lanes]);
    for (int row = 0; row < alpha_band; ++row)
      std::memcpy(band.out[row] + result * pixel_bytes, &all[row * max_channels], pixel_bytes);
  }
}

/// It may write a few pixels too many.
template <class T>
void unweigh_row(const float* sums, float scale, std::byte* out, int pixels) {
  const Opacity opacity(scale);
  for (int x = 0; x < pixels * max_channels; x += four_samples) {
    Four found;
    for (int k = 0; k < 4; ++k) {
      const FloatVector weighted = hn::LoadU(Floats(), sums + x + k * word_lanes);
      const FloatVector divisor = opacity(weighted);
      found[k] = hn::IfThenZeroElse(divisor == all(0), weighted / divisor);
    }
    store_four<1, false>(found, reinterpret_cast<T*>(out) + x);
  }
}

#else

template <class T>
int weigh_columns(const AlphaBand& band, int x) {
  float* pixel = band.columns[x & (band.columns.size() - 1)].samples;
  std::copy_n(reinterpret_cast<const T*>(band.in[0]) + (x - band.left) * max_channels, max_channels, pixel);
  weigh_pixel(pixel, band.scale);
  return x + 1;
}

template <class Real>
void add_columns(const AlphaBand& band, core::Taps taps, const Real* weights, int result) {
  using Arithmetic = ops::FloatingPoint<Real>;
  for (int c = 0; c < max_channels; ++c) {
    Real sum = Arithmetic::start;
    for (int tap = 0; tap < taps.count; ++tap)
      sum = Arithmetic::add(sum, weights[tap], band.columns[(taps.first + tap) & (band.columns.size() - 1)].samples[c]);
    reinterpret_cast<Real*>(band.out[0])[result * max_channels + c] = sum;
  }
}

template <class T>
void unweigh_row(const float* sums, float scale, std::byte* out, int pixels) {
  for (int x = 0; x < pixels * max_channels; x += max_channels) {
    std::array pixel{sums[x], sums[x + 1], sums[x + 2], sums[x + 3]};
    unweigh_pixel(pixel.data(), scale);
    for (int c = 0; c < max_channels; ++c) reinterpret_cast<T*>(out)[x + c] = ops::round_to<T>(pixel[c]);
  }
}

#endif

/// Columns are weighted just before their first use, so they stay in the first-level cache, and unread ones cost
/// nothing.
template <class T, class Real>
void weigh_along_rows(const core::WeightTable<Real>& table, const AlphaBand& given) {
  const AlphaBand band = given;  // A copy, which the stores below cannot change.
  for (int i = 0, next = 0; i < band.count; ++i) {
    const core::Taps taps = table.taps[band.first + i];
    for (next = std::max(next, taps.first); next < taps.end();) next = weigh_columns<T>(band, next);
    add_columns(band, taps, table.of(band.first + i), i);
  }
}

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
