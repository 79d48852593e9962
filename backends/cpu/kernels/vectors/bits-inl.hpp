// Rows of bytes as words of bits. Highway includes this once for each target, hence the guard that toggles.
#if defined(PIXLANE_CPU_BITS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_BITS_INL
#undef PIXLANE_CPU_BITS_INL
#else
#define PIXLANE_CPU_BITS_INL
#endif

#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

constexpr int word_bits = 64;

/// A bit for each of 64 bytes that is above `level`. It reads no more than `count`, and takes the rest as 0.
HWY_INLINE ops::u64 bits_above(const ops::u8* bytes, int count, ops::u8 level) {
  std::array<ops::u8, word_bits> last;
  if (count < word_bits) {
    last.fill(0);
    std::copy_n(bytes, count, last.begin());
    bytes = last.data();
  }
  const hn::ScalableTag<ops::u8> d;
  ops::u64 bits = 0;
  for (int i = 0; i < word_bits; i += hn::MaxLanes(d)) {
    std::array<ops::u8, sizeof bits> part{};
    hn::StoreMaskBits(d, hn::LoadU(d, bytes + i) > hn::Set(d, level), part.data());
    bits |= std::bit_cast<ops::u64>(part) << i;
  }
  return bits;
}

/// As 64 bytes of 0 and 255.
HWY_INLINE void store_bits(ops::u64 bits, ops::u8* bytes) {
  const hn::ScalableTag<ops::u8> d;
  for (int i = 0; i < word_bits; i += hn::MaxLanes(d)) {
    const auto part = std::bit_cast<std::array<ops::u8, sizeof bits>>(bits >> i);
    hn::StoreU(hn::VecFromMask(d, hn::LoadMaskBits(d, part.data())), d, bytes + i);
  }
}

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
