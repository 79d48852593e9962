// Row kernels for point operations. The compiler vectorises most from their functors; the hottest are by hand.
#include <utility>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/point.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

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

template <class T>
int mix_by_hand(const RowTask& task) {
  const hn::ScalableTag<float> d;
  const ops::ColorMatrix matrix = *static_cast<const ops::ColorMatrix*>(task.parameters);
  const RowTask rows = task;  // A copy, which the stores below cannot change.
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int end = rows.count / lanes * lanes;
  for (int i = 0; i < end; i += lanes) {
    const std::array in{load_as_floats(d, input_of<T>(rows, 0) + i), load_as_floats(d, input_of<T>(rows, 1) + i),
                        load_as_floats(d, input_of<T>(rows, 2) + i)};
    for (int row = 0; row < 3; ++row) {
      auto sum = hn::Set(d, matrix.rows[row][3]);
      for (int k = 0; k < 3; ++k) sum = multiply_add(hn::Set(d, matrix.rows[row][k]), in[k], sum);
      store_rounded(d, sum, output_of<T>(rows, row) + i);
    }
  }
  return end;
}

#endif

template <class Operation, class From, class To>
void point_row(const RowTask& task) {
  int done = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<To, u8> && std::is_same_v<Operation, ops::Luma>) done = luma_by_hand(task);
  if constexpr (std::is_same_v<To, u8> && std::is_same_v<Operation, ops::Lookup>) done = look_up_by_hand(task);
  if constexpr (std::is_same_v<Operation, ops::ColorMatrix>) done = mix_by_hand<To>(task);
#endif
  Operation operation{};
  if constexpr (!std::is_empty_v<Operation>) operation = *static_cast<const Operation*>(task.parameters);
  apply(operation, input_of<From>(task, 0), input_of<From>(task, 1), input_of<From>(task, 2), output_of<To>(task, 0),
        output_of<To>(task, 1), output_of<To>(task, 2), done, task.count);
}

RowKernel find_point(const core::PointOperation& operation, SampleType from, SampleType to) {
  const auto find = [&]<class Operation>(const Operation& /*operation*/) {
    return with_sample_type(to, [&]<class To>() -> RowKernel {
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
