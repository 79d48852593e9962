// The launches that count and that measure, for prebuilt and fused kernels alike.
#pragma once

#include <span>

#include "backends/cuda/kernels/patches.hpp"
#include "backends/cuda/prebuilt/channel.hpp"

namespace pixlane::gpu {

/// Counts go into totals in scratch memory, and from there to the stores, unless those lie as the totals would.
class CountPlan {
 public:
  /// Any GPU gives a block this much without being asked.
  static constexpr std::size_t most_shared_bytes = 48 << 10;

  /// A block counts `planes` of the node's planes, in one of `images` images.
  CountPlan(const Piece& piece, int planes, std::size_t images = 1);
  /// The same with a place for the totals.
  CountPlan(const Launch& launch, int planes, std::span<const ChannelPlace> outputs);

  [[nodiscard]] std::size_t scratch_bytes() const { return planes_ * plane_counts() * sizeof(ops::u64); }
  [[nodiscard]] std::size_t shared_bytes() const { return shared_bytes_; }
  [[nodiscard]] std::size_t blocks() const {
    return std::size_t{counting_.tiles} * counting_.blocks_a_tile * counting_.slices;
  }
  [[nodiscard]] int threads() const;
  [[nodiscard]] const kernels::Counting& arguments() const { return counting_; }

  void clear(const Launch& launch) const;
  void store(const Launch& launch, std::span<const ChannelPlace> outputs) const;

 private:
  [[nodiscard]] std::size_t plane_counts() const { return std::size_t{counting_.tiles} * counting_.count.bins; }

  kernels::Counting counting_{};
  std::size_t shared_bytes_ = 0;
  std::size_t planes_ = 0;  // Of the node.
};

/// For a group that ends in moments, whose lanes each take `chunk` neighbouring pixels.
kernels::Measuring measuring(const Launch& launch, int chunk);
std::size_t blocks_for(const kernels::Measuring& measuring);

}  // namespace pixlane::gpu
