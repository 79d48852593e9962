// Finds a group's channels in device memory.
#include "backends/cuda/prebuilt/channel.hpp"

#include <algorithm>
#include <optional>

#include "api/planner/alpha_weighting.hpp"
#include "api/program/sample_types.hpp"

namespace pixlane::gpu {

ChannelPlace ChannelPlace::of_input(const core::Program& program, const core::Group& group, core::PlaneId plane,
                                    bool sampled) {
  ChannelPlace place{.plane = plane, .type = program.planes[plane].type};
  const core::PortPlace found = core::place_of(group.loads, plane, sampled);
  place.port = found.port;
  place.offset = found.channel * size_of(place.type);
  return place;
}

ChannelPlace ChannelPlace::of_output(const core::Group& group, core::PlaneId plane) {
  const std::vector<ChannelPlace> places = of_stores(group);
  const auto found = std::ranges::find(places, plane, &ChannelPlace::plane);
  return found == places.end() ? ChannelPlace{} : *found;
}

std::vector<ChannelPlace> ChannelPlace::of_stores(const core::Group& group) {
  std::vector<ChannelPlace> places;
  for (std::size_t index = 0; index < group.stores.size(); ++index) {
    const core::Port& port = group.stores[index];
    for (int c = 0; c < port.channels; ++c)
      places.push_back({port.planes[c], port.type, index, c * size_of(port.type)});
  }
  return places;
}

Channel ChannelPlace::loaded(const Launch& launch) const {
  if (const std::optional<float> value = launch.program.planes[plane].constant) {
    return with_sample_type(type, [&]<class T>() -> Channel {
      const auto sample = static_cast<T>(*value);
      return {reinterpret_cast<std::byte*>(const_cast<T*>(launch.constant(std::span(&sample, 1)))), 0, 0, type};
    });
  }
  const core::Surface& surface = launch.loads[port];
  return {surface.at(0, 0) + offset, surface.row_stride, surface.pixel_stride, type};
}

Channel ChannelPlace::stored(const Launch& launch) const {
  if (plane == core::no_plane) return {};
  const core::Surface& surface = launch.stores[port];
  return {surface.at(0, 0) + offset, surface.row_stride, surface.pixel_stride, type};
}

Channels Channels::loaded(std::span<const ChannelPlace> places, const Launch& launch) {
  Channels channels{{}, static_cast<int>(places.size())};
  for (std::size_t c = 0; c < places.size(); ++c) channels.list[c] = places[c].loaded(launch);
  return channels;
}

Channels Channels::stored(std::span<const ChannelPlace> places, const Launch& launch) {
  Channels channels{{}, static_cast<int>(places.size())};
  for (std::size_t c = 0; c < places.size(); ++c) channels.list[c] = places[c].stored(launch);
  return channels;
}

NodePlaces::NodePlaces(const core::Program& program, const core::Group& group) {
  const core::Node& node = group.nodes.back();
  const std::optional<core::AlphaWeighting> weighting = alpha_weighting_of(group.nodes);
  for (const core::PlaneId plane : weighting ? std::span(weighting->planes) : node.source())
    source.push_back(ChannelPlace::of_input(program, group, plane, node.samples()));
  for (const core::PlaneId plane : node.aligned()) aligned.push_back(ChannelPlace::of_input(program, group, plane));
  for (const core::PlaneId plane : node.outputs) outputs.push_back(ChannelPlace::of_output(group, plane));
  for (const ChannelPlace& place : ChannelPlace::of_stores(group)) {
    const ChannelPlace first = ChannelPlace::of_output(group, place.plane);
    if (first.port != place.port || first.offset != place.offset) repeats.emplace_back(first, place);
  }
}

}  // namespace pixlane::gpu
