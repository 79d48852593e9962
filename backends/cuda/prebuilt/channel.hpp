// One channel of an image in device memory, with any strides and no alignment.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backends/cuda/launch/kernel.hpp"

namespace pixlane::gpu {

struct Channel {
  std::byte* origin;  ///< Where pixel (0, 0) of the whole image would be.
  ops::i64 row_stride;
  ops::i64 pixel_stride;
  SampleType type;
};

struct ChannelPlace;

struct Channels {
  Channel list[max_channels];
  int count;

  static Channels loaded(std::span<const ChannelPlace> places, const Launch& launch);
  static Channels stored(std::span<const ChannelPlace> places, const Launch& launch);
};

/// Where a group finds a plane. A constant plane is one sample with strides of 0.
struct ChannelPlace {
  core::PlaneId plane = core::no_plane;
  SampleType type = SampleType::u8;
  std::size_t port = 0;
  int offset = 0;

  static ChannelPlace of_input(const core::Program& program, const core::Group& group, core::PlaneId plane,
                               bool sampled = false);
  /// The first, if it is stored more than once.
  static ChannelPlace of_output(const core::Group& group, core::PlaneId plane);
  static std::vector<ChannelPlace> of_stores(const core::Group& group);

  [[nodiscard]] Channel loaded(const Launch& launch) const;
  [[nodiscard]] Channel stored(const Launch& launch) const;
};

/// The planes of a group's only node.
struct NodePlaces {
  NodePlaces(const core::Program& program, const core::Group& group);

  /// Copies each output that is stored more than once from its first place to the others.
  void copy_repeats(const Launch& launch) const;

  std::vector<ChannelPlace> source;
  std::vector<ChannelPlace> aligned;
  std::vector<ChannelPlace> outputs;  ///< One that is not wanted has no plane, and a channel whose strides are 0.
  std::vector<std::pair<ChannelPlace, ChannelPlace>> repeats;
};

}  // namespace pixlane::gpu
