// Erosions, dilations and the smallest median, in strips. Floats go through them as their keys.
#include <algorithm>
#include <utility>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/windows/ranks.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/windows/folds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using core::Stencil;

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

// Calls `pair(at)` for each vector of two rows of results, where `at(row, dx)` loads from the four rows round them.
template <class T, class Pair>
HWY_INLINE void three_by_three(const RowTask& given, const Pair& pair) {
  const RowTask task = given;  // A copy, which the stores below cannot change.
  const hn::ScalableTag<T> d;
  constexpr int lanes = hn::MaxLanes(d);
  const std::byte* const* listed = list_rows(task);
  const std::array<T*, most_batch_rows + 1> results = list_results<T>(task);
  const std::ptrdiff_t channels = task.channels;
  for (int top = 0; top < task.rows; top += 2) {
    std::array<const T*, 4> rows;
    for (int i = 0; i < 4; ++i) rows[i] = reinterpret_cast<const T*>(listed[top + i]);
    const std::array out{results[top], results[top + 1]};
    for (int x = 0; x < task.count; x += lanes) {
      const auto both = pair([&](int row, int dx)
                                 PIXLANE_INLINE { return in_register(hn::LoadU(d, rows[row] + x + dx * channels)); });
      for (int i = 1; i >= 0; --i) {
        ask_for<T, lanes>(task.loads, top + i, x);
        ask_for<T, lanes>(task.stores, top + i, x);
        hn::StoreU(both[i], d, out[i] + x);
      }
    }
  }
}

template <class Combine, class T>
void smallest_extremum(const RowTask& task) {
  const bool rect = std::get<core::Extremum>(stencil_of(task).filter).shape == Shape::rect;
  three_by_three<T>(task, [rect](const auto& at) PIXLANE_INLINE {
    const auto three = [&](int row)
                           PIXLANE_INLINE { return Combine::of(Combine::of(at(row, -1), at(row, 1)), at(row, 0)); };
    const auto upper = three(1);
    const auto lower = three(2);
    if (!rect)
      return std::array{Combine::of(upper, Combine::of(at(0, 0), at(2, 0))),
                        Combine::of(lower, Combine::of(at(1, 0), at(3, 0)))};
    const auto shared = Combine::of(upper, lower);
    return std::array{Combine::of(shared, three(0)), Combine::of(shared, three(3))};
  });
}

template <class V>
HWY_INLINE V median_of(V a, V b, V c) {
  return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), c));
}

// With each row sorted, it is the median of the greatest low, the middle middle and the least high.
template <class T>
void smallest_median(const RowTask& task) {
  three_by_three<T>(task, [](const auto& at) PIXLANE_INLINE {
    const auto sorted = [&](int row) PIXLANE_INLINE {
      const auto low = hn::Min(at(row, -1), at(row, 1));
      const auto high = hn::Max(at(row, -1), at(row, 1));
      const auto rest = hn::Min(high, at(row, 0));
      return std::array{hn::Min(low, rest), hn::Max(low, rest), hn::Max(high, at(row, 0))};
    };
    const auto a = sorted(1);
    const auto b = sorted(2);
    const auto with = [&](const auto& c) PIXLANE_INLINE {
      return median_of(hn::Max(hn::Max(a[0], b[0]), c[0]), median_of(a[1], b[1], c[1]),
                       hn::Min(hn::Min(a[2], b[2]), c[2]));
    };
    return std::array{with(sorted(0)), with(sorted(3))};
  });
}

// Each sample of `out` becomes the extremum of `size` samples, `step` apart, from the same place in `row`, which is
// overwritten. Every pass covers four times the span of the last.
template <class Combine, class T>
void slide(T* row, int size, int step, T* out, int count, const T* upcoming = nullptr) {
  std::array<const T*, few_taps> taps{};
  int span = 1;
  for (; size > 4 * span + (span == 1 ? few_taps - 4 : 0); span *= 4) {
    for (int i = 0; i < 4; ++i) taps[i] = row + i * span * step;
    fold<Combine>(taps.data(), 4, row, count + (size - 4 * span) * step);
  }
  const int last = (size + span - 1) / span;
  for (int i = 0; i < last; ++i) taps[i] = row + std::min(i * span, size - span) * step;
  fold<Combine>(taps.data(), last, out, count, upcoming);
}

// What a row's passes ask for meanwhile. Keys lie in rings, so for floats that is the image's next batch.
template <class T>
const T* stored_next(const RowTask& task, int row) {
  if (sizeof(T) == sizeof(float)) return reinterpret_cast<const T*>(task.stores.first + row * task.stores.stride);
  return task.results.at<T>(task.y + row);
}

template <class T>
const T* entering_next(const RowTask& task, int row) {
  if (sizeof(T) == sizeof(float)) return reinterpret_cast<const T*>(task.loads.first + row * task.loads.stride);
  return task.window.at<T>(task.y + row + stencil_of(task).radius_y() + 1);
}

template <class Combine, class T>
void rect_strips(const RowTask& task) {
  const core::Size window = stencil_of(task).window;
  const int left = window.width / 2 * task.channels;
  T* columns = task.state.at<T>(task.state.count - 1);
  const std::byte* const* listed = window.height <= few_taps ? list_rows(task) : nullptr;
  for (int row = 0; row < task.rows; ++row) {
    T* out = task.results.at<T>(task.y + row);
    if (listed != nullptr) {
      std::array<const T*, few_taps> rows{};
      for (int i = 0; i < window.height; ++i) rows[i] = reinterpret_cast<const T*>(listed[row + i]) - left;
      fold<Combine>(rows.data(), window.height, columns, task.count + 2 * left, stored_next<T>(task, row));
    } else {
      down_by_blocks<Combine>(task, task.y + row, left, 1, columns, task.count + 2 * left, stored_next<T>(task, row));
    }
    slide<Combine>(columns, window.width, task.channels, out, task.count, entering_next<T>(task, row));
  }
}

// A tall cross is its column, by blocks, and its row.
template <class Combine, class T>
void cross_strips(const RowTask& task) {
  const int width = stencil_of(task).window.width;
  const int left = width / 2 * task.channels;
  T* along = task.state.at<T>(task.state.count - 1);
  for (int row = 0; row < task.rows; ++row) {
    T* out = task.results.at<T>(task.y + row);
    fold_pair<Combine, T>(task.window.at<T>(task.y + row) - left, nullptr, along, task.count + 2 * left,
                          stored_next<T>(task, row));
    slide<Combine>(along, width, task.channels, along, task.count);
    down_by_blocks<Combine>(task, task.y + row, 0, 1, out, task.count);
    fold_pair<Combine, T>(out, along, out, task.count, entering_next<T>(task, row));
  }
}

// Starts from the widest rows of the shape, and widens the result by each step down to narrower ones. Taps gather in a
// list, so that a short step is part of the same pass as the rows that follow it.
template <class Combine, class T>
void shaped_strips(const RowTask& task) {
  const Stencil& stencil = stencil_of(task);
  const auto& reaches = *static_cast<const std::vector<int>*>(task.prepared);
  const std::byte* const* listed = list_rows(task);
  const int step = task.channels;
  T* result = task.state.at<T>(0);
  for (int row = 0; row < task.rows; ++row) {
    constexpr int most_taps = 12;
    std::array<const T*, most_taps> taps{};
    int count = 0;
    int reach = stencil.radius_x();
    T* out = task.results.at<T>(task.y + row);
    const T* unasked = stored_next<T>(task, row);
    const auto flush = [&] {
      fold<Combine>(taps.data(), count, result, task.count + 2 * reach * step, std::exchange(unasked, nullptr));
      taps[0] = result;
      count = 1;
    };
    const auto add_row = [&](int dy) {
      if (count == most_taps) flush();
      taps[count++] = reinterpret_cast<const T*>(listed[row + stencil.radius_y() + dy]) - reach * step;
    };
    const auto narrow_to = [&](int next) {
      const int size = 2 * (reach - next) + 1;
      if (size == 1) return;
      if (count > 1 || size > few_taps) flush();
      if (size > few_taps) slide<Combine>(result, size, step, result, task.count + 2 * next * step);
      for (; size <= few_taps && count < size; ++count) taps[count] = taps[0] + count * step;
      reach = next;
    };
    add_row(0);
    for (int dy = 1; dy <= stencil.radius_y(); ++dy) {
      narrow_to(reaches[dy]);
      add_row(-dy);
      add_row(dy);
    }
    narrow_to(0);
    fold<Combine>(taps.data(), count, out, task.count, entering_next<T>(task, row));
  }
}

void to_keys(const RowTask& task) {
  transform(input_of<float>(task), output_of<int>(task), task.count,
            [](float sample) { return ops::rank_key(sample); });
}

void from_keys(const RowTask& task) {
  transform(input_of<int>(task), output_of<float>(task), task.count,
            [](int key) { return ops::from_rank_key<float>(key); });
}

template <class T>
StencilKernels kernels_with(RowKernel down) {
  return {.convert = ops::is_float<T> ? to_keys : nullptr,
          .down = down,
          .finish = ops::is_float<T> ? from_keys : nullptr,
          .value_bytes = sizeof(T),
          .state_has_halo = true,
          .in_strips = true};
}

template <class Combine, class T>
StencilKernels kernels_of_extremum(const Stencil& stencil, Shape shape) {
  using Key = ops::RankKey<T>;
  if constexpr (PIXLANE_HAS_VECTORS) {
    if (stencil.window == core::Size{3, 3}) return kernels_with<T>(smallest_extremum<Combine, Key>);
  }
  // Up to here, folding each of a cross's rows is quicker than blocks.
  constexpr int tallest_folded_cross = 11;
  const int height = stencil.window.height;
  const bool by_blocks =
      shape == Shape::rect ? height > few_taps : shape == Shape::cross && height > tallest_folded_cross;
  const RowKernel not_rect = by_blocks ? cross_strips<Combine, Key> : shaped_strips<Combine, Key>;
  StencilKernels kernels = kernels_with<T>(shape == Shape::rect ? rect_strips<Combine, Key> : not_rect);
  kernels.state_rows = by_blocks ? height + 3 : 1;
  return kernels;
}

StencilKernels find_extremum(const Stencil& stencil, SampleType type) {
  const auto& extremum = std::get<core::Extremum>(stencil.filter);
  StencilKernels kernels = with_sample_type(type, [&]<class T>() {
    return extremum.greatest ? kernels_of_extremum<Greatest, T>(stencil, extremum.shape)
                             : kernels_of_extremum<Least, T>(stencil, extremum.shape);
  });
  if (extremum.shape == Shape::rect) return kernels;
  const auto reaches = std::make_shared<std::vector<int>>();
  for (int dy = 0; dy <= stencil.radius_y(); ++dy)
    reaches->push_back(ops::half_width(extremum.shape, stencil.radius_x(), stencil.radius_y(), dy));
  kernels.prepared = reaches;
  return kernels;
}

StencilKernels find_small_median(SampleType type) {
  return with_sample_type(type, []<class T>() { return kernels_with<T>(smallest_median<ops::RankKey<T>>); });
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

StencilKernels extremum_kernels(Target target, const core::Stencil& stencil, SampleType type) {
  return PIXLANE_FOR_TARGET(target, find_extremum)(stencil, type);
}

StencilKernels small_median_kernels(Target target, SampleType type) {
  return PIXLANE_FOR_TARGET(target, find_small_median)(type);
}

}  // namespace pixlane::cpu
#endif
