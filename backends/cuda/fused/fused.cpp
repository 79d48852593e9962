// Kernels compiled at run time: cuts a program into groups, and picks the kind of kernel for each.
#include "backends/cuda/fused/fused.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "api/program/builder.hpp"
#include "api/program/tabulate.hpp"
#include "backends/cuda/fused/block_plan.hpp"
#include "backends/cuda/fused/code_size.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/port_kernel.hpp"
#include "backends/cuda/fused/stencil_times.hpp"
#include "backends/cuda/fused/window_type.hpp"
#include "backends/cuda/launch/lone_window.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "pixlane/error.hpp"
#include "support/overloaded.hpp"

namespace pixlane::gpu {
namespace {

using core::Node;
using core::PlaneId;

// The point operations round a node with a source are compiled several times over.
constexpr std::size_t most_nodes_with_source = 24;

// Whether a node takes its input through a source: see kernels/gather.cuh.
bool has_source(const Node& node) { return node.samples() || node.reads() == ops::Reads::everything_in_turn; }

bool is_stencil(const Node& node) { return node.stencil() != nullptr; }

// These are the tiles that kernels/reduce.cuh has code for. On an H200 a block took up to 9 times as long over others
// as their own kernels, which is more than a pass through memory costs; so it does over ranks of floats.
bool block_can_reduce(const ops::Tile& tile, SampleType type) {
  return tile.statistic == ops::Statistic::rank ? type != SampleType::f32 && tile.size >= 16 && tile.size <= 128
                                                : tile.size == kernels::largest_thread_tile;
}

bool is_stencil_with_variants(const Node& node) { return is_stencil(node) && has_variants(node); }

// Where `lut` keeps its table. A variant that means nothing for a table may still be meant for a stencil.
Variant table_variant(const core::Program& program, Variant variant) {
  for (const Node& node : program.nodes) {
    if (node.point() == nullptr || !has_variants(node)) continue;
    if (variant == Variant::texture || variant == Variant::warp) {
      if (std::ranges::any_of(program.nodes, is_stencil_with_variants)) return Variant::automatic;
      refuse_variant(variant, "lut reads its table from global, readonly, constant or shared memory");
    }
    if (program.planes[node.inputs[0]].type != SampleType::u8 &&
        (variant == Variant::constant || variant == Variant::shared)) {
      refuse_variant(variant, "a table for 16-bit samples takes 128 KB, which is too much for it");
    }
  }
  return variant;
}

// A march needs its input and output laid out alike. Where a stencil's are not, this gives it planes on both sides.
core::Program with_planes_round_stencils(const core::Program& original) {
  const bool alone = original.nodes.size() == 1 && can_march(core::make_schedule(original, true, {}).groups[0]);
  if (alone) return original;
  core::Program program = original;
  program.nodes.clear();
  const auto copy = [&](PlaneId& plane, const Node& like) {
    program.planes.push_back({program.planes[plane].type, program.planes[plane].size});
    const auto made = static_cast<PlaneId>(program.planes.size()) - 1;
    program.nodes.push_back({core::Point{ops::Cast{}}, {plane}, {made}, like.pass, like.stage, like.serves});
    plane = made;
  };
  for (Node node : original.nodes) {
    for (PlaneId& plane : node.inputs) {
      const auto interleaves = [&](const core::Planes& image) {
        return image.spec.format.planes() < image.spec.format.channels() &&
               std::ranges::count(image.ids, program.stored(plane)) != 0;
      };
      if (is_stencil_with_variants(node) &&
          (program.planes[plane].constant || std::ranges::any_of(program.inputs, interleaves)))
        copy(plane, node);
    }
    program.nodes.push_back(std::move(node));
  }
  const Node& last = original.nodes.back();
  for (core::Result& output : program.outputs) {
    const Format format = output.spec.format;
    const bool is_as_made = format.planes() == format.channels() && last.outputs == output.ids;
    const auto leads_here = [&](const Node& node) {
      return is_stencil_with_variants(node) && std::ranges::find_first_of(output.ids, node.outputs) != output.ids.end();
    };
    if (is_as_made || !(program.outputs.size() == 1 ? is_stencil_with_variants(last)
                                                    : std::ranges::any_of(original.nodes, leads_here)))
      continue;
    for (PlaneId& plane : output.ids) copy(plane, last);
  }
  return program;
}

class Fuser {
 public:
  Fuser(const core::Program& program, Variant variant, const Architecture& architecture)
      : program_(program),
        variant_(variant),
        table_variant_(table_variant(program, variant)),
        architecture_(architecture) {}

  [[nodiscard]] bool can_fuse(std::span<const Node> nodes, std::span<const PlaneId> kept) const {
    if (is_unsharp(nodes)) return true;
    if (is_too_large(program_, nodes, kept.size()) || would_cut_last_stage(nodes)) return false;
    if (std::ranges::all_of(nodes, &Node::point) || is_prebuilt(program_, nodes, kept)) return true;
    // Only the point kernel loads neighbours.
    if (std::ranges::any_of(nodes, [&](const Node& node) { return program_.reads_neighbours(node); })) return false;
    if (nodes.back().tile() != nullptr &&
        !block_can_reduce(*nodes.back().tile(), program_.planes[nodes.back().inputs[0]].type))
      return false;
    if (const auto found = std::ranges::find_if(nodes, has_source); found != nodes.end()) {
      // A source is computed pixel by pixel, so no window can be part of it.
      return nodes.size() <= most_nodes_with_source && std::ranges::none_of(nodes, is_stencil) &&
             generator_for(*found) != nullptr;
    }
    return fits_block(nodes, kept) && (variant_ == Variant::shared || gains_from_block(nodes));
  }

  [[nodiscard]] std::unique_ptr<Generated> generate(const core::Group& group) const {
    if (std::ranges::all_of(group.nodes, &Node::point)) return generate_point(program_, group, table_variant_);
    if (group.nodes.size() == 1 && group.nodes[0].gather_as<ops::TableLookup>() != nullptr) return nullptr;
    if (const auto found = std::ranges::find_if(group.nodes, has_source); found != group.nodes.end()) {
      const Generator generator = generator_for(*found);
      return generator != nullptr ? generator(program_, group, table_variant_) : nullptr;
    }
    if (group.tile() != nullptr && is_prebuilt(program_, group.nodes, {})) return nullptr;
    if (is_lone_window(group.nodes)) return generate_window(group);
    return marches_with_table(group.nodes) && can_march(group)
               ? generate_march(program_, group, usual_variant, architecture_)
               : generate_block(program_, group, table_variant_, architecture_);
  }

 private:
  [[nodiscard]] std::unique_ptr<Generated> generate_window(const core::Group& group) const {
    const Node& node = group.nodes[0];
    const bool asked = variant_ != Variant::automatic && has_variants(node);
    const Variant variant = asked ? variant_ : usual_variant;
    if (fits_registers(*node.stencil())) {
      const auto gains = [&](double time) { return asked || time <= prebuilt_time(program_, group.nodes); };
      if (variant != Variant::shared && can_march(group) && gains(march_time(program_, group.nodes)))
        return generate_march(program_, group, variant, architecture_);
      if (fits_block(group.nodes, stored_planes(group)) && gains(block_time(program_, group.nodes)))
        return generate_block(program_, group, table_variant_, architecture_);
    }
    if (asked) {
      const core::Size window = node.stencil()->window;
      refuse_variant(variant, fmt::format("{}'s window of {}x{} outgrows registers or shared memory, so it runs as "
                                          "general passes through global memory",
                                          node.stage, window.width, window.height));
    }
    return nullptr;
  }

  using Generator = std::unique_ptr<Generated> (*)(const core::Program&, const core::Group&, Variant);

  // Null for a node without a source, and for one that has nothing to gain from being compiled.
  static Generator generator_for(const Node& node) {
    const core::Overloaded find{
        [](const core::Point&) -> Generator { return nullptr; },
        [](const core::Stencil&) -> Generator { return nullptr; },
        [](const ops::Tile&) -> Generator { return nullptr; },
        [](const ops::Count&) { return &generate_count; },
        [](const ops::Moments&) { return &generate_moments; },
        [](const core::Resample&) { return &generate_resample; },
        [&](const core::Gather&) { return uses_texture_unit(node) ? nullptr : &generate_gather; },
        [](const ops::Derive&) -> Generator { return nullptr; },
        [](const ops::Percentiles&) -> Generator { return nullptr; },
        [](const core::Hysteresis&) -> Generator { return nullptr; },
        [](const ops::Sets&) -> Generator { return nullptr; },
        [](const ops::Distance&) -> Generator { return nullptr; },
        [](const ops::Watershed&) -> Generator { return nullptr; },
        [](const ops::Census&) -> Generator { return nullptr; },
        [](const ops::LabelCheck&) -> Generator { return nullptr; },
        [](const ops::ColumnMedian&) -> Generator { return nullptr; }};
    return std::visit(find, node.operation);
  }

  [[nodiscard]] bool fits_block(std::span<const Node> nodes, std::span<const PlaneId> kept) const {
    return std::ranges::none_of(nodes, [&](const Node& node) { return needs_own_kernel(node); }) &&
           BlockPlan::make(program_, nodes, kept, architecture_).has_value();
  }

  // The nodes, and those after them in the same pass for as long as `can_follow` holds.
  template <class Test>
  [[nodiscard]] std::span<const Node> with_rest_of_pass(std::span<const Node> nodes, const Test& can_follow) const {
    const auto follows = [&](const Node& node) {
      return node.pass == nodes.back().pass && std::invoke(can_follow, node);
    };
    return {nodes.data(),
            std::find_if_not(std::to_address(nodes.end()), std::to_address(program_.nodes.end()), follows)};
  }

  // A cut within a run of point operations would send floats through memory, so one that cannot join whole does not
  // start to.
  [[nodiscard]] bool would_cut_last_stage(std::span<const Node> nodes) const {
    const Node& first = nodes.back();
    if (first.point() == nullptr || nodes[nodes.size() - 2].pass == first.pass) return false;
    const std::span<const Node> whole = with_rest_of_pass(nodes, &Node::point);
    const bool is_plain = std::ranges::all_of(nodes, &Node::point);
    return is_too_large(program_, whole, 0) ||
           (std::ranges::any_of(nodes, has_source) && whole.size() > most_nodes_with_source) ||
           (!is_plain && std::ranges::any_of(whole, [&](const Node& node) { return program_.reads_neighbours(node); }));
  }

  // A block is slower than a march at the same window, which only the trips through memory that it spares can repay.
  // The last stage is judged whole, so that none is cut in its middle for this.
  [[nodiscard]] bool gains_from_block(std::span<const Node> nodes) const {
    if (nodes.front().pass == nodes.back().pass || std::ranges::none_of(nodes, is_stencil)) return true;
    const std::span<const Node> whole =
        with_rest_of_pass(nodes, [](const Node& node) { return node.point() != nullptr || is_stencil(node); });
    return marches_with_table(whole) || block_time(program_, whole) <= time_apart(program_, whole);
  }

  // A table after a march costs next to nothing.
  [[nodiscard]] bool marches_with_table(std::span<const Node> nodes) const {
    const std::span<const Node> window = before_table(nodes);
    return window.size() < nodes.size() && variant_ == Variant::automatic &&
           march_time(program_, window) <= prebuilt_time(program_, window);
  }

  // A block cannot hold a window that outgrows its registers, nor run a variant that was asked for by name.
  [[nodiscard]] bool needs_own_kernel(const Node& node) const {
    return is_stencil(node) && (!fits_registers(*node.stencil()) || must_march(node));
  }

  [[nodiscard]] bool must_march(const Node& node) const {
    return variant_ != Variant::automatic && variant_ != Variant::shared && is_stencil_with_variants(node);
  }

  const core::Program& program_;
  Variant variant_;
  Variant table_variant_;
  Architecture architecture_;
};

}  // namespace

void refuse_variant(Variant variant, std::string_view reason) {
  throw VariantError(fmt::format("variant {} cannot serve this request: {}", to_string(variant), reason));
}

bool has_variants(const Node& node) {
  return node.stencil() != nullptr ? node.stencil()->has_variants
                                   : node.point() != nullptr && node.point()->has_variants;
}

core::Program adapted_for_fusion(const core::Program& program, bool fusion, Variant variant) {
  const bool marches = variant != Variant::automatic && variant != Variant::shared &&
                       std::ranges::any_of(program.nodes, is_stencil_with_variants);
  core::Program adapted = marches ? with_planes_round_stencils(program) : program;
  if (fusion && variant == Variant::automatic) {
    core::tabulate(adapted);
    core::drop_unused_work(adapted);
  }
  return adapted;
}

FusedProgram fuse(const core::Program& program, bool fusion, Variant variant, const Architecture& architecture) {
  return fuse_as_it_is(adapted_for_fusion(program, fusion, variant), fusion, variant, architecture);
}

FusedProgram fuse_as_it_is(core::Program program, bool fusion, Variant variant, const Architecture& architecture) {
  FusedProgram fused;
  fused.program = std::make_unique<const core::Program>(std::move(program));
  const Fuser fuser(*fused.program, variant, architecture);
  // A march needs its input and output laid out alike. A named variant has had planes put round it instead.
  const core::Buffers layout =
      variant == Variant::automatic ? core::Buffers::whole_for_stencils : core::Buffers::planar;
  fused.schedule = core::make_schedule(
      *fused.program, fusion, [&](auto nodes, auto kept) { return fuser.can_fuse(nodes, kept); }, layout);
  for (const core::Group& group : fused.schedule.groups) fused.kernels.push_back(fuser.generate(group));
  return fused;
}

}  // namespace pixlane::gpu
