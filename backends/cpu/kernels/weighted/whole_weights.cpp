// Small filters on bytes whose weights are whole numbers, or those over a power of two, as Sobel's are. Floats round
// none of their sums, so 16-bit integers give the same results in twice the lanes.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/weighted/whole_weights.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

#if PIXLANE_HAS_VECTORS

using ops::i16;
using ops::u8;
constexpr int most_taps = 26;

struct WholeWeights {
  struct Tap {
    int row;
    int dx;
    int weight;
  };
  std::vector<Tap> taps;  // An even number.
  int shift = 0;
};

// `Pairs` is 0 for any number.
template <class Out, int Pairs>
void whole_strips(const RowTask& given) {
  const RowTask task = given;  // A copy, which the stores below cannot change.
  const auto& filter = *static_cast<const WholeWeights*>(task.prepared);
  const std::byte* const* rows = list_rows(task);
  const int pairs = Pairs != 0 ? Pairs : static_cast<int>(filter.taps.size() / 2);
  const int shift = filter.shift;
  const auto half = hn::Set(Halves(), static_cast<i16>(1 << shift >> 1));
  HalfVector weights[most_taps / 2];
  for (int i = 0; i < pairs; ++i)
    weights[i] =
        hn::Set(Halves(), static_cast<i16>(filter.taps[2 * i + 1].weight * 256 + (filter.taps[2 * i].weight & 0xFF)));
  for (int row = 0; row < task.rows; ++row) {
    const u8* taps[most_taps];
    for (int i = 0; i < 2 * pairs; ++i)
      taps[i] = reinterpret_cast<const u8*>(rows[row + filter.taps[i].row]) + filter.taps[i].dx * task.channels;
    Out* out = task.results.at<Out>(task.y + row);
    for (int x = 0; x < task.count; x += byte_lanes) {
      ask_for<u8, byte_lanes>(task.loads, row, x);
      ask_for<Out, byte_lanes>(task.stores, row, x);
      auto low = half;
      auto high = half;
      for (int i = 0; i < pairs; ++i) {
        const auto a = in_register(hn::LoadU(Bytes(), taps[2 * i] + x));
        const auto b = in_register(hn::LoadU(Bytes(), taps[2 * i + 1] + x));
        low = low + weigh_pairs(hn::InterleaveLower(Bytes(), a, b), weights[i]);
        high = high + weigh_pairs(hn::InterleaveUpper(Bytes(), a, b), weights[i]);
      }
      if (shift != 0) {
        low = hn::ShiftRightSame(low, shift);
        high = hn::ShiftRightSame(high, shift);
      }
      store_halves(low, high, out + x);
    }
  }
}

// Empty if a pass of a separable filter might round.
std::vector<double> weights_of(const core::Stencil& stencil) {
  if (const auto* dense = std::get_if<core::Dense>(&stencil.filter))
    return {dense->weights.begin(), dense->weights.end()};
  const auto& filter = std::get<core::Separable>(stencil.filter);
  // Sums of these have eight bits after the point, and sixteen before it.
  double total = 0;
  for (const float weight : filter.across)
    total += std::floor(256 * weight) == 256 * weight ? std::abs(weight) : HUGE_VAL;
  std::vector<double> weights;
  for (const double down : total <= 256 ? filter.down : std::vector<float>()) {
    for (const double across : filter.across) weights.push_back(down * across);
  }
  return weights;
}

std::optional<WholeWeights> as_whole_weights(const core::Stencil& stencil) {
  if (stencil.window.width > most_taps || stencil.window.width * stencil.window.height > most_taps) return std::nullopt;
  std::vector<double> weights = weights_of(stencil);
  WholeWeights filter;
  constexpr int most_shift = 8;
  for (; !std::ranges::all_of(weights, [](double weight) { return std::floor(weight) == weight; }); ++filter.shift) {
    if (filter.shift == most_shift) return std::nullopt;
    for (double& weight : weights) weight *= 2;
  }
  double total = 0;
  for (const double weight : weights) total += std::abs(weight);
  if (total == 0 || total > 127) return std::nullopt;
  for (int i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] != 0)
      filter.taps.push_back(
          {i / stencil.window.width, i % stencil.window.width - stencil.radius_x(), static_cast<int>(weights[i])});
  }
  if (filter.taps.size() % 2 != 0) filter.taps.push_back({0, 0, 0});
  return filter;
}

std::optional<StencilKernels> find_whole_weights(const core::Stencil& stencil, SampleType from, SampleType to) {
  if (from != SampleType::u8 || (to != from && to != SampleType::i16)) return std::nullopt;
  const std::optional<WholeWeights> filter = as_whole_weights(stencil);
  if (!filter) return std::nullopt;
  const bool three = filter->taps.size() == 6;
  return StencilKernels{.down = to == from ? (three ? whole_strips<u8, 3> : whole_strips<u8, 0>)
                                           : (three ? whole_strips<i16, 3> : whole_strips<i16, 0>),
                        .value_bytes = 1,
                        .in_strips = true,
                        .prepared = std::make_shared<WholeWeights>(*filter)};
}

#else

std::optional<StencilKernels> find_whole_weights(const core::Stencil& /*stencil*/, SampleType /*from*/,
                                                 SampleType /*to*/) {
  return std::nullopt;
}

#endif

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::optional<StencilKernels> whole_weight_kernels(Target target, const core::Stencil& stencil, SampleType from,
                                                   SampleType to) {
  return PIXLANE_FOR_TARGET(target, find_whole_weights)(stencil, from, to);
}

}  // namespace pixlane::cpu
#endif
