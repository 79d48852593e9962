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

#include "backends/cpu/kernels/gathers/picks.hpp"
#include "backends/cpu/kernels/resampling/pair_sums-inl.hpp"
#include "backends/cpu/kernels/vectors/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

#if PIXLANE_HAS_VECTORS

/// Unrolled, so that what each row holds can stay in registers.
template <class Visit>
HWY_INLINE void for_picked_rows(const Visit& visit) {
#pragma GCC unroll 4
  for (int i = 0; i < picked_rows; ++i) visit(i);
}

/// The even and the odd samples of two vectors.
HWY_INLINE std::array<FloatVector, 2> load_pairs(const float* from) {
#if HWY_TARGET == HWY_AVX2
  // Loading blocks out of order spares the shuffles across them.
  const auto blocks = [&](int first) PIXLANE_INLINE {
    return hn::BitCast(Floats(), load_blocks([&](int block) PIXLANE_INLINE { return from + first + 8 * block; })).raw;
  };
  return {FloatVector{_mm256_shuffle_ps(blocks(0), blocks(4), 0x88)},
          FloatVector{_mm256_shuffle_ps(blocks(0), blocks(4), 0xDD)}};
#else
  const FloatVector first = hn::LoadU(Floats(), from);
  const FloatVector second = hn::LoadU(Floats(), from + word_lanes);
  return {hn::ConcatEven(Floats(), second, first), hn::ConcatOdd(Floats(), second, first)};
#endif
}

/// One row's pass along it, from pairs of taps and the two members of each result's `Blend`.
inline void blends_across(const std::byte* pairs, const ops::i16* highs, const ops::i16* lows, std::byte* out,
                          int count) {
  const auto blended = [&](int x) PIXLANE_INLINE {
    return Blend::apply(hn::BitCast(Bytes(), load_words(pairs + 2 * x)), hn::LoadU(Halves(), highs + x),
                        hn::LoadU(Halves(), lows + x));
  };
  for (int x = 0; x < count; x += byte_lanes) store_as_bytes(blended(x), blended(x + byte_lanes / 2), out + x);
}

template <class T>
void floats_down(std::span<const float> weights, const std::byte* const* rows, float divisor, std::byte* out,
                 int count) {
  const Floats d;
  for (int x = 0; x < count; x += four_samples) {
    Four sums;
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k)
      sums[k] = hn::Set(d, weights[0]) * hn::LoadU(d, reinterpret_cast<const float*>(rows[0]) + x + k * word_lanes);
    for (std::size_t tap = 1; tap < weights.size(); ++tap) {
      const float* samples = reinterpret_cast<const float*>(rows[tap]) + x;
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k)
        sums[k] = multiply_add(hn::Set(d, weights[tap]), hn::LoadU(d, samples + k * word_lanes), sums[k]);
    }
    if (divisor != 1) {
      const FloatVector by = hn::Set(d, divisor);
      sums = {sums[0] / by, sums[1] / by, sums[2] / by, sums[3] / by};
    }
    store_four<1, true>(sums, reinterpret_cast<T*>(out) + x);
  }
}

/// Both passes at once, from two rows of pairs whose weights are all a half.
struct Halving {
  std::array<const std::byte*, 2> in;
  std::byte* out;
  int count;
  bool rounds_twice;  ///< As fixed point does.
};

template <class T>
void halve(const Halving rows) {
  for (int x = 0; x < rows.count; x += four_samples) {
    const auto pairs = [&](int row, int at)
                           PIXLANE_INLINE { return reinterpret_cast<const T*>(rows.in[row]) + 2 * (x + at); };
    // These rows may be the caller's.
    constexpr int ahead = 1024 / sizeof(T);
    for (const std::byte* row : rows.in) ask_for<T, 2 * four_samples>({row}, 0, 2 * x + ahead);
    T* out = reinterpret_cast<T*>(rows.out) + x;
    if constexpr (ops::is_float<T>) {
      const Floats d;
      for (int at = 0; at < four_samples; at += word_lanes) {
        const auto mean = [&](const std::array<FloatVector, 2>& pair) PIXLANE_INLINE {
          return multiply_add(hn::Set(d, 0.5F), pair[1], hn::Set(d, 0.5F) * pair[0]);
        };
        hn::StoreU(mean({mean(load_pairs(pairs(0, at))), mean(load_pairs(pairs(1, at)))}), d, out + at);
      }
    } else if constexpr (sizeof(T) == 2) {
      // No float sum of these is rounded.
      constexpr int offset = ops::lowest<T> < 0 ? 0 : 1 << 15;
      std::array<WordVector, 4> means;
      for (int k = 0; k < 4; ++k) {
        const auto sum = [&](int row) PIXLANE_INLINE {
          return products_of_halves(load_words(pairs(row, k * word_lanes)) ^ hn::Set(Words(), offset << 16 | offset),
                                    hn::Set(Words(), 0x10001));
        };
        means[k] = hn::ShiftRight<2>(sum(0) + sum(1) + hn::Set(Words(), 4 * offset + 2));
      }
      store_saturated<false>(means, out);
    } else {
      const hn::RebindToUnsigned<Halves> d;
      const auto means = [&](int at) PIXLANE_INLINE {
        const auto sum = [&](int row) PIXLANE_INLINE {
          return hn::BitCast(d, weigh_pairs(hn::LoadU(Bytes(), pairs(row, at)), hn::Set(Halves(), 0x101)));
        };
        return rows.rounds_twice
                   ? hn::AverageRound(hn::AverageRound(sum(0), hn::Zero(d)), hn::AverageRound(sum(1), hn::Zero(d)))
                   : hn::ShiftRight<2>(sum(0) + sum(1) + hn::Set(d, 2));
      };
      store_as_bytes(means(0), means(four_samples / 2), out);
    }
  }
}

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
