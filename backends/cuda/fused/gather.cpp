// Generates the kernel for a gather between point operations.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "api/planner/grid.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/source_kernel.hpp"

namespace pixlane::gpu {
namespace {

// What a gather's kernel is tuned by. The defaults serve any gather.
struct Tuning {
  // Statements that tell the compiler the members which choose between pieces of code.
  std::string choices{};
  // Its pixels come through the aligned plane, whose loads then have to be wide.
  bool streams_aligned = false;
  // It turns the image, and so reads least for a square patch.
  bool turns = false;
  // It reads each pixel once, so shared memory only buys wide loads.
  bool copies = false;
};

Tuning tuning_of(const auto& /*rule*/) { return {}; }

Tuning tuning_of(const ops::Move& rule) {
  return {.choices = fmt::format("  rule.scaled = {};\n  rule.transposed = {};\n", rule.scaled, rule.transposed),
          .copies = true};
}

Tuning tuning_of(const ops::Warp& rule) {
  return {.choices = fmt::format(
              "  rule.positions = Warp::Positions({});\n  rule.filter = Warp::Filter({});\n  rule.hardware = {};\n",
              static_cast<int>(rule.positions), static_cast<int>(rule.filter), rule.hardware),
          .turns = true};
}

Tuning tuning_of(const ops::Bilateral& rule) {
  return {.choices = fmt::format("  rule.precise = {};\n", rule.precise)};
}

Tuning tuning_of(const ops::TableLookup& rule) {
  return {.choices = fmt::format("  rule.tiled = {};\n", rule.tiled), .streams_aligned = true};
}

// Six blocks then share a multiprocessor of an H100.
constexpr ops::i64 most_staged_bytes = 36 << 10;
// About four for each multiprocessor.
constexpr std::size_t enough_blocks = 512;
// Below this, a copy loses more to the barrier than it gains from wide loads.
constexpr ops::i64 fewest_pixels_to_stage_a_copy = 1 << 20;

class GatherKernel final : public SourceKernel {
 public:
  GatherKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant),
        gather_(*node_.as<core::Gather>()),
        tuning_(std::visit([](const auto& rule) { return tuning_of(rule); }, gather_.rule)),
        field_(arguments_.add("Gathering", gathering_)) {
    gathering_.width = source_.size.width;
    gathering_.height = source_.size.height;
    gathering_.border = gather_.border;
    std::ranges::copy(gather_.fills, gathering_.fills);
    const int chunk = tuning_.streams_aligned ? 16 / size_of(source_.type) : 4;  // A thread's pixels in one row.
    choose_patch(8 * chunk);
    const auto declare = [&](const auto& rule) {
      return fmt::format("  auto rule = {};\n{}", arguments_.add(rule.name, rule).name, tuning_.choices);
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
  [[nodiscard]] kernels::StagedShape staged_shape() const {
    return {static_cast<int>(node_.source().size()), size_of(source_.type)};
  }

  [[nodiscard]] core::Grid grid_of(core::Size patch) const {
    return {core::whole(group_.size), patch.width, patch.height};
  }

  // The shared memory for the footprint of a patch like this one.
  [[nodiscard]] ops::i64 staged_bytes(const Rect& patch) const {
    const kernels::StagedShape shape = staged_shape();
    ops::Area area = core::footprint(gather_, patch);
    // Others lie differently on the grid of chunks and rows.
    area.right += shape.chunk();
    area.bottom += 2;
    return shape.bytes(shape.aligned(area));
  }

  // A block whose footprint does not fit reads global memory instead. If the centre's does not, none is staged.
  [[nodiscard]] ops::i64 shared_bytes_for(core::Size patch) const {
    const std::array<Rect, 9> typical = grid_of(patch).typical_blocks();
    if (staged_bytes(typical[typical.size() / 2]) > most_staged_bytes) return 0;
    ops::i64 most = 0;
    for (const Rect& block : typical) most = std::max(most, staged_bytes(block));
    return std::min(most, most_staged_bytes);
  }

  // Rows are long enough for whole cache lines, unless a square reads less.
  [[nodiscard]] core::Size largest_patch(int warp_width) const {
    constexpr int side = 64;
    constexpr int row_bytes = 256;
    return {std::max({tuning_.turns ? 0 : row_bytes / staged_shape().pixel_bytes(), side, warp_width}), side};
  }

  // The largest whose footprint fits, and of which there are enough to keep a GPU busy, or else one 16 rows high.
  [[nodiscard]] std::optional<core::Size> patch_to_stage(int warp_width) const {
    if (tuning_.copies && ops::i64{group_.size.width} * group_.size.height <= fewest_pixels_to_stage_a_copy)
      return std::nullopt;
    for (core::Size patch = largest_patch(warp_width); patch.height >= 8;) {
      const bool small_enough = grid_of(patch).blocks() >= enough_blocks || patch.height <= 16;
      if (small_enough && shared_bytes_for(patch) > 0) return patch;
      // It stays wider than tall, and as wide as a warp's share of a row.
      (patch.width > std::max(2 * patch.height, warp_width) ? patch.width : patch.height) /= 2;
    }
    return std::nullopt;
  }

  // Without staging, a patch need only give each thread four pixels.
  [[nodiscard]] core::Size unstaged_patch(int warp_width) const {
    const int width = largest_patch(warp_width).width;
    return {width, std::max(4 * kernels::gather_threads / width, 8)};
  }

  void choose_patch(int warp_width) {
    const std::optional<core::Size> staged = patch_to_stage(warp_width);
    patch_ = staged.value_or(unstaged_patch(warp_width));
    shared_bytes_ = staged ? shared_bytes_for(*staged) : 0;
    gathering_.shared_bytes = static_cast<int>(shared_bytes_);
    gathering_.warps_shift = std::countr_zero(static_cast<unsigned>(patch_.width / warp_width));
  }

  const core::Gather& gather_;
  Tuning tuning_;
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
