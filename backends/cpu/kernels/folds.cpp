// Row kernels for boxes, erosions and dilations. They may run past the end of a row in working memory.
#include <algorithm>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/folds.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using core::Stencil;
using ops::u32;
using ops::u64;

// Up to this many taps, folding them all is quicker than the methods whose cost does not grow.
constexpr int few_taps = 7;

template <class From, class To, class Function>
HWY_INLINE void transform(const From* __restrict in, To* __restrict out, int count, const Function function) {
  for (int i = 0; i < count; ++i) out[i] = function(in[i]);
}

struct Sum {
  template <class V>
  static HWY_INLINE V of(V a, V b) {
    return a + b;
  }
};
struct Least {
  template <class V>
  static HWY_INLINE V of(V a, V b) {
    return hn::Min(a, b);
  }
};
struct Greatest {
  template <class V>
  static HWY_INLINE V of(V a, V b) {
    return hn::Max(a, b);
  }
};

// Combines `taps` rows in order. `out` may be one of them, or start left of them in the same row.
template <class Combine, class T, class Tap>
HWY_INLINE void fold(const Tap& tap, int taps, T* out, int count) {
  const hn::ScalableTag<T> d;
  constexpr int parts = 4;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  for (int x = 0; x < count; x += parts * lanes) {
    std::array<hn::Vec<decltype(d)>, parts> result;
    for (int k = 0; k < parts; ++k) result[k] = hn::LoadU(d, tap(0) + x + k * lanes);
    for (int i = 1; i < taps; ++i) {
      const T* samples = tap(i) + x;
      for (int k = 0; k < parts; ++k) result[k] = Combine::of(result[k], hn::LoadU(d, samples + k * lanes));
    }
    for (int k = 0; k < parts; ++k) hn::StoreU(result[k], d, out + x + k * lanes);
  }
}

// Folds one or two rows; `second` may be null.
template <class Combine, class T>
void fold_pair(const T* first, const T* second, T* out, int count) {
  if (second == nullptr) {
    fold<Combine>([first](int) { return first; }, 1, out, count);
  } else {
    fold<Combine>([first, second](int i) { return i == 0 ? first : second; }, 2, out, count);
  }
}

// The window as a suffix of one block of rows and a prefix of the next (van Herk; Gil and Werman): three operations
// a sample at any height, in the order that `ops::block_phase` describes.
template <class Combine, class T>
void down_by_blocks(const RowTask& task) {
  const int size = stencil_of(task).window.height;
  const int first = task.y - size / 2;
  const int phase = ops::block_phase(first, size);
  const int split = first - phase + size;
  // A short image never gets to the later suffixes, so those share a row.
  const int kept = task.state.count - 2;
  const auto suffix = [&](int index) {
    return index < size ? task.state.at<T>(index < phase + kept ? index % kept : kept) : nullptr;
  };
  T* prefix = task.state.at<T>(kept + 1);
  if (task.first_row || phase == 0) {
    for (int i = size - 1; i >= phase; --i)
      fold_pair<Combine, T>(task.window.at<T>(split - size + i), suffix(i + 1), suffix(i), task.count);
  }
  for (int y = task.first_row ? split : std::max(split, first + size - 1); y < first + size; ++y) {
    fold_pair<Combine, T>(task.window.at<T>(y), y == split ? nullptr : prefix, prefix, task.count);
  }
  fold_pair<Combine, T>(suffix(phase), phase == 0 ? nullptr : prefix, output_of<T>(task), task.count);
}

// Each sample of `out` becomes the extremum of `size` samples from the same place in `row`, which is overwritten.
// Every pass covers four times the span of the last.
template <class Combine, class T>
void slide(T* row, int size, T* out, int count) {
  int span = 1;
  for (; size > 4 * span + (span == 1 ? few_taps - 4 : 0); span *= 4) {
    fold<Combine>([row, span](int i) -> const T* { return row + i * span; }, 4, row, count + size - 4 * span);
  }
  fold<Combine>([=](int i) -> const T* { return row + std::min(i * span, size - span); }, (size + span - 1) / span, out,
                count);
}

template <class Combine, class T>
void extremum_across(const RowTask& task) {
  const Stencil& stencil = stencil_of(task);
  // The padded row belongs to this stencil alone.
  slide<Combine>(const_cast<T*>(input_of<T>(task)) - stencil.radius_x(), stencil.window.width, output_of<T>(task),
                 task.count);
}

template <class Combine, class T>
void extremum_down(const RowTask& task) {
  list_rows(task);
  fold<Combine>([taps = task.taps](int i) { return static_cast<const T*>(taps[i]); }, stencil_of(task).window.height,
                output_of<T>(task), task.count);
}

// Starts from the widest row of the shape, and widens the result by each step down to a narrower pair of rows.
template <class Combine, class T>
void shaped_down(const RowTask& task) {
  const Stencil& stencil = stencil_of(task);
  const Shape shape = std::get<core::Extremum>(stencil.filter).shape;
  T* result = task.state.at<T>(0) - stencil.radius_x();
  int reach = stencil.radius_x();
  fold_pair<Combine, T>(task.window.at<T>(task.y) - reach, nullptr, result, task.count + 2 * reach);
  for (int dy = 1; dy <= stencil.radius_y(); ++dy) {
    const int next = ops::half_width(shape, stencil.radius_x(), stencil.radius_y(), dy);
    if (next < reach) slide<Combine>(result, 2 * (reach - next) + 1, result, task.count + 2 * next);
    reach = next;
    const std::array<const T*, 3> rows{result, task.window.at<T>(task.y - dy) - reach,
                                       task.window.at<T>(task.y + dy) - reach};
    fold<Combine>([rows](int i) { return rows[i]; }, 3, result, task.count + 2 * reach);
  }
  slide<Combine>(result, 2 * reach + 1, output_of<T>(task), task.count);
}

// Replaces each value by the sum up to and including it. Sums wrap, which their differences survive.
template <class T>
void prefix_sums(T* row, int count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    const hn::FixedTag<T, 4> d;
    auto carry = hn::Zero(d);
    for (int i = 0; i < count; i += 4) {
      auto sums = hn::LoadU(d, row + i);
      sums += hn::ShiftLeftLanes<1>(d, sums);
      sums += hn::ShiftLeftLanes<2>(d, sums);
      hn::StoreU(sums + carry, d, row + i);
      carry += hn::Broadcast<3>(sums);
    }
    return;
  }
#endif
  for (int i = 1; i < count; ++i) row[i] += row[i - 1];
}

template <class Total>
void integer_box_across(const RowTask& task) {
  const int size = stencil_of(task).window.width;
  auto* __restrict row = const_cast<Total*>(input_of<Total>(task)) - size / 2;
  auto* __restrict out = output_of<Total>(task);
  const int count = task.count;
  if (size <= few_taps) {
    fold<Sum>([row](int i) -> const Total* { return row + i; }, size, out, count);
    return;
  }
  prefix_sums(row, count + size - 1);
  out[0] = row[size - 1];
  for (int i = 1; i < count; ++i) out[i] = row[i + size - 1] - row[i - 1];
}

template <class T, class Total, class Divide>
HWY_INLINE void run_columns(Total* __restrict sums, const Total* __restrict entering, const Total* __restrict leaving,
                            T* __restrict out, int count, const Divide divide) {
  for (int i = 0; i < count; ++i) {
    const Total sum = sums[i] + entering[i];
    sums[i] = sum - leaving[i];
    out[i] = ops::from_ordinal<T>(divide(sum));
  }
}

// The state is the sum of every row of the window but the one about to enter.
template <class T, class Total>
void integer_box_down(const RowTask& task) {
  const Stencil& stencil = stencil_of(task);
  const int radius = stencil.radius_y();
  auto* sums = task.state.at<Total>(0);
  if (task.first_row) {
    std::fill_n(sums, task.count, 0);
    for (int dy = -radius; dy < radius; ++dy)
      fold_pair<Sum, Total>(sums, task.window.at<Total>(task.y + dy), sums, task.count);
  }
  const Total* entering = task.window.at<Total>(task.y + radius);
  const Total* leaving = task.window.at<Total>(task.y - radius);
  const u32 area = stencil.window.width * stencil.window.height;
  T* out = output_of<T>(task);
  if constexpr (sizeof(Total) == 8) {
    run_columns(sums, entering, leaving, out, task.count,
                [area](u64 sum) { return static_cast<u32>((sum + area / 2) / area); });
  } else if (area < (1U << 21) >> 8 * sizeof(T)) {
    // A mean is at least 1 / (2 * area) from a tie, which is more than this product can be wrong by.
    const float scale = 1.0F / static_cast<float>(area);
    run_columns(sums, entering, leaving, out, task.count, [scale](u32 sum) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): the sum is never negative.
      return static_cast<int>(static_cast<float>(static_cast<int>(sum)) * scale + 0.5F);
    });
  } else {
    run_columns(sums, entering, leaving, out, task.count,
                [divisor = ops::Divisor::of(area)](u32 sum) { return divisor.rounded(sum); });
  }
}

// Both running sums of a block are serial, but the two are independent and so overlap.
void float_box_across(const RowTask& task) {
  const int size = stencil_of(task).window.width;
  const float* row = input_of<float>(task) - size / 2;
  auto* out = output_of<float>(task);
  const int count = task.count;
  for (int block = -ops::block_phase(task.x - size / 2, size); block < count; block += size) {
    const int split = block + size;
    const int begin = std::max(block, 0);
    const int end = std::min(split, count);
    float sum = -0.0F;
    for (int i = split - 1; i >= end; --i) sum += row[i];
    for (int i = end - 1; i >= begin; --i) out[i] = sum += row[i];
    sum = -0.0F;
    int next = block + 1;
    for (; next < begin; ++next) sum += row[next + size - 1];
    for (; next < end; ++next) out[next] += sum += row[next + size - 1];
  }
}

void scale_float_box(const RowTask& task) {
  const core::Size window = stencil_of(task).window;
  transform(input_of<float>(task), output_of<float>(task), task.count,
            [scale = ops::box_scale(window.width, window.height)](float sum) { return sum * scale; });
}

template <class T, class Value>
void to_ordinals(const RowTask& task) {
  transform(input_of<T>(task), output_of<Value>(task), task.count, [](T sample) { return ops::ordinal(sample); });
}

template <class T>
void to_keys(const RowTask& task) {
  transform(input_of<T>(task), output_of<ops::RankKey<T>>(task), task.count,
            [](T sample) { return ops::rank_key(sample); });
}

void from_keys(const RowTask& task) {
  transform(input_of<int>(task), output_of<float>(task), task.count,
            [](int key) { return ops::from_rank_key<float>(key); });
}

template <class Combine, class T>
StencilKernels kernels_of_extremum(const Stencil& stencil, Shape shape) {
  using Key = ops::RankKey<T>;
  StencilKernels kernels{
      .convert = to_keys<T>, .finish = ops::is_float<T> ? from_keys : nullptr, .value_bytes = sizeof(Key)};
  if (shape != Shape::rect) {
    kernels.down = shaped_down<Combine, Key>;
    kernels.state_rows = 1;
    kernels.state_has_halo = true;
    return kernels;
  }
  const bool few = stencil.window.height <= few_taps;
  kernels.across = extremum_across<Combine, Key>;
  kernels.down = few ? extremum_down<Combine, Key> : down_by_blocks<Combine, Key>;
  kernels.state_rows = few ? 0 : stencil.window.height + 2;
  kernels.taps = few_taps;
  return kernels;
}

template <class T, class Total>
StencilKernels integer_box_kernels() {
  return {.convert = to_ordinals<T, Total>,
          .across = integer_box_across<Total>,
          .down = integer_box_down<T, Total>,
          .value_bytes = sizeof(Total),
          .state_rows = 1};
}

StencilKernels find_extremum(const Stencil& stencil, SampleType type) {
  const auto& extremum = std::get<core::Extremum>(stencil.filter);
  return with_sample_type(type, [&]<class T>() {
    return extremum.greatest ? kernels_of_extremum<Greatest, T>(stencil, extremum.shape)
                             : kernels_of_extremum<Least, T>(stencil, extremum.shape);
  });
}

StencilKernels find_box(Target target, const Stencil& stencil, SampleType type) {
  return with_sample_type(type, [&]<class T>() -> StencilKernels {
    if constexpr (ops::is_float<T>) {
      return {.convert = point_kernel(target, ops::Cast{}, type, type),
              .across = float_box_across,
              .down = down_by_blocks<Sum, float>,
              .finish = scale_float_box,
              .value_bytes = sizeof(float),
              .state_rows = stencil.window.height + 2};
    } else {
      return core::has_narrow_sum(stencil.window, type) ? integer_box_kernels<T, u32>()
                                                        : integer_box_kernels<T, std::uint64_t>();
    }
  });
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

StencilKernels box_kernels(Target target, const core::Stencil& stencil, SampleType type) {
  return PIXLANE_FOR_TARGET(target, find_box)(target, stencil, type);
}

StencilKernels extremum_kernels(Target target, const core::Stencil& stencil, SampleType type) {
  return PIXLANE_FOR_TARGET(target, find_extremum)(stencil, type);
}

}  // namespace pixlane::cpu
#endif
