// Chooses among the prebuilt kernels, and finds their channels in memory.
#include "backends/cuda/prebuilt/prebuilt.hpp"

#include <algorithm>

#include "api/planner/alpha_weighting.hpp"
#include "api/program/sample_types.hpp"
#include "backends/cuda/launch/lone_window.hpp"
#include "backends/cuda/prebuilt/channel.hpp"
#include "support/overloaded.hpp"

namespace pixlane::gpu {

bool is_prebuilt(const core::Program& program, std::span<const core::Node> nodes, std::span<const core::PlaneId> kept) {
  const bool luma_into_tiles = nodes.size() == 2 && nodes[0].point_as<ops::Luma>() != nullptr &&
                               nodes[1].tile() != nullptr && has_register_kernel(*nodes[1].tile(), SampleType::u8) &&
                               nodes[1].inputs == nodes[0].outputs;
  return nodes.size() <= 1 || luma_into_tiles || is_unsharp(nodes) || fits_interpreter(program, nodes, kept) ||
         (nodes.back().as<core::Resample>() != nullptr && alpha_weighting_of(nodes));
}

core::Schedule prebuilt_schedule(const core::Program& program, bool fusion) {
  return core::make_schedule(program, fusion, [&](auto nodes, auto kept) { return is_prebuilt(program, nodes, kept); });
}

std::unique_ptr<Kernel> make_prebuilt(const core::Program& program, const core::Group& group) {
  if (group.nodes.empty()) return make_point_kernel(program, group);
  if (group.nodes[0].gather_as<ops::TableLookup>() != nullptr) return make_table_lookup_kernel(program, group);
  if (uses_texture_unit(group.nodes[0])) return make_texture_warp_kernel(program, group);
  if (is_unsharp(group.nodes)) return make_stencil_kernel(program, group);
  const core::Overloaded maker{[](const core::Point&) { return &make_point_kernel; },
                               [](const core::Stencil&) { return &make_stencil_kernel; },
                               [](const ops::Tile&) { return &make_tile_kernel; },
                               [](const ops::Count&) { return &make_count_kernel; },
                               [](const ops::Moments&) { return &make_moments_kernel; },
                               [](const core::Resample&) { return &make_resample_kernel; },
                               [](const core::Gather&) { return &make_gather_kernel; },
                               [](const ops::Derive&) { return &make_derive_kernel; },
                               [](const ops::Percentiles&) { return &make_percentiles_kernel; },
                               [](const core::Hysteresis&) { return &make_hysteresis_kernel; },
                               [](const ops::Sets&) { return &make_sets_kernel; },
                               [](const ops::Distance&) { return &make_distance_kernel; },
                               [](const ops::Watershed&) { return &make_watershed_kernel; },
                               [](const ops::Census&) { return &make_census_kernel; },
                               [](const ops::LabelCheck&) { return &make_label_check_kernel; },
                               [](const ops::ColumnMedian&) { return &make_column_median_kernel; }};
  return std::visit(maker, group.nodes.back().operation)(program, group);
}

bool uses_texture_unit(const core::Node& node) {
  return node.gather_as<ops::Warp>() != nullptr && node.gather_as<ops::Warp>()->hardware;
}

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
