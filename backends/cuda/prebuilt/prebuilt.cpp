// Chooses among the prebuilt kernels.
#include "backends/cuda/prebuilt/prebuilt.hpp"

#include <variant>

#include "api/planner/alpha_weighting.hpp"
#include "backends/cuda/launch/lone_window.hpp"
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

}  // namespace pixlane::gpu
