// A resample's pass down columns, in any arithmetic.
#if defined(PIXLANE_CPU_ROW_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_ROW_SUMS_INL
#undef PIXLANE_CPU_ROW_SUMS_INL
#else
#define PIXLANE_CPU_ROW_SUMS_INL
#endif

#include <algorithm>
#include <array>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

/// Adds to `sums`, or starts them if `fresh`. It may write up to 63 too many.
template <class Arithmetic, class T, class Weight = typename Arithmetic::Weight>
void add_rows(const std::byte* const* rows, const Weight* weights, int taps, bool fresh, Weight* __restrict sums,
              int count) {
  constexpr int group = 256 / sizeof(Weight);
  for (int x = 0; x < count; x += group) {
    if constexpr (ops::is_float<Weight>) {
      const hn::ScalableTag<float> d;
      constexpr int lanes = hn::MaxLanes(d);
      std::array<hn::Vec<decltype(d)>, group / lanes> held;
      for (int i = 0; i < group; i += lanes)
        held[i / lanes] = fresh ? hn::Set(d, Arithmetic::start) : hn::LoadU(d, sums + x + i);
      for (int tap = 0; tap < taps; ++tap) {
        const T* row = reinterpret_cast<const T*>(rows[tap]) + x;
        for (int i = 0; i < group; i += lanes)
          held[i / lanes] = multiply_add(hn::Set(d, weights[tap]), load_as_floats(d, row + i), held[i / lanes]);
      }
      for (int i = 0; i < group; i += lanes) hn::StoreU(held[i / lanes], d, sums + x + i);
    } else {
      if (fresh) std::fill_n(sums + x, group, Arithmetic::start);
      for (int tap = 0; tap < taps; ++tap) {
        const T* row = reinterpret_cast<const T*>(rows[tap]) + x;
        for (int i = 0; i < group; ++i) sums[x + i] = Arithmetic::add(sums[x + i], weights[tap], row[i]);
      }
    }
  }
}

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
