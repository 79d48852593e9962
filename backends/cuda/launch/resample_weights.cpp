// Resampling weights in device memory, for prebuilt and fused kernels alike.
#include "backends/cuda/launch/resample_weights.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "support/arithmetic.hpp"
#include "support/float_mode.hpp"

namespace pixlane::gpu {
namespace {

using ops::u32;

std::vector<std::array<u32, 4>> by_fours(const core::WeightTable<int>& table) {
  const std::size_t count = table.taps.size();
  const std::size_t depth = (table.stride + 6) / 4;
  std::vector<std::array<u32, 4>> fours(depth * count);
  for (std::size_t i = 0; i < count; ++i) {
    for (int tap = 0; tap < table.taps[i].count; ++tap) {
      const int weight = table.weights[i * table.stride + tap];
      const int place = table.taps[i].first % 4 + tap;
      std::array<u32, 4>& four = fours[i * depth + place / 4];
      four[place % 4 / 2] |= static_cast<u32>(weight >> 8 & 0xFFFF) << place % 2 * 16;
      four[2] |= static_cast<u32>(weight & 0xFF) << place % 4 * 8;
    }
  }
  return fours;
}

// A kernel loads both ends of a span at once.
std::size_t taps_offset(const WeightLayout& layout) {
  return core::round_up(layout.weight_bytes, sizeof(kernels::Span));
}

kernels::AxisWeights upload_axis(const core::ResampleAxis& axis, core::Resample::Arithmetic arithmetic,
                                 Launcher& launcher) {
  const WeightLayout layout(axis, arithmetic);
  std::vector<std::byte> bytes(layout.bytes());
  core::with_arithmetic(arithmetic, [&]<class Arithmetic>() {
    const core::WeightTable<typename Arithmetic::Weight> table(axis);
    if constexpr (std::is_same_v<Arithmetic, ops::FixedPoint>) {
      std::memcpy(bytes.data(), by_fours(table).data(), layout.weight_bytes);
    } else {
      std::memcpy(bytes.data(), table.weights.data(), layout.weight_bytes);
    }
    for (int i = 0; i < axis.to; ++i) {
      const kernels::Span taps{table.taps[i].first, table.taps[i].end()};
      std::memcpy(&bytes[taps_offset(layout) + i * sizeof taps], &taps, sizeof taps);
    }
  });
  return layout.at(launcher.upload(bytes));
}

}  // namespace

WeightLayout::WeightLayout(const core::ResampleAxis& axis, core::Resample::Arithmetic arithmetic)
    : fours(arithmetic == core::Resample::Arithmetic::fixed),
      count(axis.to),
      depth(fours ? (axis.most_taps() + 6) / 4 : axis.most_taps()),
      weight_bytes(std::size_t{fours                                               ? 16U
                               : arithmetic == core::Resample::Arithmetic::doubles ? 8U
                                                                                   : 4U} *
                   depth * count) {}

std::size_t WeightLayout::bytes() const {
  return core::round_up(taps_offset(*this) + count * sizeof(kernels::Span), ConstantBytes::alignment);
}

kernels::AxisWeights WeightLayout::at(const std::byte* memory) const {
  return {reinterpret_cast<const kernels::Span*>(memory + taps_offset(*this)), memory, depth};
}

ResampleWeights upload_weights(const core::Resample& resample, Launcher& launcher) {
  const core::DefaultFloatMode mode;
  return {upload_axis(resample.across, resample.arithmetic, launcher),
          upload_axis(resample.down, resample.arithmetic, launcher)};
}

}  // namespace pixlane::gpu
