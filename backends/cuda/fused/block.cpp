// Generates the kernel for a group whose planes pass through shared memory.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "backends/cuda/fused/block_plan.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/port_kernel.hpp"
#include "backends/cuda/fused/window_type.hpp"
#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

using core::divide_up;
using core::PlaneId;
using kernels::warp_size;

std::string text_of(const core::Reach& reach) {
  return fmt::format("Reach<{}, {}, {}>{{}}", reach.x, reach.y, reach.wraps);
}

class BlockKernel final : public PortKernel {
 public:
  BlockKernel(const core::Program& program, const core::Group& group, Variant table_variant,
              const Architecture& architecture)
      : PortKernel(program, group, table_variant) {
    std::optional<BlockPlan> plan = BlockPlan::make(program, group.nodes, stored_planes(), architecture);
    if (!plan) throw BackendError(fmt::format("{} does not fit in shared memory", group.name()));
    plan_ = std::move(*plan);
    most_shared_bytes_ = plan_.bytes;
    // Left to itself, the compiler gives the loads of several ports the registers of two blocks.
    if (group.loads.size() > 1 && std::ranges::none_of(group.nodes, &core::Node::stencil)) fewest_blocks_ = 4;
    std::string body = fmt::format("  const Block<{}, {}, {}, {}, {}> block({});\n", plan_.width, plan_.margin,
                                   plan_.own_width, plan_.own_height, plan_.warps, extent_.name);
    for (std::size_t index = 0; index < plan_.slots.size(); ++index) {
      body += fmt::format("  constexpr SharedPlane<{}, {}> s{}{{{}}};\n", to_string(plan_.slots[index].type),
                          plan_.width, index, plan_.slots[index].offset);
    }
    for (const BlockPlan::Step& step : plan_.steps) {
      if (&step != plan_.steps.data()) body += "  __syncthreads();\n";
      body += step.node == nullptr              ? write_points(step)
              : step.node->stencil() != nullptr ? write_stencil(step)
                                                : write_tiles(step);
    }
    write_source(Kind::block, plan_.warps * warp_size, write_preamble() + body);
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    const core::Size size = launch.group.size;
    const Rect rect =
        group_.tile() != nullptr ? core::pixels_of_tiles(launch.rect, group_.tile()->size, size) : launch.rect;
    const auto columns = static_cast<ops::u32>(divide_up(rect.width, plan_.own_width));
    arguments.set(extent_, kernels::Extent{core::area_of(rect), size.width, size.height, columns});
    set_surfaces(launch, arguments);
    start(launch, arguments, std::size_t{columns} * divide_up(rect.height, plan_.own_height), plan_.bytes);
  }

 private:
  [[nodiscard]] int widest_chunk(int sample_bytes) const {
    return std::min(plan_.width / warp_size, 16 / sample_bytes);
  }

  std::string write_points(const BlockPlan::Step& step) {
    std::map<PlaneId, std::string> shared;
    int widest = 1;
    for (const std::size_t slot : step.inputs) {
      widest = std::max(widest, size_of(plan_.slots[slot].type));
    }
    std::vector<PlaneId> wanted = step.outputs.empty() ? stored_planes() : std::vector<PlaneId>();
    std::string stores = step.outputs.empty() ? write_stores("block.own") : "";
    for (const std::size_t slot : step.outputs) {
      wanted.push_back(plan_.slots[slot].plane);
      stores += fmt::format("    s{}.put(column, row + r, {}.values);\n", slot, name_of(wanted.back()));
    }
    for (const PlaneId plane : wanted) widest = std::max(widest, size_of(program_.planes[plane].type));
    const int chunk = widest_chunk(widest);
    for (const std::size_t slot : step.inputs)
      shared[plan_.slots[slot].plane] = fmt::format("s{}.get<{}>(column, row + r)", slot, chunk);
    const Pass pass = write_pass(wanted, std::to_string(chunk), shared);
    const int rows = batch_rows(pass, step, chunk);
    return fmt::format(
        "  block.each_chunk<{}, {}>({}, [&](int column, int row, int end) {{\n"
        "    const int x = block.image_x(column), y = block.image_y(row);\n{}"
        "    PIXLANE_UNROLL\n    for (int r = 0; r < {}; ++r) if (row + r < end) {{\n{}{}    }}\n  }});\n",
        chunk, rows, text_of(step.reach), write_fetches(pass, std::to_string(rows), step.reach.wraps), rows,
        pass.statements, stores);
  }

  // A warp waits for memory once a batch, so batches are as long as registers and the size of the code allow.
  [[nodiscard]] int batch_rows(const Pass& pass, const BlockPlan::Step& step, int chunk) const {
    constexpr int batch_bytes = 220;
    constexpr int most_rows = 9;
    constexpr int batch_statements = 48;
    const auto statements =
        static_cast<int>(std::ranges::count(pass.statements, '\n')) + (step.outputs.empty() ? 8 : 0);
    const int longest = std::max(
        1, std::min({batch_bytes / std::max(pass.fetched_bytes * chunk, 1), batch_statements / statements, most_rows}));
    const int rows = divide_up((plan_.own_height + 2 * step.reach.y) * (plan_.width / warp_size / chunk), plan_.warps);
    return divide_up(rows, divide_up(rows, longest));
  }

  std::string write_stencil(const BlockPlan::Step& step) {
    const WindowType window(program_, *step.node);
    const core::Stencil& stencil = window.stencil;
    definitions_.insert(window.definition);
    const auto stencil_in = [at = position_of(*step.node)](const Launch& launch) {
      return launch.group.nodes[at].stencil();
    };
    std::string text;
    std::string offsets;
    for (const std::size_t slot : step.inputs) offsets += fmt::format("s{}.offset, ", slot);
    if (stencil.border != Border::wrap) {
      const std::string border =
          arguments_.add("pixlane::Border", [=](const Launch& launch) { return stencil_in(launch)->border; }).name;
      std::string fills;
      for (std::size_t i = 0; i < step.inputs.size(); ++i)
        fills +=
            arguments_.add("float", [=](const Launch& launch) { return stencil_in(launch)->fills[i]; }).name + ", ";
      text = fmt::format("  block.extend<{}>({}, {{{}}}, {}, {{{}}});\n", window.name, text_of(step.reach), offsets,
                         border, fills);
    }
    const WindowType::Share share = window.share(1, widest_chunk(std::max(size_of(window.from), size_of(window.to))));
    const int columns = static_cast<int>(step.inputs.size()) * plan_.width / warp_size / share.samples;
    const auto write = [=, from = window.from](const Launch& launch, std::byte* to) {
      write_parameters(*stencil_in(launch), from, to);
    };
    const std::string weights = arguments_.add(window.name, window.parameter_bytes, alignof(float), write).name;
    return text + fmt::format(
                      "  block.filter<{}, {}, {}>({}, {}, {{{}}}, [&](int plane, int column, int row, const auto& "
                      "results) {{\n{}  }});\n",
                      share.samples, share.rows, plan_.warps / std::gcd(plan_.warps, columns), text_of(step.reach),
                      weights, offsets, write_results(step, window.to, share.samples));
  }

  std::string write_results(const BlockPlan::Step& step, SampleType type, int chunk) {
    std::string offsets;
    for (const std::size_t slot : step.outputs) offsets += fmt::format("s{}.offset, ", slot);
    if (!offsets.empty())
      return fmt::format("    SharedPlane<{}, {}>{{pick({{{}}}, plane)}}.put(column, row, results);\n", to_string(type),
                         plan_.width, offsets);
    const Pass pass =
        write_pass(stored_planes(), std::to_string(chunk),
                   {{step.node->outputs[0], fmt::format("Samples<{}, {}>::of(results)", to_string(type), chunk)}});
    return fmt::format(
        "    constexpr int r = 0;\n    const int x = block.image_x(column), y = block.image_y(row);\n{}{}{}",
        write_fetches(pass, "1", false), pass.statements, write_stores("block.own"));
  }

  std::string write_tiles(const BlockPlan::Step& step) {
    const core::Node& node = *step.node;
    const std::string tile = arguments_.add("Tile", [](const Launch& launch) { return *launch.group.tile(); }).name;
    std::string text;
    for (std::size_t index = 0; index < group_.stores.size(); ++index) {
      const core::Port& port = group_.stores[index];
      for (int c = 0; c < port.channels; ++c) {
        const std::size_t slot = step.inputs[std::ranges::find(node.outputs, port.planes[c]) - node.outputs.begin()];
        text += fmt::format("  block.reduce<{}, {}>({}, s{}, {}, {}, {});\n", node.tile()->size, port.channels, tile,
                            slot, stores_[index].name, c, plan_.counts_offset);
      }
    }
    return text;
  }

  BlockPlan plan_;
};

}  // namespace

std::unique_ptr<Generated> generate_block(const core::Program& program, const core::Group& group, Variant table_variant,
                                          const Architecture& architecture) {
  return std::make_unique<BlockKernel>(program, group, table_variant, architecture);
}

}  // namespace pixlane::gpu
