// Point operations to and from half floats, which programs hold as their 16 bits.
#pragma once

#include "api/ops/operation.hpp"

namespace pixlane::ops {

/// Rounds to nearest even. Every NaN becomes the same one.
PIXLANE_FUNCTION u32 half_from_float(float value) {
  constexpr u32 quiet_nan = 0x7E00;
#ifdef __CUDA_ARCH__
  u16 half = 0;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return is_nan(value) ? quiet_nan : half;
#else
  const u32 magnitude = bits_of(value) & ~sign_bit;
  // In a float from 0.5 to 1 the last bit is worth a half's smallest denormal, so the addition does the rounding.
  const u32 denormal = bits_of(float_from(magnitude) + 0.5F) - bits_of(0.5F);
  const u32 normal = (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  const u32 number = magnitude < bits_of(0x1p-14F) ? denormal : smaller<u32>(normal, 0x7C00);
  return magnitude > infinity_bits ? quiet_nan : number | (bits_of(value) >> 16 & 0x8000);
#endif
}

PIXLANE_FUNCTION float float_from_half(u32 half) {
  const u32 magnitude = half & 0x7FFF;
  const u32 denormal = bits_of(float_from(bits_of(0.5F) + magnitude) - 0.5F);
  const u32 normal = (magnitude << 13) + (magnitude < 0x7C00 ? (127 - 15) << 23 : (255 - 31) << 23);
  return float_from((magnitude < 0x400 ? denormal : normal) | (half & 0x8000) << 16);
}

/// The bits of a float's half, as a number.
struct ToHalf {
  static constexpr const char* name = "ToHalf";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = static_cast<T>(static_cast<int>(half_from_float(static_cast<float>(in[0]))));
  }
};

/// The reverse.
struct FromHalf {
  static constexpr const char* name = "FromHalf";
  static constexpr int inputs = 1, outputs = 1;
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add(Effort::plain, meter.bytes()); }

  template <class T>
  PIXLANE_FUNCTION void operator()(const T* in, T* out) const {
    out[0] = round_to<T>(float_from_half(round_to<u16>(static_cast<float>(in[0]))));
  }
};

}  // namespace pixlane::ops
