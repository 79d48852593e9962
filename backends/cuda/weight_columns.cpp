// Resampling weights in device memory, for prebuilt and fused kernels alike.
#include "backends/cuda/weight_columns.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "support/float_mode.hpp"

namespace pixlane::gpu {
namespace {

using ops::u32;

template <class Weight>
std::vector<Weight> transposed(const core::WeightTable<Weight>& table) {
  const std::size_t count = table.taps.size();
  std::vector<Weight> columns(table.weights.size());
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = table.weights[i % count * table.stride + i / count];
  return columns;
}

std::vector<std::array<u32, 4>> by_fours(const core::WeightTable<int>& table) {
  const std::size_t count = table.taps.size();
  std::vector<std::array<u32, 4>> fours((table.stride + 6) / 4 * count);
  for (std::size_t i = 0; i < count; ++i) {
    for (int tap = 0; tap < table.taps[i].count; ++tap) {
      const int weight = table.weights[i * table.stride + tap];
      const int place = table.taps[i].first % 4 + tap;
      std::array<u32, 4>& four = fours[place / 4 * count + i];
      four[place % 4 / 2] |= static_cast<u32>(weight >> 8 & 0xFFFF) << place % 2 * 16;
      four[2] |= static_cast<u32>(weight & 0xFF) << place % 4 * 8;
    }
  }
  return fours;
}

}  // namespace

kernels::WeightColumns upload_weights(const core::ResampleAxis& axis, core::Resample::Arithmetic arithmetic,
                                      bool in_fours, const Upload& upload) {
  const core::DefaultFloatMode mode;
  return core::with_arithmetic(arithmetic, [&]<class Arithmetic>() {
    const core::WeightTable<typename Arithmetic::Weight> table(axis);
    // One upload takes both, since each waits for the GPU.
    const auto with_taps = [&](const auto& weights) -> kernels::WeightColumns {
      const std::span<const std::byte> front = std::as_bytes(std::span(weights));
      std::vector<std::byte> bytes(front.begin(), front.end());
      for (const core::Taps& taps : table.taps)
        std::ranges::copy(
            std::bit_cast<std::array<std::byte, sizeof(kernels::Span)>>(kernels::Span{taps.first, taps.end()}),
            std::back_inserter(bytes));
      const std::byte* copy = upload(bytes);
      return {reinterpret_cast<const kernels::Span*>(copy + front.size()), copy, axis.to,
              static_cast<int>(weights.size() / axis.to)};
    };
    if constexpr (std::is_same_v<Arithmetic, ops::FixedPoint>) {
      if (in_fours) return with_taps(by_fours(table));
    }
    return with_taps(transposed(table));
  });
}

}  // namespace pixlane::gpu
