// What the generators look at in a program, and so what programs must have in common to share their kernels.
#include "backends/cuda/fused/class_key.hpp"

#include <algorithm>
#include <array>

#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/window_type.hpp"
#include "support/overloaded.hpp"

namespace pixlane::gpu {

void add_class_of(const core::Program& program, bool any_weights, core::Structure& structure) {
  for (const core::Node& node : program.nodes) {
    const auto point = [&](const core::Point& own) {
      // Nodes that share a table share its copy.
      const auto shares_table = [&](const core::Node& other) {
        return other.point() != nullptr && other.point()->table == own.table;
      };
      if (own.table)
        structure.add(own.has_variants, std::ranges::find_if(program.nodes, shares_table) - program.nodes.begin());
    };
    const auto stencil = [&](const core::Stencil& own) {
      const core::Size size = program.planes[node.inputs[0]].size;
      structure.add(own.has_variants, size.height == 1);
      for (int channels = 2; channels <= max_channels; ++channels) structure.add(size.width <= max_side / channels);
      if (const auto* extremum = std::get_if<core::Extremum>(&own.filter))
        structure.add(extremum->greatest, extremum->shape);
      const auto* dense = std::get_if<core::Dense>(&own.filter);
      if (dense == nullptr || !fits_registers(own)) return;
      const bool zeros_may_move = any_weights && own.has_variants;
      for (const ops::u64 bits : zeros_may_move ? std::array<ops::u64, 2>{} : mask_of(*dense))
        structure.add(bits, bits >> 32);
    };
    std::visit(core::Overloaded{point, stencil, [&](const ops::Tile& own) { structure.add(own.size, own.statistic); },
                                [&](const core::Resample&) { add_class_of_resample(program, node, structure); },
                                [&](const core::Gather& own) { add_class_of(own, structure); },
                                [](const ops::Count&) {}, [](const ops::Moments&) {}, [](const ops::Derive&) {},
                                [](const ops::Percentiles&) {}, [](const core::Hysteresis&) {}, [](const ops::Sets&) {},
                                [](const ops::Distance&) {}, [](const ops::Watershed&) {}, [](const ops::Census&) {},
                                [](const ops::LabelCheck&) {}, [](const ops::ColumnMedian&) {}},
               node.operation);
  }
}

void forget_weights(core::Program& program) {
  for (core::Node& node : program.nodes) {
    auto* stencil = std::get_if<core::Stencil>(&node.operation);
    auto* dense = stencil != nullptr && stencil->has_variants ? std::get_if<core::Dense>(&stencil->filter) : nullptr;
    if (dense != nullptr) std::ranges::fill(dense->weights, 0);
  }
}

}  // namespace pixlane::gpu
