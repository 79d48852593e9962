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

#include "backends/cpu/kernels/resampling/pair_sums-inl.hpp"
#include "backends/cpu/kernels/vectors/blocks-inl.hpp"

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
