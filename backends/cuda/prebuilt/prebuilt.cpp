// Chooses among the prebuilt kernels, and finds their channels in memory.
#include "backends/cuda/prebuilt/prebuilt.hpp"

#include <algorithm>

#include "api/src/sample_types.hpp"
#include "backends/cuda/prebuilt/channel.hpp"

namespace pixlane::gpu {

bool is_prebuilt(std::span<const core::Node> nodes) {
  const bool luma_into_tiles = nodes.size() == 2 && nodes[0].point_as<ops::Luma>() != nullptr &&
                               nodes[1].tile() != nullptr && nodes[1].inputs == nodes[0].outputs;
  return nodes.size() <= 1 || luma_into_tiles || fits_interpreter(nodes);
}

std::unique_ptr<Kernel> make_prebuilt(const core::Program& program, const core::Group& group, const Upload& upload) {
  if (group.tile() != nullptr) return make_tile_kernel(program, group, upload);
  if (!group.nodes.empty() && group.nodes[0].stencil() != nullptr) return make_stencil_kernel(program, group, upload);
  return make_point_kernel(program, group, upload);
}

ChannelPlace ChannelPlace::of_input(const core::Program& program, const core::Group& group, core::PlaneId plane,
                                    const Upload& upload) {
  ChannelPlace place{.plane = plane, .type = program.planes[plane].type};
  if (const std::optional<float> value = program.planes[plane].constant) {
    core::with_type(place.type, [&]<class T>() {
      const auto sample = static_cast<T>(*value);
      place.constant = upload(std::as_bytes(std::span(&sample, 1)));
    });
  }
  for (std::size_t port = 0; port < group.loads.size(); ++port) {
    const auto& planes = group.loads[port].planes;
    if (const auto* found = std::ranges::find(planes, plane); found != planes.end()) {
      place.port = port;
      place.offset = static_cast<int>(found - planes.begin()) * size_of(place.type);
    }
  }
  return place;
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

Channel ChannelPlace::in(std::span<const core::Surface> surfaces) const {
  if (constant != nullptr) return {const_cast<std::byte*>(constant), 0, 0, type};
  const core::Surface& surface = surfaces[port];
  return {surface.at(0, 0) + offset, surface.row_stride, surface.pixel_stride, type};
}

}  // namespace pixlane::gpu
