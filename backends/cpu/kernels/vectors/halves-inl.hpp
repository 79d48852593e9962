// Weighted sums of bytes in 16 bits, for where that is exact.
#if defined(PIXLANE_CPU_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_HALVES_INL
#undef PIXLANE_CPU_HALVES_INL
#else
#define PIXLANE_CPU_HALVES_INL
#endif

#include <array>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

#if PIXLANE_HAS_VECTORS

using Bytes = hn::ScalableTag<ops::u8>;
using Halves = hn::ScalableTag<ops::i16>;
using HalfVector = hn::Vec<Halves>;
constexpr int byte_lanes = hn::MaxLanes(Bytes());

/// Each lane of `weights` has two signed bytes, for two of the samples.
HWY_INLINE HalfVector weigh_pairs(hn::Vec<Bytes> samples, HalfVector weights) {
#ifdef PIXLANE_X86
  return HalfVector{PIXLANE_X86(maddubs_epi16)(samples.raw, weights.raw)};
#else
  const auto both = hn::BitCast(Halves(), samples);
  const auto low = hn::Set(Halves(), 0xFF);
  return (both & low) * hn::ShiftRight<8>(hn::ShiftLeft<8>(weights)) +
         (hn::ShiftRight<8>(both) & low) * hn::ShiftRight<8>(weights);
#endif
}

/// Saturates and stores results, of each 16 of which `low` has the first half and `high` the second.
HWY_INLINE void store_halves(HalfVector low, HalfVector high, ops::u8* to) {
#ifdef PIXLANE_X86
  hn::StoreU(hn::Vec<Bytes>{PIXLANE_X86(packus_epi16)(low.raw, high.raw)}, Bytes(), to);
#else
  const hn::Half<Bytes> half;
  hn::StoreU(hn::Combine(Bytes(), hn::DemoteTo(half, high), hn::DemoteTo(half, low)), Bytes(), to);
#endif
}

HWY_INLINE void store_halves(HalfVector low, HalfVector high, ops::i16* to) {
  const Halves d;
#if HWY_TARGET == HWY_AVX3
  const auto pick = [&](__m512i words)
                        PIXLANE_INLINE { return HalfVector{_mm512_permutex2var_epi64(low.raw, words, high.raw)}; };
  const std::array in_order{pick(_mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11)),
                            pick(_mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15))};
#elif HWY_TARGET == HWY_AVX2
  const std::array in_order{hn::ConcatLowerLower(d, high, low), hn::ConcatUpperUpper(d, high, low)};
#else
  const std::array in_order{low, high};
#endif
  for (int k = 0; k < 2; ++k) hn::StoreU(in_order[k], d, to + k * byte_lanes / 2);
}

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
