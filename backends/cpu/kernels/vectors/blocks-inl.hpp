// Vectors as blocks of 16 bytes, each from a place of its own.
#if defined(PIXLANE_CPU_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_BLOCKS_INL
#undef PIXLANE_CPU_BLOCKS_INL
#else
#define PIXLANE_CPU_BLOCKS_INL
#endif

#include <array>
#include <cstdint>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

#if PIXLANE_HAS_VECTORS

/// Block i comes from `place(i)`.
template <class Place>
HWY_INLINE WordVector load_blocks(const Place& place) {
  const auto block = [&](int i) PIXLANE_INLINE {
    return hn::LoadU(hn::FixedTag<std::int32_t, 4>(), reinterpret_cast<const std::int32_t*>(place(i)));
  };
#if HWY_TARGET == HWY_AVX3
  // Unlike halves that are put together, these inserts need no shuffle.
  const __m512i two = _mm512_inserti32x4(_mm512_castsi128_si512(block(0).raw), block(1).raw, 1);
  return WordVector{_mm512_inserti32x4(_mm512_inserti32x4(two, block(2).raw, 2), block(3).raw, 3)};
#elif HWY_TARGET == HWY_AVX2
  return hn::Combine(Words(), block(1), block(0));
#else
  return block(0);
#endif
}

/// Block i goes to `place(i)`.
template <class Place>
HWY_INLINE void store_blocks(WordVector blocks, const Place& place) {
  const hn::FixedTag<std::int32_t, 4> d;
  const auto store = [&](int i, hn::Vec<decltype(d)> block)
                         PIXLANE_INLINE { hn::StoreU(block, d, reinterpret_cast<std::int32_t*>(place(i))); };
#if HWY_TARGET == HWY_AVX3
  // Unlike halves of halves, these need no shuffle.
  store(0, {_mm512_castsi512_si128(blocks.raw)});
  store(1, {_mm512_extracti32x4_epi32(blocks.raw, 1)});
  store(2, {_mm512_extracti32x4_epi32(blocks.raw, 2)});
  store(3, {_mm512_extracti32x4_epi32(blocks.raw, 3)});
#elif HWY_TARGET == HWY_AVX2
  store(0, hn::LowerHalf(d, blocks));
  store(1, hn::UpperHalf(d, blocks));
#else
  store(0, blocks);
#endif
}

/// Transposes the words of each four blocks that are in the same place.
HWY_INLINE std::array<WordVector, 4> transpose_blocks(WordVector a, WordVector b, WordVector c, WordVector e) {
  const Words d;
  const hn::Repartition<std::uint64_t, Words> pairs;
  const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(d, a, b));
  const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(d, a, b));
  const auto ce_low = hn::BitCast(pairs, hn::InterleaveLower(d, c, e));
  const auto ce_high = hn::BitCast(pairs, hn::InterleaveUpper(d, c, e));
  return {hn::BitCast(d, hn::InterleaveLower(pairs, ab_low, ce_low)),
          hn::BitCast(d, hn::InterleaveUpper(pairs, ab_low, ce_low)),
          hn::BitCast(d, hn::InterleaveLower(pairs, ab_high, ce_high)),
          hn::BitCast(d, hn::InterleaveUpper(pairs, ab_high, ce_high))};
}

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
