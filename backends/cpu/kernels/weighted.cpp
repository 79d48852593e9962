// Row kernels for weighted sums. They may run past the end of a row in working memory.
#include <algorithm>
#include <cstring>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"
#include "support/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/weighted.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using core::Stencil;

// The samples may be the caller's, so this keeps within `count`.
template <class T>
HWY_INLINE void widen(const T* in, float* out, int count) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  int x = 0;
  for (; x + lanes <= count; x += lanes) hn::StoreU(load_as_floats(d, in + x), d, out + x);
  for (; x < count; ++x) out[x] = in[x];
}

template <class T>
void to_floats(const RowTask& task) {
  widen(input_of<T>(task), output_of<float>(task), task.count);
}

template <class T>
void copy_samples(const RowTask& task) {
  std::memcpy(task.out[0], task.in[0], task.count * sizeof(T));
}

// Starting from -0 makes the first multiply-add a plain product.
template <int Sums, class Out, class Tap>
HWY_INLINE void weigh_vectors(const Tap& tap, const float* weights, int taps, float start, Out* out, int x) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  std::array<hn::Vec<decltype(d)>, Sums> sum;
  for (auto& part : sum) part = hn::Set(d, start);
  for (int i = 0; i < taps; ++i) {
    const float* samples = tap(i);
    if (samples == nullptr) continue;
    const auto weight = hn::Set(d, weights[i]);
    for (int k = 0; k < Sums; ++k) sum[k] = multiply_add(weight, hn::LoadU(d, samples + x + k * lanes), sum[k]);
  }
  for (int k = 0; k < Sums; ++k) store_rounded(d, sum[k], out + x + k * lanes);
}

// Eight sums at once hide the latency of each. Four finish a row, which in a small image is all of it.
template <class Out, class Tap>
HWY_INLINE void weigh(const Tap& tap, const float* weights, int taps, float start, Out* out, int count) {
  const auto lanes = static_cast<int>(hn::Lanes(hn::ScalableTag<float>()));
  int x = 0;
  for (; count - x > 4 * lanes; x += 8 * lanes) weigh_vectors<8>(tap, weights, taps, start, out, x);
  if (x < count) weigh_vectors<4>(tap, weights, taps, start, out, x);
}

template <class Out>
void weigh_listed(const RowTask& task, const std::vector<float>& weights, float start) {
  const auto tap = [taps = task.taps](int i) { return static_cast<const float*>(taps[i]); };
  weigh(tap, weights.data(), static_cast<int>(weights.size()), start, output_of<Out>(task), task.count);
}

// Up to this width, a row stays samples until the moment that it is weighed, and takes that much less of the cache.
constexpr int widest_narrow_window = 129;

template <class T, class Out>
void weigh_row(const T* centre, const RowTask& task) {
  const std::vector<float>& weights = std::get<core::Separable>(stencil_of(task).filter).across;
  const auto taps = static_cast<int>(weights.size());
  const T* first = centre - taps / 2;
  if constexpr (ops::is_float<T>) {
    weigh([first](int i) { return first + i; }, weights.data(), taps, -0.0F, output_of<Out>(task), task.count);
  } else {
    constexpr int piece = 1024;
    constexpr int step = slack_bytes / sizeof(float);
    alignas(64) float floats[piece + widest_narrow_window + step];
    for (int x = 0; x < task.count; x += piece) {
      const int count =
          core::round_up(std::min(piece, task.count - x), 4 * static_cast<int>(hn::Lanes(hn::ScalableTag<float>())));
      widen(first + x, floats, (count + taps + 14) / 16 * 16);
      weigh([&floats](int i) -> const float* { return floats + i; }, weights.data(), taps, -0.0F,
            output_of<Out>(task) + x, count);
    }
  }
}

template <class T>
void separable_across(const RowTask& task) {
  weigh_row<T, float>(input_of<T>(task), task);
}

// A filter of one row is finished by its first pass.
template <class T>
void single_row(const RowTask& task) {
  weigh_row<T, T>(task.window.at<T>(task.y), task);
}

template <class Out>
void separable_down(const RowTask& task) {
  list_rows(task);
  weigh_listed<Out>(task, std::get<core::Separable>(stencil_of(task).filter).down, -0.0F);
}

template <class Out>
void dense_down(const RowTask& task) {
  const Stencil& stencil = stencil_of(task);
  const std::vector<float>& weights = std::get<core::Dense>(stencil.filter).weights;
  std::size_t tap = 0;
  for (int dy = -stencil.radius_y(); dy <= stencil.radius_y(); ++dy) {
    const float* row = task.window.at<float>(task.y + dy);
    for (int dx = -stencil.radius_x(); dx <= stencil.radius_x(); ++dx, ++tap)
      task.taps[tap] = weights[tap] != 0 ? row + dx : nullptr;
  }
  weigh_listed<Out>(task, weights, 0.0F);
}

StencilKernels find_dense(const Stencil& stencil, SampleType from, SampleType to) {
  StencilKernels kernels{.value_bytes = sizeof(float), .taps = stencil.window.height * stencil.window.width};
  with_sample_type(to, [&]<class Out>() { kernels.down = dense_down<Out>; });
  with_sample_type(from, [&]<class T>() { kernels.convert = to_floats<T>; });
  return kernels;
}

StencilKernels find_separable(const Stencil& stencil, SampleType from, SampleType to) {
  StencilKernels kernels{.value_bytes = sizeof(float), .taps = stencil.window.height};
  with_sample_type(to, [&]<class Out>() { kernels.down = separable_down<Out>; });
  with_sample_type(from, [&]<class T>() {
    kernels.convert = to_floats<T>;
    kernels.across = separable_across<float>;
    if (stencil.window.width > widest_narrow_window) return;
    kernels.convert = copy_samples<T>;
    kernels.padded_bytes = sizeof(T);
    kernels.across = separable_across<T>;
    if (from == to && std::get<core::Separable>(stencil.filter).down == std::vector{1.0F}) {
      kernels.across = nullptr;
      kernels.down = single_row<T>;
    }
  });
  return kernels;
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

StencilKernels separable_kernels(Target target, const core::Stencil& stencil, SampleType from, SampleType to) {
  return PIXLANE_FOR_TARGET(target, find_separable)(stencil, from, to);
}

StencilKernels dense_kernels(Target target, const core::Stencil& stencil, SampleType from, SampleType to) {
  return PIXLANE_FOR_TARGET(target, find_dense)(stencil, from, to);
}

}  // namespace pixlane::cpu
#endif
