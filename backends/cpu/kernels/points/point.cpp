// Row kernels for point operations. The compiler vectorises most from their functors; the hottest are by hand.
#include <algorithm>
#include <cmath>
#include <utility>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/points/point.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::u8;

// The rows are separate parameters because only there does `__restrict` tell the vectoriser anything.
template <class Operation, class From, class To>
HWY_INLINE void apply(const Operation operation, const From* __restrict a, const From* __restrict b,
                      const From* __restrict c, To* __restrict p, To* __restrict q, To* __restrict r, int begin,
                      int end) {
  for (int i = begin; i < end; ++i) {
    From in[core::max_arity] = {a[i]};
    if constexpr (Operation::inputs > 1) in[1] = b[i];
    if constexpr (Operation::inputs > 2) in[2] = c[i];
    To out[core::max_arity];
    operation(in, out);
    p[i] = out[0];
    if constexpr (Operation::outputs > 1) {
      q[i] = out[1];
      r[i] = out[2];
    }
  }
}

// Each of these does the whole vectors of a row, and returns how many samples that was.
#if HWY_TARGET != HWY_SCALAR

int luma_by_hand(const RowTask& task) {
  const hn::ScalableTag<u8> d;
  const RowTask rows = task;  // A copy, which the stores below cannot change.
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int end = rows.count / lanes * lanes;
  for (int i = 0; i < end; i += lanes) {
    const auto load = [&](int k) HWY_ATTR { return hn::LoadU(d, input_of<u8>(rows, k) + i); };
    hn::StoreU(luma_of_bytes(load(0), load(1), load(2)), d, output_of<u8>(rows) + i);
  }
  return end;
}

// A byte shuffle looks the low four bits up in 16 entries; each higher bit chooses between two such results.
template <int Entries, class D, class V>
HWY_INLINE V look_up(D d, const u8* table, V samples, V low_bits) {
  if constexpr (Entries == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(d, table), low_bits);
  } else {
    return hn::IfThenElse(hn::TestBit(samples, hn::Set(d, u8{Entries / 2})),
                          look_up<Entries / 2>(d, table + Entries / 2, samples, low_bits),
                          look_up<Entries / 2>(d, table, samples, low_bits));
  }
}

int look_up_by_hand(const RowTask& task) {
  const hn::ScalableTag<u8> d;
  const auto* table = static_cast<const u8*>(static_cast<const ops::Lookup*>(task.parameters)->table);
  const auto* in = reinterpret_cast<const u8*>(task.in[0]);
  auto* out = reinterpret_cast<u8*>(task.out[0]);
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int end = task.count / lanes * lanes;
  for (int i = 0; i < end; i += lanes) {
    const auto samples = hn::LoadU(d, in + i);
    hn::StoreU(look_up<256>(d, table, samples, samples & hn::Set(d, u8{15})), d, out + i);
  }
  return end;
}

// Plain loads are twice as fast as the vectors that a compiler would put together from them.
template <class T>
int look_up_singly(const RowTask& task) {
  const auto* table = static_cast<const T*>(static_cast<const ops::Lookup*>(task.parameters)->table);
  const T* in = input_of<T>(task);
  T* out = output_of<T>(task);
  constexpr int line = 64 / sizeof(T);
  const int end = task.count / line * line;
  for (int x = 0; x < end; x += line) {
    ask_for<T, line>({task.in[0]}, 0, x + 32 * line);
#pragma GCC unroll 32
    for (int i = 0; i < line; ++i) out[x + i] = table[ops::ordinal(in[x + i])];
  }
  return end;
}

// The operations that compute in floats, on vectors. The samples are unsigned integers, of this `full` scale.
using One = std::array<FloatVector, 1>;
using Two = std::array<FloatVector, 2>;
using Three = std::array<FloatVector, 3>;

HWY_INLINE One on_vectors(const ops::Affine& affine, const One& in, float /*full*/) {
  return {multiply_add(all(affine.gain), in[0], all(affine.offset))};
}

HWY_INLINE One on_vectors(const ops::Multiply& multiply, const Two& in, float /*full*/) {
  return {in[0] * (in[1] * all(multiply.scale))};
}

HWY_INLINE One on_vectors(const ops::WeightedSum& sum, const Two& in, float /*full*/) {
  return {multiply_add(all(sum.second), in[1], all(sum.first) * in[0])};
}

HWY_INLINE Three on_vectors(const ops::ColorMatrix& matrix, const Three& in, float /*full*/) {
  Three out;
  for (int row = 0; row < 3; ++row) {
    out[row] = all(matrix.rows[row][3]);
    for (int k = 0; k < 3; ++k) out[row] = multiply_add(all(matrix.rows[row][k]), in[k], out[row]);
  }
  return out;
}

// Gray has a hue of 0 / 0, and black such a saturation too. Both round to 0.
HWY_INLINE Three on_vectors(const ops::RgbToHsv& /*operation*/, const Three& in, float full) {
  const auto& [r, g, b] = in;
  const FloatVector value = hn::Max(hn::Max(r, g), b);
  const FloatVector chroma = value - hn::Min(hn::Min(r, g), b);
  const FloatVector lean = hn::IfThenElse(value == r, g - b, hn::IfThenElse(value == g, b - r, r - g));
  const FloatVector sector =
      hn::IfThenElse(value == r, hn::IfThenElseZero(g < b, all(6)), hn::IfThenElse(value == g, all(2), all(4)));
  return {(sector + lean / chroma) * all(full / 6), all(full) * chroma / value, value};
}

HWY_INLINE Three on_vectors(const ops::HsvToRgb& /*operation*/, const Three& in, float full) {
  const FloatVector turns = in[0] * all(1 / full);
  const FloatVector sector = (turns - hn::Floor(turns)) * all(6);
  const FloatVector chroma = in[2] * (in[1] * all(1 / full));
  const auto primary = [&](float offset) PIXLANE_INLINE {
    const FloatVector place = sector + all(offset);
    const FloatVector k = hn::IfThenElse(place >= all(6), place - all(6), place);
    return multiply_add(hn::Neg(chroma), hn::Max(hn::Min(hn::Min(k, all(4) - k), all(1)), all(0)), in[2]);
  };
  return {primary(5), primary(3), primary(1)};
}

template <class Operation>
concept HasVectorForm = requires(const Operation& operation, std::array<FloatVector, Operation::inputs> in) {
  on_vectors(operation, in, 1);
};

// Whether results are within the range of an int. Those that are NaN convert as if they were below it.
template <class Operation>
bool is_bounded(const Operation& operation) {
  if constexpr (std::is_same_v<Operation, ops::ColorMatrix>)
    return std::ranges::all_of(operation.rows, [](const auto& row) {
      return std::abs(row[0]) + std::abs(row[1]) + std::abs(row[2]) + std::abs(row[3]) / 0x1p16F < 0x1p14F;
    });
  return true;
}

// Compilers widen and round integer samples in twice the instructions.
template <class Operation, class T>
int floats_by_hand(const Operation operation, const RowTask& task) {
  const RowTask rows = task;  // A copy, which the stores below cannot change.
  constexpr bool colours = Operation::outputs == 3;
  const int end = !colours || is_bounded(operation) ? rows.count / four_samples * four_samples : 0;
  for (int x = 0; x < end; x += four_samples) {
    std::array<Four, Operation::inputs> in;
    std::array<Four, Operation::outputs> out;
    if constexpr (Operation::outputs == 1) {
      // These rows may be the caller's.
      constexpr int ahead = 2048 / sizeof(T);
      for (int i = 0; i < Operation::inputs; ++i) ask_for<T, four_samples>({rows.in[i]}, 0, x + ahead);
      ask_for<T, four_samples>({rows.out[0]}, 0, x + ahead);
    } else if (rows.loads.first != nullptr) {
      ask_for<T, 3 * four_samples>(rows.loads, 0, 3 * x);
    }
    for (int i = 0; i < Operation::inputs; ++i) in[i] = load_phases(input_of<T>(rows, i) + x);
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      std::array<FloatVector, Operation::inputs> samples;
      for (int i = 0; i < Operation::inputs; ++i) samples[i] = in[i][k];
      const auto results = on_vectors(operation, samples, ops::full<T>);
      for (int i = 0; i < Operation::outputs; ++i) out[i][k] = results[i];
    }
#pragma GCC unroll 3
    for (int i = 0; i < Operation::outputs; ++i) store_four<phases_of<T>, colours>(out[i], output_of<T>(rows, i) + x);
  }
  return end;
}

template <class T>
int round_by_hand(const RowTask& task) {
  const auto* in = input_of<float>(task);
  T* out = output_of<T>(task);
  const int end = task.count / four_samples * four_samples;
  for (int x = 0; x < end; x += four_samples) store_four<1, false>(load_phases(in + x), out + x);
  return end;
}

#endif

bool quick_modulo_serves(const RowTask& task) {
  const float* dividends = input_of<float>(task, 0);
  const float* divisors = input_of<float>(task, 1);
  int hard = 0;
  for (int i = 0; i < task.count; ++i) hard |= ops::Modulo::Quick::serves(dividends[i], divisors[i]) ? 0 : 1;
  return hard == 0;
}

template <class Operation, class From, class To>
void point_row(const RowTask& task) {
  if constexpr (std::is_same_v<Operation, ops::Modulo>) {
    if (quick_modulo_serves(task)) return point_row<ops::Modulo::Quick, From, To>(task);
  }
  Operation operation{};
  if constexpr (!std::is_empty_v<Operation>) operation = *static_cast<const Operation*>(task.parameters);
  int done = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<To, u8> && std::is_same_v<Operation, ops::Luma>) done = luma_by_hand(task);
  if constexpr (std::is_same_v<To, u8> && std::is_same_v<Operation, ops::Lookup>) done = look_up_by_hand(task);
  if constexpr (sizeof(To) == 2 && std::is_same_v<Operation, ops::Lookup>) done = look_up_singly<To>(task);
  if constexpr (!ops::is_float<To> && ops::is_float<From>) done = round_by_hand<To>(task);
  if constexpr (!ops::is_float<To> && ops::lowest<To> == 0 && HasVectorForm<Operation>)
    done = floats_by_hand<Operation, To>(operation, task);
#endif
  apply(operation, input_of<From>(task, 0), input_of<From>(task, 1), input_of<From>(task, 2), output_of<To>(task, 0),
        output_of<To>(task, 1), output_of<To>(task, 2), done, task.count);
}

RowKernel find_point(const core::PointOperation& operation, SampleType from, SampleType to) {
  const auto find = [&]<class Operation>(const Operation& /*operation*/) {
    return core::with_type_of<Operation>(to, [&]<class To>() -> RowKernel {
      if constexpr (std::is_same_v<Operation, ops::Cast>) {
        return with_sample_type(from, []<class From>() -> RowKernel { return point_row<ops::Cast, From, To>; });
      } else {
        return point_row<Operation, To, To>;
      }
    });
  };
  return std::visit(find, operation);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

RowKernel point_kernel(Target target, const core::PointOperation& operation, SampleType from, SampleType to) {
  return PIXLANE_FOR_TARGET(target, find_point)(operation, from, to);
}

}  // namespace pixlane::cpu
#endif
