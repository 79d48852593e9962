// Resampling's passes on taps that have been picked out of their rows.
#if defined(PIXLANE_CPU_PICKED_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_PICKED_PASSES_INL
#undef PIXLANE_CPU_PICKED_PASSES_INL
#else
#define PIXLANE_CPU_PICKED_PASSES_INL
#endif

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/kernels/pair_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

#if PIXLANE_HAS_VECTORS

using ops::u8;

/// One row's pass along it. A term is two taps, which are picked side by side.
struct Across {
  const std::byte* picked;
  std::ptrdiff_t picked_stride;  ///< From one term to the next.
  int terms;
  const std::int32_t*
      weights;             // Two arrays for each term: of floats for its taps, or of the high and low bits of both.
  const ops::i16* blends;  ///< Or the two arrays of `Blend`.
  std::ptrdiff_t weights_stride;
  std::byte* out;
  int count;
};

HWY_INLINE WordVector load_byte_pairs(const u8* from) {
  const hn::Repartition<std::int16_t, Words> halves;
  return hn::BitCast(Words(), hn::PromoteTo(halves, hn::LoadU(hn::Rebind<u8, decltype(halves)>(), from)));
}

template <class T>
HWY_INLINE std::array<FloatVector, 2> load_pairs(const T* from) {
  if constexpr (ops::is_float<T>) {
    const FloatVector first = hn::LoadU(Floats(), from);
    const FloatVector second = hn::LoadU(Floats(), from + word_lanes);
    return {hn::ConcatEven(Floats(), second, first), hn::ConcatOdd(Floats(), second, first)};
  } else if constexpr (sizeof(T) == 1) {
    return {phase_of<ops::u16>(load_byte_pairs(from), 0), phase_of<ops::u16>(load_byte_pairs(from), 1)};
  } else {
    return {phase_of<T>(load_words(from), 0), phase_of<T>(load_words(from), 1)};
  }
}

inline void fixed_across(const Across row) {
  for (int x = 0; x < row.count; x += four_samples) {
    auto sums = PairSum::start<4>();
    const auto add = [&](std::ptrdiff_t term) PIXLANE_INLINE {
      const auto* samples = reinterpret_cast<const u8*>(row.picked + term * row.picked_stride);
      const std::int32_t* high = row.weights + 2 * term * row.weights_stride;
      for (int k = 0, at = x; k < 4; ++k, at += word_lanes)
        sums[k].add(load_byte_pairs(samples + 2 * at), load_words(high + at),
                    load_words(high + row.weights_stride + at));
    };
    add(0);
    for (int term = 1; term < row.terms; ++term) add(term);
    store_saturated<false>({sums[0].whole(), sums[1].whole(), sums[2].whole(), sums[3].whole()},
                           reinterpret_cast<u8*>(row.out) + x);
  }
}

inline void blends_across(const Across row) {
  const auto* highs = row.blends;
  const auto* lows = row.blends + row.weights_stride;
  const auto blended = [&](int x) PIXLANE_INLINE {
    return Blend::apply(hn::BitCast(Bytes(), load_words(row.picked + 2 * x)), hn::LoadU(Halves(), highs + x),
                        hn::LoadU(Halves(), lows + x));
  };
  for (int x = 0; x < row.count; x += byte_lanes) store_as_bytes(blended(x), blended(x + byte_lanes / 2), row.out + x);
}

template <class T>
void floats_across(const Across row) {
  const Floats d;
  for (int x = 0; x < row.count; x += four_samples) {
    Four sums;
    for (FloatVector& sum : sums) sum = hn::Set(d, ops::FloatingPoint<float>::start);
    for (std::ptrdiff_t term = 0; term < row.terms; ++term) {
      const T* samples = reinterpret_cast<const T*>(row.picked + term * row.picked_stride);
      for (int k = 0, at = x; k < 4; ++k, at += word_lanes) {
        const std::array<FloatVector, 2> taps = load_pairs(samples + 2 * at);
        for (int i = 0; i < 2; ++i)
          sums[k] = multiply_add(hn::BitCast(d, load_words(row.weights + (2 * term + i) * row.weights_stride + at)),
                                 taps[i], sums[k]);
      }
    }
    store_four<1, true>(sums, reinterpret_cast<float*>(row.out) + x);
  }
}

template <class T>
void floats_down(std::span<const float> weights, const std::byte* const* rows, float divisor, std::byte* out,
                 int count) {
  const Floats d;
  for (int x = 0; x < count; x += four_samples) {
    Four sums;
    for (FloatVector& sum : sums) sum = hn::Set(d, ops::FloatingPoint<float>::start);
    for (std::size_t tap = 0; tap < weights.size(); ++tap) {
      const float* samples = reinterpret_cast<const float*>(rows[tap]) + x;
      for (int k = 0; k < 4; ++k)
        sums[k] = multiply_add(hn::Set(d, weights[tap]), hn::LoadU(d, samples + k * word_lanes), sums[k]);
    }
    for (int k = 0; k < 4 && divisor != 1; ++k) sums[k] = sums[k] / hn::Set(d, divisor);
    store_four<1, true>(sums, reinterpret_cast<T*>(out) + x);
  }
}

/// Both passes at once, from two rows of pairs of bytes with equal weights. Fixed point rounds after each.
inline void halve(const std::byte* upper, const std::byte* lower, bool rounds_twice, std::byte* out, int count) {
  const hn::Repartition<ops::u16, Words> d;
  const auto means = [&](int at) PIXLANE_INLINE {
    const auto low = hn::Set(d, 0xFF);
    const auto a = hn::BitCast(d, load_words(upper + at));
    const auto b = hn::BitCast(d, load_words(lower + at));
    if (!rounds_twice)
      return hn::ShiftRight<2>((a & low) + hn::ShiftRight<8>(a) + (b & low) + hn::ShiftRight<8>(b) + hn::Set(d, 2));
    return hn::AverageRound(hn::AverageRound(a & low, hn::ShiftRight<8>(a)),
                            hn::AverageRound(b & low, hn::ShiftRight<8>(b)));
  };
  for (int x = 0; x < count; x += four_samples) store_as_bytes(means(2 * x), means(2 * x + four_samples), out + x);
}

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
