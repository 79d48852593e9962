// Between samples and vectors of floats, four vectors at a time, which is what narrowing to bytes takes.
//
// The four hold consecutive samples either in order, or in phases: a word of samples is then spread over the same lane
// of as many vectors. That takes no shuffle across lanes, and a sample's neighbour is simply in the next vector.
#if defined(PIXLANE_CPU_FLOATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_FLOATS_INL
#undef PIXLANE_CPU_FLOATS_INL
#else
#define PIXLANE_CPU_FLOATS_INL
#endif

#include <array>
#include <cstdint>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
using Words = hn::ScalableTag<std::int32_t>;
using FloatVector = hn::Vec<Floats>;
using WordVector = hn::Vec<Words>;
using Four = std::array<FloatVector, 4>;
constexpr int word_lanes = hn::MaxLanes(Words());
constexpr int four_samples = 4 * word_lanes;

template <class T>
constexpr int phases_of = 4 / sizeof(T);

HWY_INLINE FloatVector all(float value) { return hn::Set(Floats(), value); }

HWY_INLINE WordVector load_words(const void* from) {
  return hn::LoadU(Words(), static_cast<const std::int32_t*>(from));
}
HWY_INLINE void store_words(WordVector words, void* to) { hn::StoreU(words, Words(), static_cast<std::int32_t*>(to)); }

HWY_INLINE void copy_rows(const Four* from, Four* to, int count) {
  for (int row = 0; row < count; ++row) {
    for (int k = 0; k < 4; ++k) to[row][k] = from[row][k];
  }
}

/// One of the integer samples in each word.
template <class T>
HWY_INLINE WordVector whole_phase(WordVector words, int phase) {
  const hn::RebindToUnsigned<Words> d;
  if constexpr (ops::lowest<T> < 0) return hn::ShiftRight<16>(phase == 0 ? hn::ShiftLeft<16>(words) : words);
  if (phase == 0) return words & hn::Set(Words(), ops::highest<T>);
  if (phase == phases_of<T> - 1)
    return hn::BitCast(Words(), hn::ShiftRight<32 - 32 / phases_of<T>>(hn::BitCast(d, words)));
#ifdef PIXLANE_X86
  alignas(16) static constexpr std::uint32_t picks[2][4] = {{0x80808001, 0x80808005, 0x80808009, 0x8080800D},
                                                            {0x80808002, 0x80808006, 0x8080800A, 0x8080800E}};
  return hn::TableLookupBytesOr0(words, hn::BitCast(Words(), hn::LoadDup128(d, picks[phase - 1])));
#else
  return hn::ShiftRightSame(words, 8 * phase) & hn::Set(Words(), 0xFF);
#endif
}

/// In each word, the sum of the products of the signed halves.
HWY_INLINE WordVector products_of_halves(WordVector a, WordVector b) {
#if PIXLANE_HAS_VECTORS
  const hn::Repartition<std::int16_t, Words> halves;
  WordVector odd = hn::Zero(Words());
  const WordVector even =
      hn::ReorderWidenMulAccumulate(Words(), hn::BitCast(halves, a), hn::BitCast(halves, b), hn::Zero(Words()), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
#else
  return whole_phase<ops::i16>(a, 0) * whole_phase<ops::i16>(b, 0) +
         whole_phase<ops::i16>(a, 1) * whole_phase<ops::i16>(b, 1);
#endif
}

/// Any sample.
template <class T>
HWY_INLINE FloatVector phase_of(WordVector words, int phase) {
  if constexpr (ops::is_float<T>) {
    return hn::BitCast(Floats(), words);
  } else {
    return hn::ConvertTo(Floats(), whole_phase<T>(words, phase));
  }
}

template <class T>
HWY_INLINE Four load_phases(const T* from) {
  const auto load = [from](int k) PIXLANE_INLINE {
    const WordVector words = load_words(from + k * word_lanes);
    return phases_of<T> > 1 ? in_register(words) : words;
  };
  Four values;
  for (int k = 0; k < 4; ++k) values[k] = phase_of<T>(load(k / phases_of<T> * phases_of<T>), k % phases_of<T>);
  return values;
}

/// `ops::round_to`, but for the saturation. If `Bounded`, the values are numbers within the range of an int.
template <class T, bool Bounded>
HWY_INLINE WordVector rounded(FloatVector values) {
  const Floats d;
  FloatVector raised = values + hn::Set(d, 0.5F);
  if constexpr (ops::lowest<T> < 0)
    raised = hn::Floor(Bounded ? raised : hn::IfThenZeroElse(hn::IsNaN(raised), raised));
#ifdef PIXLANE_X86
  // A minimum with NaN is its second operand. That, and what is far too low, convert to the lowest int.
  if constexpr (!Bounded) raised = hn::Min(hn::Set(d, ops::full<T>), raised);
  return WordVector{PIXLANE_X86(cvttps_epi32)(raised.raw)};
#else
  return hn::ConvertTo(Words(), hn::IfThenZeroElse(hn::IsNaN(raised), raised));
#endif
}

template <class T>
HWY_INLINE WordVector saturated(WordVector words) {
  return hn::Min(hn::Max(words, hn::Set(Words(), ops::lowest<T>)), hn::Set(Words(), ops::highest<T>));
}

#ifdef PIXLANE_X86
// Each 16 bytes of the result hold those of the arguments in turn, saturated.
template <class T>
HWY_INLINE WordVector narrowed(WordVector a, WordVector b) {
  return WordVector{ops::lowest<T> < 0 ? PIXLANE_X86(packs_epi32)(a.raw, b.raw)
                                       : PIXLANE_X86(packus_epi32)(a.raw, b.raw)};
}
HWY_INLINE WordVector narrowed(const std::array<WordVector, 4>& words) {
  return WordVector{PIXLANE_X86(packus_epi16)(narrowed<ops::i16>(words[0], words[1]).raw,
                                              narrowed<ops::i16>(words[2], words[3]).raw)};
}

// Puts in order the words that `narrowed` took from `Vectors` vectors.
template <int Vectors>
HWY_INLINE WordVector gathered(WordVector words) {
  alignas(64) static constexpr std::array<std::int32_t, word_lanes> order = [] {
    std::array<std::int32_t, word_lanes> from{};
    constexpr int each = word_lanes / Vectors;
    constexpr int run = 4 / Vectors;
    for (int i = 0; i < word_lanes; ++i) from[i] = i % each / run * 4 + i / each * run + i % run;
    return from;
  }();
  return hn::TableLookupLanes(words, hn::SetTableIndices(Words(), order.data()));
}
#endif

/// Saturates and stores integers that are in order, or in the phases of `T`.
template <bool InPhases, class T>
HWY_INLINE void store_saturated(const std::array<WordVector, 4>& words, T* to) {
  constexpr int phases = phases_of<T>;
  for (int k = 0; k < 4; k += phases) {
#ifdef PIXLANE_X86
    alignas(16) static constexpr std::uint32_t spread[2][4] = {{0x0C080400, 0x0D090501, 0x0E0A0602, 0x0F0B0703},
                                                               {0x09080100, 0x0B0A0302, 0x0D0C0504, 0x0F0E0706}};
    const WordVector packed = phases == 4 ? narrowed(words) : narrowed<T>(words[k], words[k + 1]);
    const auto picks = hn::BitCast(Words(), hn::LoadDup128(hn::RebindToUnsigned<Words>(), spread[sizeof(T) - 1]));
    store_words(InPhases ? hn::TableLookupBytes(packed, picks) : gathered<phases>(packed), to + k * word_lanes);
#else
    const hn::RebindToUnsigned<Words> d;
    const hn::Rebind<T, Words> narrow;
    auto packed = hn::Zero(d);
    for (int i = 0; i < phases; ++i) {
      const WordVector kept = saturated<T>(words[k + i]);
      if (!InPhases) hn::StoreU(hn::DemoteTo(narrow, kept), narrow, to + (k + i) * word_lanes);
      packed = packed | hn::ShiftLeftSame(hn::BitCast(d, kept) & hn::Set(d, 0xFFFF), i * 32 / phases);
    }
    if (InPhases) store_words(hn::BitCast(Words(), packed), to + k * word_lanes);
#endif
  }
}

#if PIXLANE_HAS_VECTORS
/// Stores two vectors of 16-bit values that fit a byte each.
template <class V>
HWY_INLINE void store_as_bytes(V first, V second, void* to) {
#ifdef PIXLANE_X86
  store_words(gathered<2>(WordVector{PIXLANE_X86(packus_epi16)(first.raw, second.raw)}), to);
#else
  const hn::Repartition<ops::u8, Words> bytes;
  store_words(hn::BitCast(Words(), hn::ConcatEven(bytes, hn::BitCast(bytes, second), hn::BitCast(bytes, first))), to);
#endif
}
#endif

/// Rounds and stores values that are in `Phases` phases: 1 for in order, or else those of `T` unless that is a float.
template <int Phases, bool Bounded, class T>
HWY_INLINE void store_four(const Four& values, T* to) {
  const Floats d;
  if constexpr (!ops::is_float<T>) {
    std::array<WordVector, 4> words;
    for (int k = 0; k < 4; ++k) words[k] = rounded<T, Bounded>(values[k]);
    store_saturated<Phases != 1>(words, to);
  } else if constexpr (Phases == 4) {
    hn::StoreInterleaved4(values[0], values[1], values[2], values[3], d, to);
  } else if constexpr (Phases == 2) {
    for (int k = 0; k < 4; k += 2) hn::StoreInterleaved2(values[k], values[k + 1], d, to + k * word_lanes);
  } else {
    for (int k = 0; k < 4; ++k) hn::StoreU(values[k], d, to + k * word_lanes);
  }
}

/// `Results` neighbouring windows of `taps`, at least `Results` - 1, cover some places. For each of those in order,
/// this calls `add(place, first, last)` with the results that have it, as their tap `place - result`.
template <int Results, class Add>
HWY_INLINE void for_shared_taps(int taps, const Add& add) {
#pragma GCC unroll 4
  for (int place = 0; place < Results - 1; ++place) add(place, 0, place);
  for (int place = Results - 1; place < taps; ++place) add(place, 0, Results - 1);
#pragma GCC unroll 4
  for (int first = 1; first < Results; ++first) add(taps - 1 + first, first, Results - 1);
}

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
