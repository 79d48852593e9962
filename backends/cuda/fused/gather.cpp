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
  // The members that choose between pieces of code, which the compiler is told. Unused ones have no name.
  struct Choice {
    const char* member = nullptr;
    int value = 0;
  };

  std::array<Choice, 3> choices{};
  // Its pixels come through the aligned plane, whose loads then have to be wide.
  bool streams_aligned = false;
  // It turns the image, and so reads least for a square patch.
  bool turns = false;
  // It reads each pixel once, so shared memory only buys wide loads.
  bool copies = false;
  // Its rows are rows of the source: see kernels/copy.cuh.
  bool keeps_rows = false;
  // The pixels of a chunk share their taps, so a longer one does less work, if the registers hold it.
  bool shares_taps = false;
};

Tuning tuning_of(const auto& /*rule*/) { return {}; }

Tuning tuning_of(const ops::Move& rule) {
  return {.choices = {{{"scaled", rule.scaled}, {"transposed", rule.transposed}}},
          .copies = true,
          .keeps_rows = !rule.transposed};
}

Tuning tuning_of(const ops::Roll& /*rule*/) { return {.keeps_rows = true}; }

Tuning tuning_of(const ops::Warp& rule) {
  return {.choices = {{{"positions", static_cast<int>(rule.positions)},
                       {"filter", static_cast<int>(rule.filter)},
                       {"hardware", rule.hardware}}},
          .turns = true};
}

Tuning tuning_of(const ops::Bilateral& rule) { return {.choices = {{{"precise", rule.precise}}}, .shares_taps = true}; }

Tuning tuning_of(const ops::TableLookup& rule) {
  return {.choices = {{{"tiled", rule.tiled}}}, .streams_aligned = true};
}

Tuning tuning_for(const core::Gather& gather) {
  return std::visit([](const auto& rule) { return tuning_of(rule); }, gather.rule);
}

// Six blocks then share a multiprocessor of an H100.
constexpr ops::i64 most_staged_bytes = 36 << 10;
// About four for each multiprocessor.
constexpr std::size_t enough_blocks = 512;
// Below this, a copy loses more to the barrier than it gains from wide loads.
constexpr double fewest_pixels_to_stage_a_copy = 1 << 20;

// What the two kinds of kernel share.
class RuleKernel : public SourceKernel {
 protected:
  RuleKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant), tuning_(tuning_for(*node_.as<core::Gather>())) {}

  std::string declare_rule() {
    const auto declare = [&]<class Rule>(const Rule& /*rule*/) {
      const auto rule_in = [this](const Launch& launch) { return *node_in(launch).template gather_as<Rule>(); };
      return fmt::format("  auto rule = {};\n", arguments_.add(Rule::name, rule_in).name);
    };
    std::string body = std::visit(declare, node_.as<core::Gather>()->rule);
    for (const Tuning::Choice& choice : tuning_.choices) {
      if (choice.member != nullptr)
        body += fmt::format("  rule.{0} = static_cast<decltype(rule.{0})>({1});\n", choice.member, choice.value);
    }
    return body;
  }

  // With the members that describe the source.
  [[nodiscard]] kernels::Gathering image_of(const Launch& launch) const {
    const core::Gather& gather = *node_in(launch).as<core::Gather>();
    kernels::Gathering gathering{};
    gathering.width = source_size(launch).width;
    gathering.height = source_size(launch).height;
    gathering.border = gather.border;
    std::ranges::copy(gather.fills, gathering.fills);
    return gathering;
  }

  Tuning tuning_;
};

class RowCopyKernel final : public RuleKernel {
 public:
  RowCopyKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : RuleKernel(program, group, table_variant) {
    // As for point operations.
    int stored_bytes = 0;
    for (const core::Port& port : group.stores) {
      while (chunk_ > 4 && chunk_ * port.pixel_bytes() > 32) chunk_ /= 2;
      stored_bytes += port.pixel_bytes();
    }
    // Planes of wide samples make a long chunk's thread slow, which a small image waits for: on an H100, a letterbox
    // of 640x640 halves took 12 us with 16 pixels a thread, and 7 with 4.
    if (stored_bytes > 4) chunk_ = 4;
    const std::string image =
        arguments_.add("Gathering", [this](const Launch& launch) { return image_of(launch); }).name;
    std::string body = declare_rule();
    body += declare_source();
    body += declare_sink(chunk_);
    write_source(Kind::gather, kernels::point_threads,
                 fmt::format("{}{}  copy_rows<{}, {}, {}, {}>({}, {}, {}, rule, source, sink);\n", write_preamble(),
                             body, type_name(), node_.source().size(), chunk_, group.stores[0].pixel_bytes(), image,
                             extent_.name, stores_[0].name));
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    set_surfaces(launch, arguments);
    const core::Surface& store = launch.stores[0];
    const auto starts = reinterpret_cast<std::intptr_t>(store.at(launch.rect.x, launch.rect.y)) | store.row_stride;
    start_chunks(launch, arguments, launch.rect, chunk_, starts % 16 == 0 ? 0 : chunk_ - 1);
  }

 private:
  int chunk_ = 16;
};

class GatherKernel final : public RuleKernel {
 public:
  GatherKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : RuleKernel(program, group, table_variant),
        chunk_(chunk_for_source()),
        field_(arguments_.add("Gathering", [this](const Launch& launch) { return gathering_for(launch); })) {
    most_shared_bytes_ = most_staged_bytes;
    if (warps_bytes_as_floats()) fewest_blocks_ = 6;  // On an H100, `rotate(10)` on RGBA took 347 us in place of 370.
    std::string body = declare_rule();
    body += declare_source();
    body += declare_aligned(chunk_);
    body += declare_sink(chunk_);
    write_source(
        Kind::gather, kernels::gather_threads,
        fmt::format("{}{}  Gatherer<{}, {}, {}, {}>::run({}, rule, source, aligned, sink);\n", write_preamble(), body,
                    type_name(), node_.source().size(), node_.outputs.size(), chunk_, field_.name));
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    auto gathering = arguments.get<kernels::Gathering>(field_);
    const auto [patches, blocks] = patches_of(launch.rect, {gathering.patches.width, gathering.patches.height});
    gathering.patches = patches;
    arguments.set(field_, gathering);
    set_surfaces(launch, arguments);
    start(launch, arguments, blocks, gathering.shared_bytes);
  }

 private:
  struct Patching {
    core::Size patch;
    ops::i64 shared_bytes = 0;
  };

  // With a cubic's taps, a map, or wider pixels to load or store, six blocks would leave too few registers.
  [[nodiscard]] bool warps_bytes_as_floats() const {
    const auto* warp = node_.gather_as<ops::Warp>();
    return warp != nullptr && warp->filter == ops::Warp::Filter::linear && node_.aligned().empty() &&
           staged_shape().pixel_bytes() == 16 && pixel_bytes() == 4 && group_.stores[0].type == SampleType::u8;
  }

  [[nodiscard]] int chunk_for_source() const {
    if (tuning_.streams_aligned) return 16 / size_of(source_.type);
    return tuning_.shares_taps && node_.source().size() == 1 ? 8 : 4;
  }

  [[nodiscard]] int warp_width() const { return 8 * chunk_; }
  [[nodiscard]] kernels::StagedShape staged_shape() const {
    return {static_cast<int>(node_.source().size()), size_of(source_.type)};
  }

  // The shared memory for the footprint of a patch like this one.
  [[nodiscard]] ops::i64 staged_bytes(const core::Gather& gather, const Rect& patch) const {
    const kernels::StagedShape shape = staged_shape();
    ops::Area area = gather.footprint(core::area_of(patch));
    // Others lie differently on the grid of chunks and rows.
    area.right += shape.chunk();
    area.bottom += 2;
    return shape.bytes(shape.aligned(area));
  }

  // A block whose footprint does not fit reads global memory instead. If the centre's does not, none is staged.
  [[nodiscard]] ops::i64 shared_bytes_for(const core::Gather& gather, const core::Grid& grid) const {
    const core::DefaultFloatMode mode;
    const std::array<Rect, 9> typical = grid.typical_blocks();
    if (staged_bytes(gather, typical[typical.size() / 2]) > most_staged_bytes) return 0;
    ops::i64 most = 0;
    for (const Rect& block : typical) most = std::max(most, staged_bytes(gather, block));
    return std::min(most, most_staged_bytes);
  }

  // Rows are long enough for whole cache lines, unless a square reads less.
  [[nodiscard]] core::Size largest_patch() const {
    constexpr int side = 64;
    constexpr int row_bytes = 256;
    return {std::max({tuning_.turns ? 0 : row_bytes / staged_shape().pixel_bytes(), side, warp_width()}), side};
  }

  // The largest whose footprint fits, and of which there are enough to keep a GPU busy, or else one 16 rows high.
  [[nodiscard]] std::optional<Patching> patch_to_stage(const Launch& launch, core::Size largest) const {
    const core::Size size = launch.group.size;
    const std::size_t images = launch.launcher.images();
    if (tuning_.copies && 1.0 * size.width * size.height * static_cast<double>(images) <= fewest_pixels_to_stage_a_copy)
      return std::nullopt;
    for (core::Size patch = largest; patch.height >= 8;) {
      const core::Grid grid{core::whole(size), patch.width, patch.height};
      const bool small_enough = grid.blocks() * images >= enough_blocks || patch.height <= 16;
      if (const ops::i64 bytes = small_enough ? shared_bytes_for(*node_in(launch).as<core::Gather>(), grid) : 0;
          bytes > 0)
        return Patching{patch, bytes};
      // It stays wider than tall, and as wide as a warp's share of a row.
      (patch.width > std::max(2 * patch.height, warp_width()) ? patch.width : patch.height) /= 2;
    }
    return std::nullopt;
  }

  [[nodiscard]] kernels::Gathering gathering_for(const Launch& launch) const {
    core::Size largest = largest_patch();
    while (largest.width / 2 >= std::max(launch.group.size.width, warp_width())) largest.width /= 2;
    // Without staging, a patch need only give each thread four pixels.
    const Patching unstaged{{largest.width, std::max(4 * kernels::gather_threads / largest.width, 8)}};
    const Patching chosen = patch_to_stage(launch, largest).value_or(unstaged);
    kernels::Gathering gathering = image_of(launch);
    gathering.patches = {{}, chosen.patch.width, chosen.patch.height, 0};
    gathering.warps_shift = std::countr_zero(static_cast<unsigned>(chosen.patch.width / warp_width()));
    gathering.shared_bytes = static_cast<int>(chosen.shared_bytes);
    return gathering;
  }

  int chunk_;  // A thread's pixels in one row.
  ArgumentBlock::Field field_;
};

}  // namespace

void add_class_of(const core::Gather& gather, core::Structure& structure) {
  structure.add(gather.rule.index());
  for (const Tuning::Choice& choice : tuning_for(gather).choices) structure.add(choice.value);
}

std::unique_ptr<Generated> generate_gather(const core::Program& program, const core::Group& group,
                                           Variant table_variant) {
  if (tuning_for(*group.sampler()->as<core::Gather>()).keeps_rows)
    return std::make_unique<RowCopyKernel>(program, group, table_variant);
  return std::make_unique<GatherKernel>(program, group, table_variant);
}

}  // namespace pixlane::gpu
