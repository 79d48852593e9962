// Samples travel packed in 32-bit words. This file loads, stores, packs and unpacks them.
#pragma once

#include "backends/cuda/kernels/arguments.hpp"

#define PIXLANE_INLINE __device__ __forceinline__
#define PIXLANE_UNROLL _Pragma("unroll")

namespace pixlane::kernels {

enum class Space { global, readonly, shared };

/// The widest access, in bytes, that a chunk of this many words is a whole number of.
template <int Words>
inline constexpr int widest_access = Words % 4 == 0 ? 16 : (Words % 2 == 0 ? 8 : 4);

template <class T, int Count>
inline constexpr int words_for = (Count * static_cast<int>(sizeof(T)) + 3) / 4;

/// The compiler would narrow a load of which only a word is used, and narrow loads a chunk apart conflict in the banks.
template <class V>
PIXLANE_INLINE V load_whole_from_shared(const u8* from) {
  const auto address = static_cast<u32>(__cvta_generic_to_shared(from));
  V v;
  if constexpr (sizeof(V) == 8) {
    asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];" : "=r"(v.x), "=r"(v.y) : "r"(address) : "memory");
  } else {
    asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(address)
                 : "memory");
  }
  return v;
}

template <class V, Space S>
PIXLANE_INLINE V load(const u8* from) {
  if constexpr (S == Space::shared && sizeof(V) > 4) return load_whole_from_shared<V>(from);
  if constexpr (S == Space::readonly) return __ldg(reinterpret_cast<const V*>(from));
  if constexpr (S == Space::global) __builtin_assume(__isGlobal(from));
  return *reinterpret_cast<const V*>(from);
}

template <class V, Space S>
PIXLANE_INLINE void store(u8* to, V value) {
  if constexpr (S == Space::global) __builtin_assume(__isGlobal(to));
  *reinterpret_cast<V*>(to) = value;
}

PIXLANE_INLINE bool is_aligned(const u8* pointer, i64 stride, int alignment) {
  return ((static_cast<u32>(reinterpret_cast<u64>(pointer)) | static_cast<u32>(stride)) & (alignment - 1)) == 0;
}

/// Loads `Count` words, from the word `First` of a pointer that is aligned to `Alignment`, as widely as it can.
template <Space S, int Alignment, int First, int Count>
PIXLANE_INLINE void load_aligned(const u8* from, u32* words) {
  constexpr int width =
      Alignment == 16 && First % 4 == 0 && Count >= 4 ? 4 : (Alignment >= 8 && First % 2 == 0 && Count >= 2 ? 2 : 1);
  if constexpr (width == 4) {
    const auto v = load<uint4, S>(from + 4 * First);
    words[0] = v.x, words[1] = v.y, words[2] = v.z, words[3] = v.w;
  } else if constexpr (width == 2) {
    const auto v = load<uint2, S>(from + 4 * First);
    words[0] = v.x, words[1] = v.y;
  } else {
    words[0] = load<u32, S>(from + 4 * First);
  }
  if constexpr (Count > width) load_aligned<S, Alignment, First + width, Count - width>(from, words + width);
}

template <Space S, int Count>
PIXLANE_INLINE void store_aligned(u8* to, const u32* words) {
  constexpr int width = widest_access<Count> / 4;
  PIXLANE_UNROLL
  for (int i = 0; i < Count; i += width) {
    if constexpr (width == 4) store<uint4, S>(to + 4 * i, {words[i], words[i + 1], words[i + 2], words[i + 3]});
    if constexpr (width == 2) store<uint2, S>(to + 4 * i, {words[i], words[i + 1]});
    if constexpr (width == 1) store<u32, S>(to + 4 * i, words[i]);
  }
}

/// Loads from any address: aligned words, and single bytes and halves at the two ends, so that it reads nothing else.
template <Space S, int Count>
PIXLANE_INLINE void load_unaligned(const u8* from, u32* words) {
  const u32 offset = static_cast<u32>(reinterpret_cast<u64>(from)) & 3;
  const u8* base = from - offset;
  const u32 head_word = offset == 0 ? load<u32, S>(base) : 0;
  const u32 head_byte = offset & 1 ? load<u8, S>(from) : 0;
  const u32 head_half = offset == 1 || offset == 2 ? load<u16, S>(base + 2) : 0;
  const u32 tail_half = offset & 2 ? load<u16, S>(base + 4 * Count) : 0;
  const u32 tail_byte = offset & 1 ? load<u8, S>(from + 4 * Count - 1) : 0;
  u32 aligned[Count + 1];
  PIXLANE_UNROLL
  for (int i = 1; i < Count; ++i) aligned[i] = load<u32, S>(base + 4 * i);
  aligned[0] = head_word | head_byte << 8 * offset | head_half << 16;
  aligned[Count] = tail_half | tail_byte << 8 * (offset & 2);
  PIXLANE_UNROLL
  for (int i = 0; i < Count; ++i) words[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * offset);
}

template <int Count>
PIXLANE_INLINE void store_unaligned(u8* to, const u32* words) {
  constexpr Space global = Space::global;
  const u32 offset = static_cast<u32>(reinterpret_cast<u64>(to)) & 3;
  u8* base = to - offset;
  if (offset == 0) store<u32, global>(base, words[0]);
  if (offset & 1) store<u8, global>(to, static_cast<u8>(words[0]));
  if (offset == 1 || offset == 2) store<u16, global>(base + 2, static_cast<u16>(words[0] >> 8 * (offset & 1)));
  PIXLANE_UNROLL
  for (int i = 1; i < Count; ++i) store<u32, global>(base + 4 * i, __funnelshift_l(words[i - 1], words[i], 8 * offset));
  if (offset & 2) store<u16, global>(base + 4 * Count, static_cast<u16>(words[Count - 1] >> 8 * (4 - offset)));
  if (offset & 1) store<u8, global>(to + 4 * Count - 1, static_cast<u8>(words[Count - 1] >> 24));
}

/// The sample of type `T` at `index`, which must be known at compile time once loops are unrolled, as an `As`.
template <class T, class As = T>
PIXLANE_INLINE As unpack(const u32* words, int index) {
  constexpr int in_word = 4 / sizeof(T);
  const u32 word = words[index / in_word];
  // This permutation puts the sample in the low bytes, under bytes of a second word.
  const u32 selector = sizeof(T) == 1 ? 0x7650 + index % 4 : 0x7610 + index % 2 * 0x22;
  if constexpr (is_float<T>) {
    return __uint_as_float(word);
  } else if constexpr (is_float<As>) {
    // The low bits of a float of 2^23 count ones. A conversion instruction would run at an eighth of this rate.
    constexpr u32 signs = is_same<T, i16> ? 0x80008000U : 0;
    return __uint_as_float(__byte_perm(word ^ signs, 0x4B000000U, selector)) - (0x1p23F - lowest<T>);
  } else if constexpr (is_same<T, i16>) {
    return static_cast<As>(static_cast<int>(word << (index % 2 == 0 ? 16 : 0)) >> 16);
  } else {
    const u32 value = __byte_perm(word, 0, selector);
    if constexpr (is_same<As, T>) __builtin_assume(value <= highest<T>);
    return static_cast<As>(value);
  }
}

/// Packs `Count` samples of type `T`, which fill whole words. Only their low bytes matter.
template <class T, int Count, class Held>
PIXLANE_INLINE void pack(const Held* samples, u32* words) {
  PIXLANE_UNROLL
  for (int i = 0; i < words_for<T, Count>; ++i) {
    if constexpr (sizeof(T) == 4) {
      words[i] = __float_as_uint(samples[i]);
    } else if constexpr (sizeof(T) == 2) {
      words[i] = __byte_perm(samples[2 * i], samples[2 * i + 1], 0x5410);
    } else {
      words[i] = __byte_perm(__byte_perm(samples[4 * i], samples[4 * i + 1], 0x0040),
                             __byte_perm(samples[4 * i + 2], samples[4 * i + 3], 0x0040), 0x5410);
    }
  }
}

/// `source_index` for the rare coordinates that need it, kept out of line so that unrolled loops stay small.
__device__ __noinline__ inline int far_index(int index, int size, Border border) {
  return source_index(index, size, border);
}

PIXLANE_INLINE int near_index(int index, int size, Border border) {
  return static_cast<u32>(index) < static_cast<u32>(size) ? index : far_index(index, size, border);
}

}  // namespace pixlane::kernels
