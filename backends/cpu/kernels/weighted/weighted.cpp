// Weighted sums of rows of floats, for windows of any size.
#include <algorithm>
#include <cstring>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"
#include "support/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/weighted/weighted.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using core::Stencil;

// The samples may be the caller's, so this keeps within `count`.
template <class T>
void to_floats(const RowTask& task) {
  const T* in = input_of<T>(task);
  auto* out = output_of<float>(task);
  const int count = task.count;
  int x = 0;
  for (; x + word_lanes <= count; x += word_lanes) hn::StoreU(load_as_floats(Floats(), in + x), Floats(), out + x);
  for (; x < count; ++x) out[x] = in[x];
}

template <int Fours, class Out, class Tap>
HWY_INLINE void weigh_vectors(const Tap& tap, std::span<const float> weights, float start, Out* out, int x) {
  const Floats d;
  std::array<Four, Fours> sums;
  for (int k = 0; k < 4 * Fours; ++k) sums[k / 4][k % 4] = hn::Set(d, start);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const float* samples = tap(i) + x;
    const FloatVector weight = hn::Set(d, weights[i]);
    for (int k = 0; k < 4 * Fours; ++k)
      sums[k / 4][k % 4] = multiply_add(weight, hn::LoadU(d, samples + k * word_lanes), sums[k / 4][k % 4]);
  }
  for (int k = 0; k < Fours; ++k) store_four<1, false>(sums[k], out + x + k * four_samples);
}

// Eight sums at once hide the latency of each. Four finish a row, which in a small image is all of it.
template <class Out, class Tap, class Meanwhile>
HWY_INLINE void weigh(const Tap& tap, std::span<const float> weights, float start, Out* out, int count,
                      const Meanwhile& meanwhile) {
  int x = 0;
  for (; count - x > four_samples; x += 2 * four_samples) {
    meanwhile(x);
    weigh_vectors<2>(tap, weights, start, out, x);
  }
  if (x < count) weigh_vectors<1>(tap, weights, start, out, x);
}

// Starting from -0 makes the first multiply-add a plain product.
void separable_across(const RowTask& task) {
  const std::vector<float>& weights = std::get<core::Separable>(stencil_of(task).filter).across;
  const float* first = input_of<float>(task) - weights.size() / 2;
  weigh([first](std::size_t i) { return first + i; }, weights, -0.0F, output_of<float>(task), task.count, [](int) {});
}

template <class Out>
void separable_down(const RowTask& task) {
  weigh([rows = list_rows(task)](std::size_t i) { return reinterpret_cast<const float*>(rows[i]); },
        std::get<core::Separable>(stencil_of(task).filter).down, -0.0F, output_of<Out>(task), task.count, [](int) {});
}

// The taps that count, in their order.
struct TapList {
  struct Place {
    int row;
    int dx;
  };
  std::vector<Place> places;
  std::vector<float> weights;
  float start = 0;
};

template <class Out>
void listed_strips(const RowTask& task) {
  const auto& list = *static_cast<const TapList*>(task.prepared);
  const std::byte* const* rows = list_rows(task);
  const std::byte** taps = task.taps + stencil_of(task).window.height + task.rows;
  const Upcoming loads = task.loads;
  const Upcoming stores = task.stores;
  for (int row = 0; row < task.rows; ++row) {
    for (std::size_t i = 0; i < list.places.size(); ++i)
      taps[i] = rows[row + list.places[i].row] + std::ptrdiff_t{list.places[i].dx} * task.channels * 4;
    weigh([taps](std::size_t i) { return reinterpret_cast<const float*>(taps[i]); }, list.weights, list.start,
          task.results.at<Out>(task.y + row), task.count,
          [&](int x) PIXLANE_INLINE {
            ask_for<Out, 2 * four_samples>(loads, row, x);
            ask_for<Out, 2 * four_samples>(stores, row, x);
          });
  }
}

// Rows of results whose sums fit the registers together. Each load serves all of them.
constexpr int dense_rows = HWY_TARGET == HWY_AVX2 ? 2 : 4;

template <class Out>
void dense_strips(const RowTask& given) {
  const RowTask task = given;  // A copy, which the stores below cannot change.
  const Floats d;
  const Stencil& stencil = stencil_of(task);
  const float* weights = std::get<core::Dense>(stencil.filter).weights.data();
  const std::ptrdiff_t width = stencil.window.width;
  const std::ptrdiff_t channels = task.channels;
  const std::byte* const* rows = list_rows(task);
  const int last_row = stencil.window.height + task.rows - 2;
  const std::array<Out*, most_batch_rows + 1> out = list_results<Out>(task);
  for (int x = 0; x < task.count; x += four_samples) {
    for (int top = 0; top < task.rows; top += dense_rows) {
      std::array<Four, dense_rows> sums;
      for (int k = 0; k < 4 * dense_rows; ++k) sums[k / 4][k % 4] = hn::Zero(d);
      for_shared_taps<dense_rows>(stencil.window.height, [&](int place, int first, int last) PIXLANE_INLINE {
        const float* row =
            reinterpret_cast<const float*>(rows[std::min(top + place, last_row)]) + x - width / 2 * channels;
        for (std::ptrdiff_t dx = 0; dx < width; ++dx, row += channels) {
          Four samples;
          for (int k = 0; k < 4; ++k) samples[k] = in_register(hn::LoadU(d, row + k * word_lanes));
#pragma GCC unroll 4
          for (int i = first; i <= last; ++i) {
            const FloatVector weight = hn::Set(d, weights[(place - i) * width + dx]);
            for (int k = 0; k < 4; ++k) sums[i][k] = multiply_add(weight, samples[k], sums[i][k]);
          }
        }
      });
#pragma GCC unroll 4
      for (int i = 0; i < dense_rows; ++i) {
        if (top + i >= task.rows) break;
        ask_for<Out, four_samples>(task.loads, top + i, x);
        ask_for<Out, four_samples>(task.stores, top + i, x);
        store_four<1, false>(sums[i], out[top + i] + x);
      }
    }
  }
}

// A weight of 0 changes no sum of integer samples, so a few of those may be taken like the rest.
[[maybe_unused]] bool suits_dense_strips(const Stencil& stencil, SampleType from) {
  const std::vector<float>& weights = std::get<core::Dense>(stencil.filter).weights;
  const std::ptrdiff_t zeros = std::ranges::count(weights, 0.0F);
  return stencil.window.height >= 3 && (from == SampleType::f32 ? zeros == 0 : 3 * zeros <= std::ssize(weights));
}

TapList list_taps(const Stencil& stencil) {
  const auto* separable = std::get_if<core::Separable>(&stencil.filter);
  const std::vector<float>& weights =
      separable != nullptr ? separable->across : std::get<core::Dense>(stencil.filter).weights;
  TapList list{{}, {}, separable != nullptr ? -0.0F : 0.0F};
  for (int i = 0; i < std::ssize(weights); ++i) {
    if (separable == nullptr && weights[i] == 0) continue;
    list.places.push_back({i / stencil.window.width, i % stencil.window.width - stencil.radius_x()});
    list.weights.push_back(weights[i]);
  }
  return list;
}

StencilKernels find_weighted(const Stencil& stencil, SampleType from, SampleType to) {
  StencilKernels kernels{.value_bytes = sizeof(float)};
  with_sample_type(from, [&]<class T>() {
    if constexpr (!ops::is_float<T>) kernels.convert = to_floats<T>;
  });
  const auto* separable = std::get_if<core::Separable>(&stencil.filter);
  if (separable != nullptr && separable->down != std::vector{1.0F}) {
    kernels.across = separable_across;
    kernels.down = with_sample_type(to, []<class Out>() -> RowKernel { return separable_down<Out>; });
    return kernels;
  }
  kernels.in_strips = kernels.takes_pixels = true;
  if constexpr (PIXLANE_HAS_VECTORS) {
    if (separable == nullptr && suits_dense_strips(stencil, from)) {
      kernels.down = with_sample_type(to, []<class Out>() -> RowKernel { return dense_strips<Out>; });
      return kernels;
    }
  }
  const auto list = std::make_shared<TapList>(list_taps(stencil));
  kernels.down = with_sample_type(to, []<class Out>() -> RowKernel { return listed_strips<Out>; });
  kernels.taps = static_cast<int>(list->places.size());
  kernels.prepared = list;
  return kernels;
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

StencilKernels weighted_kernels(Target target, const core::Stencil& stencil, SampleType from, SampleType to) {
  return PIXLANE_FOR_TARGET(target, find_weighted)(stencil, from, to);
}

}  // namespace pixlane::cpu
#endif
