// One channel of an image in device memory, with any strides and no alignment.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backends/cuda/kernel.hpp"

namespace pixlane::gpu {

struct Channel {
  std::byte* origin;  ///< Where pixel (0, 0) of the whole image would be.
  ops::i64 row_stride;
  ops::i64 pixel_stride;
  SampleType type;
};

/// Where a group finds a plane. A constant plane is one sample with strides of 0.
struct ChannelPlace {
  core::PlaneId plane = core::no_plane;
  SampleType type = SampleType::u8;
  std::size_t port = 0;
  int offset = 0;
  const std::byte* constant = nullptr;

  static ChannelPlace of_input(const core::Program& program, const core::Group& group, core::PlaneId plane,
                               const Upload& upload);
  static std::vector<ChannelPlace> of_stores(const core::Group& group);

  /// `surfaces` are a launch's loads or its stores, as this place is.
  [[nodiscard]] Channel in(std::span<const core::Surface> surfaces) const;
};

}  // namespace pixlane::gpu
