// The launches that count and that measure, for prebuilt and fused kernels alike.
#include "backends/cuda/launch/statistics_plan.hpp"

#include <algorithm>
#include <bit>

#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {

CountPlan::CountPlan(const Piece& piece, int planes, std::size_t images) {
  const core::Program& program = piece.program;
  const core::Node& node = piece.group.nodes.back();
  const ops::Count& count = *node.as<ops::Count>();
  planes_ = node.outputs.size();
  const ops::i64 pixels = ops::i64{count.tile_width} * count.tile_height;
  const int sample_bytes = size_of(program.planes[node.inputs[0]].type);
  constexpr int room = most_shared_bytes / sizeof(ops::u32);
  const bool by_value = sample_bytes == 1 || (sample_bytes == 2 && planes_ == 1 && count.bins >= room);
  const int slots = planes * (by_value ? 1 << 8 * sample_bytes : count.bins + 1);
  // Each slice finds every sample's bin again, and beyond this many that takes longer than atomics in global memory.
  constexpr int most_slices_of_bins = 3;
  const int slices = by_value || slots <= most_slices_of_bins * room ? core::divide_up(slots, room) : 1;
  const int slice = core::divide_up(slots, slices);
  const std::size_t one_copy = slice * sizeof(ops::u32);
  // Clearing a copy and adding it up takes about as long as counting this many pixels.
  constexpr ops::i64 pixels_a_copy = 1024;
  const auto worthwhile = static_cast<std::size_t>(std::clamp<ops::i64>(pixels / pixels_a_copy, 1, kernels::warp_size));
  const std::size_t copies = std::bit_floor(std::min(most_shared_bytes / one_copy, worthwhile));
  shared_bytes_ = copies * one_copy;
  // Each block clears its counters and adds them up, so there are only enough to fill a large GPU. Those count in 32
  // bits.
  constexpr ops::i64 enough_blocks = 256;  // On an H100, 19.3 us at 8K; half as many took 20.2, and twice 21.0.
  constexpr ops::i64 fewest_pixels = 1 << 15;
  constexpr ops::i64 most_pixels = 1 << 30;
  const ops::i64 tiles = program.planes[node.outputs[0]].size.height;
  const ops::i64 blocks =
      std::max(std::min(enough_blocks * std::min(slices, 2) / slices / tiles / static_cast<ops::i64>(images),
                        pixels / fewest_pixels),
               core::divide_up(pixels, most_pixels));
  const bool bins_are_values = program.planes[node.inputs[0]].type != SampleType::i16 && count.low == 0 &&
                               count.span == count.bins && count.bins == 1 << 8 * std::min(sample_bytes, 2);
  counting_ = {count,
               nullptr,
               static_cast<ops::u32>(tiles),
               static_cast<ops::u32>(blocks),
               static_cast<int>(copies),
               static_cast<ops::u32>(slices),
               static_cast<ops::u32>(slice),
               by_value,
               by_value && bins_are_values && blocks == 1};
}

CountPlan::CountPlan(const Launch& launch, int planes, std::span<const ChannelPlace> outputs)
    : CountPlan(launch, planes, launch.launcher.images()) {
  counting_.totals = reinterpret_cast<ops::u64*>(launch.scratch);
  const int bins = counting_.count.bins;
  if (planes_ != 1 || launch.rect != Rect{0, 0, bins, static_cast<int>(counting_.tiles)}) return;
  const Channel store = outputs[0].stored(launch);
  constexpr ops::i64 size = sizeof(ops::u64);
  if (store.pixel_stride == size && store.row_stride == bins * size &&
      reinterpret_cast<std::uintptr_t>(store.origin) % size == 0)
    counting_.totals = reinterpret_cast<ops::u64*>(store.origin);
}

// Two warps copy a table into shared memory.
int CountPlan::threads() const {
  constexpr ops::i64 pixels_a_thread = 32;
  const ops::i64 wanted = ops::i64{counting_.count.tile_width} * counting_.count.tile_height / pixels_a_thread;
  const auto fewest = static_cast<unsigned>(std::max(2 * kernels::warp_size, counting_.count.bins / 8));
  return static_cast<int>(std::bit_floor(
      static_cast<unsigned>(std::min<ops::i64>(std::max<ops::i64>(wanted, fewest), kernels::count_threads))));
}

void CountPlan::clear(const Launch& launch) const {
  if (counting_.blocks_a_tile * counting_.slices > 1 && !counting_.counters_are_totals)
    clear_words(counting_.totals, planes_ * plane_counts(), launch.launcher);
}

void CountPlan::store(const Launch& launch, std::span<const ChannelPlace> outputs) const {
  if (counting_.totals == reinterpret_cast<ops::u64*>(launch.scratch))
    store_counts(counting_, Channels::stored(outputs, launch), launch);
}

kernels::Measuring measuring(const Launch& launch, int chunk) {
  const core::Group& group = launch.group;
  const unsigned lanes = std::min<int>(core::divide_up(group.size.width, chunk), kernels::warp_size);
  kernels::Measuring found{{},
                           launch.stores[0].row_stride,
                           group.size.width,
                           group.size.height,
                           core::divide_up(group.size.width, ops::Moments::segment),
                           static_cast<int>(std::bit_width(lanes - 1))};
  std::ranges::transform(group.nodes.back().outputs, found.results, [&](core::PlaneId plane) {
    return reinterpret_cast<ops::u8*>(launch.stores[core::place_of(group.stores, plane).port].at(0, 0));
  });
  return found;
}

std::size_t blocks_for(const kernels::Measuring& measuring) {
  return core::divide_up(static_cast<std::size_t>(measuring.segments) * measuring.height,
                         kernels::moments_threads >> measuring.lane_bits);
}

}  // namespace pixlane::gpu
