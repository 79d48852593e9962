// The launches that count and that measure, for prebuilt and fused kernels alike.
#include "backends/cuda/statistics_plan.hpp"

#include <algorithm>
#include <bit>

#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {

CountPlan::CountPlan(const core::Program& program, const core::Group& group, int planes) {
  const core::Node& node = group.nodes.back();
  const ops::Count& count = *node.as<ops::Count>();
  for (const core::PlaneId plane : node.outputs) outputs_.push_back(ChannelPlace::of_output(group, plane));
  // Any GPU gives a block this much without being asked.
  constexpr std::size_t most_shared_bytes = 48 << 10;
  const std::size_t one_copy =
      (program.planes[node.inputs[0]].type == SampleType::u8 ? 256 : count.bins + 1) * planes * sizeof(ops::u32);
  const std::size_t copies = std::min<std::size_t>(std::bit_floor(most_shared_bytes / one_copy), kernels::warp_size);
  shared_bytes_ = copies * one_copy;
  // Each block clears its counters and adds them up, so there are only enough to fill a large GPU. Those count in 32
  // bits.
  constexpr ops::i64 enough_blocks = 256;  // On an H100, 19.3 us at 8K; half as many took 20.2, and twice 21.0.
  constexpr ops::i64 fewest_pixels = 1 << 15;
  constexpr ops::i64 most_pixels = 1 << 30;
  const ops::i64 tiles = program.planes[node.outputs[0]].size.height;
  const ops::i64 pixels = ops::i64{count.tile_width} * count.tile_height;
  const ops::i64 blocks =
      std::max(std::min(enough_blocks / tiles, pixels / fewest_pixels), core::divide_up(pixels, most_pixels));
  counting_ = {count, nullptr, static_cast<ops::u32>(tiles), static_cast<ops::u32>(blocks), static_cast<int>(copies)};
}

kernels::Counting CountPlan::arguments(const Launch& launch, std::size_t first_plane) const {
  kernels::Counting counting = counting_;
  counting.totals = reinterpret_cast<ops::u64*>(launch.scratch) + first_plane * plane_counts();
  return counting;
}

void CountPlan::clear(const Launch& launch) const {
  check(cudaMemsetAsync(launch.scratch, 0, scratch_bytes(), launch.stream), "clearing counts");
}

void CountPlan::store(const Launch& launch) const {
  store_counts(arguments(launch, 0), Channels::of(outputs_, launch.stores), launch);
}

kernels::Measuring measuring(const core::Group& group, std::span<const core::PlaneId> outputs, const Launch& launch) {
  kernels::Measuring found{{},
                           launch.stores[0].row_stride,
                           group.size.width,
                           group.size.height,
                           core::divide_up(group.size.width, ops::Moments::segment)};
  std::ranges::transform(outputs, found.results, [&](core::PlaneId plane) {
    return reinterpret_cast<ops::u8*>(launch.stores[core::place_of(group.stores, plane).port].at(0, 0));
  });
  return found;
}

std::size_t blocks_for(const kernels::Measuring& measuring) {
  return core::divide_up(static_cast<std::size_t>(measuring.segments) * measuring.height,
                         kernels::moments_threads / kernels::warp_size);
}

}  // namespace pixlane::gpu
