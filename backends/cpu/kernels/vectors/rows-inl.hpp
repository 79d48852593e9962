// What the row kernels share. Highway includes this once for each target, hence the guard that toggles.
#if defined(PIXLANE_CPU_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_ROWS_INL
#undef PIXLANE_CPU_ROWS_INL
#else
#define PIXLANE_CPU_ROWS_INL
#endif

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/kernels/prefetch.hpp"
// The targets are chosen above.
#include <hwy/highway.h>

// The portable target, whose multiply-add rounds twice, takes plain loops where others shuffle.
#undef PIXLANE_HAS_VECTORS
#define PIXLANE_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

// The intrinsic of this name for the target's vectors, where Highway 1.0.3 has none or a slower one.
#undef PIXLANE_X86
#if HWY_TARGET == HWY_AVX3
#define PIXLANE_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define PIXLANE_X86(name) _mm256_##name
#endif

// For a lambda whose vectors must stay in registers.
#undef PIXLANE_INLINE
#define PIXLANE_INLINE HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline const core::Stencil& stencil_of(const RowTask& task) {
  return *static_cast<const core::Stencil*>(task.parameters);
}

template <class T>
const T* input_of(const RowTask& task, int index = 0) {
  return reinterpret_cast<const T*>(task.in[index]);
}

template <class T>
T* output_of(const RowTask& task, int index = 0) {
  return reinterpret_cast<T*>(task.out[index]);
}

/// Lists the rows of a stencil's windows in `task.taps`, from the `first` on, and the last of them twice.
inline const std::byte* const* list_rows(const RowTask& task, int first = 0) {
  const core::Stencil& stencil = stencil_of(task);
  const int count = stencil.window.height + task.rows - 1;
  for (int i = first; i < count; ++i) task.taps[i] = task.window.at(task.y - stencil.radius_y() + i);
  task.taps[count] = task.taps[count - 1];
  return task.taps;
}

/// The rows of a batch's results. The last comes again after them, for a kernel that stores rows from the bottom up.
template <class T>
std::array<T*, most_batch_rows + 1> list_results(const RowTask& task) {
  std::array<T*, most_batch_rows + 1> rows;
  for (int i = 0; i < task.rows; ++i) rows[i] = task.results.at<T>(task.y + i);
  rows[task.rows] = rows[task.rows - 1];
  return rows;
}

/// Asks for the part of an upcoming row that corresponds to `Count` samples from `x`.
template <class T, int Count>
HWY_INLINE void ask_for(const Upcoming& rows, int row, int x) {
  prefetch_lines<Prefetch::to_second_level>(rows.first + row * rows.stride + x * sizeof(T), Count * sizeof(T));
}

/// For a loaded vector that is used several times. GCC would load it again for each use, which is slow where it
/// straddles two cache lines.
template <class V>
HWY_INLINE V in_register(V vector) {
#ifdef PIXLANE_X86
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

/// `ops::multiply_add` on vectors. Highway's own rounds twice on a target without the instruction.
template <class V>
HWY_INLINE V multiply_add(V a, V b, V c) {
#if HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  return hn::MulAdd(a, b, c);
#else
  const hn::DFromV<V> d;
  float lanes[3][hn::MaxLanes(d)];
  hn::StoreU(a, d, lanes[0]);
  hn::StoreU(b, d, lanes[1]);
  hn::StoreU(c, d, lanes[2]);
  for (std::size_t i = 0; i < hn::Lanes(d); ++i) lanes[2][i] = ops::multiply_add(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(d, lanes[2]);
#endif
}

template <class T, class D>
HWY_INLINE auto load_as_floats(D d, const T* from) {
  if constexpr (ops::is_float<T>) {
    return hn::LoadU(d, from);
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), hn::LoadU(hn::Rebind<T, D>(), from)));
  }
}

/// `ops::round_to` on a vector.
template <class T, class D, class V>
HWY_INLINE void store_rounded(D d, V values, T* to) {
  if constexpr (ops::is_float<T>) {
    hn::StoreU(values, d, to);
  } else {
    const V raised = values + hn::Set(d, 0.5F);
    const hn::Rebind<T, D> narrow;
    // Converting saturates, and so does narrowing to 16 bits. Highway 1.0.3 narrows to 8 bits in two steps, and wraps
    // between them, so those values are clamped first.
    if constexpr (ops::lowest<T> == 0) {
      V kept = hn::IfThenElseZero(raised > hn::Zero(d), raised);
      if constexpr (sizeof(T) == 1) kept = hn::Min(kept, hn::Set(d, 255.0F));
      hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(hn::RebindToSigned<D>(), kept)), narrow, to);
    } else {
      hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(hn::RebindToSigned<D>(),
                                                    hn::Floor(hn::IfThenZeroElse(hn::IsNaN(raised), raised)))),
                 narrow, to);
    }
  }
}

/// `ops::Luma` on vectors of at least two bytes. Splitting each weight into its high and low byte keeps every sum
/// within 16 bits, and so doubles the lanes.
template <class V>
HWY_INLINE V luma_of_bytes(V red, V green, V blue) {
  using ops::u16;
  const hn::Repartition<u16, hn::DFromV<V>> d;
  const auto luma_times_128 = [d](auto r, auto g, auto b) HWY_ATTR {
    const auto weigh = [&](int shift) HWY_ATTR {
      const auto weight = [&](int whole) HWY_ATTR { return hn::Set(d, static_cast<u16>(whole >> shift & 0xFF)); };
      return r * weight(ops::Luma::red) + g * weight(ops::Luma::green) + b * weight(ops::Luma::blue);
    };
    return weigh(8) + hn::ShiftRight<8>(weigh(0)) + hn::Set(d, u16{ops::Luma::half >> 8});
  };
  const auto low = hn::Set(d, u16{0xFF});
  const auto r = hn::BitCast(d, red);
  const auto g = hn::BitCast(d, green);
  const auto b = hn::BitCast(d, blue);
  const auto even = hn::ShiftRight<7>(luma_times_128(r & low, g & low, b & low));
  const auto odd = luma_times_128(hn::ShiftRight<8>(r), hn::ShiftRight<8>(g), hn::ShiftRight<8>(b));
  return hn::BitCast(hn::DFromV<V>(), even | hn::AndNot(low, odd + odd));
}

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
