// Resampling's fixed-point sums on vectors, two taps at a time.
#if defined(PIXLANE_CPU_PAIR_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_PAIR_SUMS_INL
#undef PIXLANE_CPU_PAIR_SUMS_INL
#else
#define PIXLANE_CPU_PAIR_SUMS_INL
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "backends/cpu/kernels/resampling/weight_pairs.hpp"
#include "backends/cpu/kernels/vectors/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

#if PIXLANE_HAS_VECTORS

/// A sum in `ops::FixedPoint`, to which each word adds two 16-bit samples.
struct PairSum {
  WordVector high;
  WordVector low;

  template <int Count>
  static HWY_INLINE std::array<PairSum, Count> start() {
    std::array<PairSum, Count> sums;
    for (PairSum& sum : sums) sum = {hn::Zero(Words()), hn::Set(Words(), ops::FixedPoint::start)};
    return sums;
  }

  HWY_INLINE void add(WordVector samples, WordVector high_weights, WordVector low_weights) {
    high = high + products_of_halves(samples, high_weights);
    low = low + products_of_halves(samples, low_weights);
  }

  /// Not yet saturated.
  [[nodiscard]] HWY_INLINE WordVector whole() const {
    return hn::ShiftRight<ops::FixedPoint::bits>(hn::ShiftLeft<WeightPairs::low_bits>(high) + low);
  }
};

/// Two taps whose weights add up to 1 need only 16 bits. The high bits of the weights multiply the samples, and the low
/// bits of the second their difference. The low half of that product cannot carry, since nothing else has bits there.
struct Blend {
  static constexpr int high_bits = ops::FixedPoint::bits - 16;
  ops::i16 highs;  ///< A byte for each tap.
  ops::i16 low;

  static std::optional<Blend> of(std::span<const int> weights) {
    const int second = weights.size() == 2 ? weights[1] : 0;
    if (weights.size() > 2 || weights[0] < 0 || second < 0 || weights[0] + second != 1 << ops::FixedPoint::bits)
      return std::nullopt;
    const int high = (second + (1 << 15)) >> 16;
    return Blend{static_cast<ops::i16>(high * 256 + (1 << high_bits) - high),
                 static_cast<ops::i16>(second - (high << 16))};
  }

  static HWY_INLINE HalfVector apply(hn::Vec<Bytes> pairs, HalfVector highs, HalfVector lows) {
    const HalfVector difference = weigh_pairs(pairs, hn::Set(Halves(), 0x01FF));
    return hn::ShiftRight<high_bits>(weigh_pairs(pairs, highs) + hn::MulHigh(difference, lows) +
                                     hn::Set(Halves(), 1 << (high_bits - 1)));
  }
};

inline void blend_down(Blend blend, const std::byte* upper, const std::byte* lower, std::byte* out, int count) {
  const HalfVector highs = hn::Set(Halves(), blend.highs);
  const HalfVector lows = hn::Set(Halves(), blend.low);
  for (int x = 0; x < count; x += byte_lanes) {
    const auto a = hn::BitCast(Bytes(), load_words(upper + x));
    const auto b = hn::BitCast(Bytes(), load_words(lower + x));
    store_halves(Blend::apply(hn::InterleaveLower(Bytes(), a, b), highs, lows),
                 Blend::apply(hn::InterleaveUpper(Bytes(), a, b), highs, lows), reinterpret_cast<ops::u8*>(out + x));
  }
}

/// The pass down columns, for one row of results. It may write a vector too much. `pairs` has room for the weights.
inline void weigh_down(std::span<const int> weights, const std::byte* const* rows, WeightPairs::Pair* pairs,
                       std::byte* out, int count) {
  const Words d;
  const hn::Repartition<std::uint8_t, Words> bytes;
  const auto taps = static_cast<int>(weights.size());
  if (const std::optional<Blend> blend = Blend::of(weights))
    return blend_down(*blend, rows[0], rows[taps - 1], out, count);
  std::fill_n(pairs, (taps + 1) / 2, WeightPairs::Pair{});
  for (int tap = 0; tap < taps; ++tap) pairs[tap / 2].set(tap % 2, weights[tap]);
  for (int x = 0; x < count; x += four_samples) {
    auto sums = PairSum::start<4>();  // For each quarter of a block.
    const auto add = [&](int tap) PIXLANE_INLINE {
      const auto a = hn::BitCast(bytes, load_words(rows[tap] + x));
      const auto b = hn::BitCast(bytes, load_words(rows[std::min(tap + 1, taps - 1)] + x));
      const std::array both{hn::InterleaveLower(bytes, a, b), hn::InterleaveUpper(bytes, a, b)};
      for (int k = 0; k < 4; ++k) {
        const auto samples = k % 2 == 0 ? hn::InterleaveLower(bytes, both[k / 2], hn::Zero(bytes))
                                        : hn::InterleaveUpper(bytes, both[k / 2], hn::Zero(bytes));
        sums[k].add(hn::BitCast(d, samples), hn::Set(d, pairs[tap / 2].high), hn::Set(d, pairs[tap / 2].low));
      }
    };
    add(0);
    for (int tap = 2; tap < taps; tap += 2) add(tap);
    const std::array whole{sums[0].whole(), sums[1].whole(), sums[2].whole(), sums[3].whole()};
#ifdef PIXLANE_X86
    store_words(narrowed(whole), out + x);
#else
    store_saturated<false>(whole, reinterpret_cast<ops::u8*>(out + x));
#endif
  }
}

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
