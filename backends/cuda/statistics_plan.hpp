// The launches that count and that measure, for prebuilt and fused kernels alike.
#pragma once

#include <span>

#include "backends/cuda/kernels/patches.hpp"
#include "backends/cuda/prebuilt/channel.hpp"

namespace pixlane::gpu {

/// Counts go into totals in scratch memory, and from there to the stores, which need not be aligned.
class CountPlan {
 public:
  /// One launch counts `planes` of the node's planes.
  CountPlan(const core::Program& program, const core::Group& group, int planes);

  [[nodiscard]] std::size_t scratch_bytes() const { return outputs_.size() * plane_counts() * sizeof(ops::u64); }
  [[nodiscard]] std::size_t shared_bytes() const { return shared_bytes_; }
  [[nodiscard]] std::size_t blocks() const { return std::size_t{counting_.tiles} * counting_.blocks_a_tile; }
  [[nodiscard]] kernels::Counting arguments(const Launch& launch, std::size_t first_plane) const;

  void clear(const Launch& launch) const;
  void store(const Launch& launch) const;

 private:
  [[nodiscard]] std::size_t plane_counts() const { return std::size_t{counting_.tiles} * counting_.count.bins; }

  kernels::Counting counting_{};
  std::size_t shared_bytes_ = 0;
  std::vector<ChannelPlace> outputs_;
};

/// For some of the outputs of a group that ends in moments.
kernels::Measuring measuring(const core::Group& group, std::span<const core::PlaneId> outputs, const Launch& launch);
std::size_t blocks_for(const kernels::Measuring& measuring);

}  // namespace pixlane::gpu
