// Which kernel runs a group.
#include "backends/cpu/executor/kernel_choice.hpp"

#include <utility>
#include <variant>

#include "support/overloaded.hpp"

namespace pixlane::cpu {
namespace {

std::unique_ptr<GroupKernel> make_stencil_kernel(const KernelSetup& setup, const core::Stencil& stencil) {
  if (!stencil.keeps_samples() || stencil.window == core::Size{3, 3}) return make_row_kernel(setup);
  std::unique_ptr<GroupKernel> network = make_network_median_kernel(setup);
  return network ? std::move(network) : make_sliding_median_kernel(setup);
}

std::unique_ptr<GroupKernel> make_any_resample_kernel(const KernelSetup& setup) {
  if (setup.group.weighted_sampler) return make_alpha_resample_kernel(setup);
  std::unique_ptr<GroupKernel> picking = make_picking_resample_kernel(setup);
  return picking ? std::move(picking) : make_resample_kernel(setup);
}

}  // namespace

std::unique_ptr<GroupKernel> choose_kernel(const KernelSetup& setup) {
  if (setup.group.nodes.empty()) return make_row_kernel(setup);
  const core::Overloaded make{[&](const core::Point&) { return make_row_kernel(setup); },
                              [&](const core::Stencil& stencil) { return make_stencil_kernel(setup, stencil); },
                              [&](const ops::Tile&) { return make_row_kernel(setup); },
                              [&](const ops::Count&) { return make_count_kernel(setup); },
                              [&](const ops::Moments&) { return make_moments_kernel(setup); },
                              [&](const core::Resample&) { return make_any_resample_kernel(setup); },
                              [&](const core::Gather&) { return make_gather_kernel(setup); },
                              [&](const ops::Derive&) { return make_derive_kernel(setup); },
                              [&](const ops::Percentiles&) { return make_percentiles_kernel(setup); },
                              [&](const core::Hysteresis&) { return make_hysteresis_kernel(setup); },
                              [&](const ops::Sets&) { return make_sets_kernel(setup); },
                              [&](const ops::Distance&) { return make_distance_kernel(setup); },
                              [&](const ops::Watershed&) { return make_watershed_kernel(setup); },
                              [&](const ops::Census&) { return make_census_kernel(setup); },
                              [&](const ops::LabelCheck&) { return make_label_check_kernel(setup); },
                              [&](const ops::ColumnMedian&) { return make_column_median_kernel(setup); }};
  return std::visit(make, setup.group.nodes.back().operation);
}

}  // namespace pixlane::cpu
