// Generates the kernel for a gather between point operations.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "api/planner/grid.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/source_kernel.hpp"

namespace pixlane::gpu {
namespace {

// Statements that tell the compiler the members which choose between pieces of code.
std::string choices(const ops::Move& rule) {
  return fmt::format("  rule.scaled = {};\n  rule.transposed = {};\n", rule.scaled, rule.transposed);
}
std::string choices(const ops::Warp& rule) {
  return fmt::format(
      "  rule.positions = Warp::Positions({});\n  rule.filter = Warp::Filter({});\n  rule.hardware = {};\n",
      static_cast<int>(rule.positions), static_cast<int>(rule.filter), rule.hardware);
}
std::string choices(const ops::Bilateral& rule) { return fmt::format("  rule.precise = {};\n", rule.precise); }
std::string choices(const ops::TableLookup& rule) { return fmt::format("  rule.tiled = {};\n", rule.tiled); }
std::string choices(const auto& /*rule*/) { return {}; }

class GatherKernel final : public SourceKernel {
 public:
  GatherKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant),
        gather_(*node_.as<core::Gather>()),
        field_(arguments_.add("Gathering", gathering_)) {
    gathering_.width = source_.size.width;
    gathering_.height = source_.size.height;
    gathering_.border = gather_.border;
    std::ranges::copy(gather_.fills, gathering_.fills);
    // A table's pixels come through the aligned plane, whose loads have to be wide.
    const int chunk = node_.gather_as<ops::TableLookup>() != nullptr ? 16 / size_of(source_.type) : 4;
    choose_patch(8 * chunk);
    const auto declare = [&](const auto& rule) {
      return fmt::format("  auto rule = {};\n{}", arguments_.add(rule.name, rule).name, choices(rule));
    };
    std::string body = std::visit(declare, gather_.rule);
    body += declare_source();
    body += declare_aligned(chunk);
    body += declare_sink(chunk);
    write_source(
        Kind::gather, kernels::gather_threads,
        fmt::format("{}{}  Gatherer<{}, {}, {}, {}>::run({}, rule, source, aligned, sink);\n", write_preamble(), body,
                    type_name(), node_.source().size(), node_.outputs.size(), chunk, field_.name));
  }

  void launch(const Launch& launch) override {
    const auto [patches, blocks] = patches_of(launch.rect, patch_);
    gathering_.patches = patches;
    arguments_.set(field_, gathering_);
    set_surfaces(launch);
    start(blocks, 1, launch.stream);
  }

 private:
  // The most, within `limit`, that patches at the corners, the sides and the centre take; 0 if the centre's takes more.
  [[nodiscard]] ops::i64 staged_bytes(const kernels::StagedShape& shape, ops::i64 limit) const {
    const core::Grid grid{core::whole(group_.size), patch_.width, patch_.height};
    const std::size_t rows = grid.blocks() / grid.columns();
    ops::i64 most = 0;
    for (std::size_t sample = 0; sample < 9; ++sample) {
      ops::Area area = core::footprint(
          gather_, grid.block(sample / 3 * (rows - 1) / 2 * grid.columns() + sample % 3 * (grid.columns() - 1) / 2));
      // Others lie differently on the grid of chunks and rows.
      area.right += shape.chunk();
      area.bottom += 2;
      const ops::i64 bytes = shape.bytes(shape.aligned(area));
      if (bytes > limit && sample == 4) return 0;
      most = std::max(most, std::min(bytes, limit));
    }
    return most;
  }

  // The largest whose footprint fits, and of which there are enough to keep a GPU busy.
  void choose_patch(int warp_width) {
    constexpr ops::i64 roomy_bytes = 36 << 10;  // Six blocks on an H100.
    constexpr int row_bytes = 256;
    constexpr std::size_t enough_blocks = 512;
    const kernels::StagedShape shape{static_cast<int>(node_.source().size()), size_of(source_.type)};
    // What turns the image reads least for a square patch.
    const bool turns = node_.gather_as<ops::Warp>() != nullptr;
    const core::Size largest{std::max({turns ? 0 : row_bytes / shape.pixel_bytes(), 64, warp_width}), 64};
    for (patch_ = largest; patch_.height >= 8;
         (patch_.width > std::max(2 * patch_.height, warp_width) ? patch_.width : patch_.height) /= 2) {
      shared_bytes_ = staged_bytes(shape, roomy_bytes);
      const bool enough = core::Grid{core::whole(group_.size), patch_.width, patch_.height}.blocks() >= enough_blocks;
      if (shared_bytes_ > 0 && (enough || patch_.height <= 16)) break;
    }
    // A copy reads each pixel once, so a footprint only buys wide loads. On a small image its barrier costs more.
    constexpr ops::i64 small_image = 1 << 20;
    if (node_.gather_as<ops::Move>() != nullptr && ops::i64{group_.size.width} * group_.size.height <= small_image)
      shared_bytes_ = 0;
    if (shared_bytes_ == 0) patch_ = {largest.width, std::max(4 * kernels::gather_threads / largest.width, 8)};
    gathering_.shared_bytes = static_cast<int>(shared_bytes_);
    gathering_.warps_shift = std::countr_zero(static_cast<unsigned>(patch_.width / warp_width));
  }

  const core::Gather& gather_;
  kernels::Gathering gathering_{};
  ArgumentBlock::Field field_;
  core::Size patch_;
};

}  // namespace

std::unique_ptr<Generated> generate_gather(const core::Program& program, const core::Group& group,
                                           Variant table_variant) {
  return std::make_unique<GatherKernel>(program, group, table_variant);
}

}  // namespace pixlane::gpu
