// Sample types and the conversions between them.
//
// Every header in this folder is compiled by the host compiler, nvcc and NVRTC, so none includes a system header.
#pragma once

#ifdef __CUDACC__
#define PIXLANE_FUNCTION __host__ __device__ __forceinline__
#else
#define PIXLANE_FUNCTION inline __attribute__((always_inline))
#endif

namespace pixlane::ops {

using u8 = unsigned char;
using u16 = unsigned short;
using i16 = short;
using f32 = float;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T>
inline constexpr bool is_float = is_same<T, f32>;

/// The range of an integer sample type.
template <class T>
inline constexpr int lowest = is_same<T, i16> ? -32768 : 0;
template <class T>
inline constexpr int highest = is_same<T, u8> ? 255 : (is_same<T, u16> ? 65535 : 32767);

template <class T>
inline constexpr float full = is_float<T> ? 1.0F : static_cast<float>(highest<T>);

template <class T>
PIXLANE_FUNCTION constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
PIXLANE_FUNCTION constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

/// a * b + c, rounded once. The build never fuses a multiply and an add unless the code calls this.
PIXLANE_FUNCTION float multiply_add(float a, float b, float c) {
#ifdef __CUDA_ARCH__
  return __fmaf_rn(a, b, c);
#else
  return __builtin_fmaf(a, b, c);
#endif
}

PIXLANE_FUNCTION double multiply_add_doubles(double a, double b, double c) {
#ifdef __CUDA_ARCH__
  return __fma_rn(a, b, c);
#else
  return __builtin_fma(a, b, c);
#endif
}

/// a / b for a whole b, where the quotient is about to be rounded to an integer sample.
PIXLANE_FUNCTION float divide_to_round(float a, float b) {
#ifdef __CUDA_ARCH__
  // The steps of the GPU's own exact division, less its slow path for zeros and extremes, which rounding hides.
  const float bounded = fminf(fmaxf(a, -0x1p60F), 0x1p60F);
  float inverse = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  inverse = multiply_add(inverse, multiply_add(-b, inverse, 1.0F), inverse);
  const float quotient = bounded * inverse;
  return multiply_add(multiply_add(-b, quotient, bounded), inverse, quotient);
#else
  return a / b;
#endif
}

PIXLANE_FUNCTION float square_root(float value) {
#ifdef __CUDA_ARCH__
  return __fsqrt_rn(value);
#else
  return __builtin_sqrtf(value);
#endif
}

PIXLANE_FUNCTION double double_root(double value) {
#ifdef __CUDA_ARCH__
  return __dsqrt_rn(value);
#else
  return __builtin_sqrt(value);
#endif
}

PIXLANE_FUNCTION float round_down(float value) {
#ifdef __CUDA_ARCH__
  return floorf(value);
#else
  return __builtin_floorf(value);
#endif
}

PIXLANE_FUNCTION u32 bits_of(float value) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(value);
#else
  u32 bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
#endif
}

PIXLANE_FUNCTION u64 bits_of_double(double value) {
#ifdef __CUDA_ARCH__
  return static_cast<u64>(__double_as_longlong(value));
#else
  u64 bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
#endif
}

PIXLANE_FUNCTION float float_from(u32 bits) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(bits);
#else
  float value = 0;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
#endif
}

inline constexpr u32 sign_bit = 0x80000000U;
inline constexpr u32 infinity_bits = 0x7F800000U;

PIXLANE_FUNCTION float infinity() { return float_from(infinity_bits); }
PIXLANE_FUNCTION float not_a_number() { return float_from(0x7FC00000U); }

PIXLANE_FUNCTION float absolute(float value) { return float_from(bits_of(value) & ~sign_bit); }

PIXLANE_FUNCTION bool is_nan(float value) { return value != value; }  // NOLINT(misc-redundant-expression)

template <class T>
PIXLANE_FUNCTION T saturate(int value) {
  return static_cast<T>(smaller(larger(value, lowest<T>), highest<T>));
}

/// Rounds to nearest with ties upward and saturates; NaN becomes 0. A float passes unchanged.
template <class T>
PIXLANE_FUNCTION T round_to(float value) {
  if constexpr (is_float<T>) {
    return value;
  } else {
    const float raised = value + 0.5F;
#ifdef __CUDA_ARCH__
    // These conversions saturate and turn NaN into 0. For an unsigned result, truncating is rounding down.
    int whole = 0;
    if constexpr (is_same<T, u8>) asm("cvt.rzi.u8.f32 %0, %1;" : "=r"(whole) : "f"(raised));
    if constexpr (is_same<T, u16>) asm("cvt.rzi.u16.f32 %0, %1;" : "=r"(whole) : "f"(raised));
    if constexpr (is_same<T, i16>) asm("cvt.rmi.s16.f32 %0, %1;" : "=r"(whole) : "f"(raised));
    __builtin_assume(whole >= lowest<T> && whole <= highest<T>);
    return static_cast<T>(whole);
#else
    // Magnitudes compare as their bits do. Compilers vectorise integer minima well, and float ones badly.
    const u32 bits = bits_of(raised);
    if constexpr (lowest<T> == 0) {
      const u32 number = bits & -static_cast<u32>(bits <= infinity_bits);  // 0 if it is negative or NaN.
      return static_cast<T>(static_cast<int>(float_from(smaller(number, bits_of(full<T>)))));
    } else {
      const u32 magnitude = bits & ~sign_bit;
      const u32 bounded = smaller(magnitude & -static_cast<u32>(magnitude <= infinity_bits), bits_of(0x1p16F));
      return saturate<T>(static_cast<int>(round_down(float_from(bounded | (bits & sign_bit)))));
    }
#endif
  }
}

/// A sample as a signed integer that sorts as ranks do: for floats, -0 below +0 and every NaN above infinity.
template <class T>
PIXLANE_FUNCTION auto rank_key(T value) {
  if constexpr (is_float<T>) {
    const int bits = static_cast<int>(bits_of(value));
    return is_nan(value) ? 0x7FFFFFFF : bits ^ ((bits >> 31) & 0x7FFFFFFF);
  } else {
    return value;
  }
}

template <class T>
using RankKey = decltype(rank_key(T{}));

template <class T>
PIXLANE_FUNCTION T from_rank_key(RankKey<T> key) {
  if constexpr (is_float<T>) {
    return float_from(static_cast<u32>(key ^ ((key >> 31) & 0x7FFFFFFF)));
  } else {
    return key;
  }
}

/// The same order, counted from zero, for selecting digit by digit.
template <class T>
PIXLANE_FUNCTION u32 ordinal(T value) {
  return static_cast<u32>(rank_key(value)) - (is_float<T> ? sign_bit : static_cast<u32>(lowest<T>));
}

template <class T>
PIXLANE_FUNCTION T from_ordinal(u32 place) {
  return from_rank_key<T>(static_cast<RankKey<T>>(place + (is_float<T> ? sign_bit : static_cast<u32>(lowest<T>))));
}

}  // namespace pixlane::ops
