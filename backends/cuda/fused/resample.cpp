// Generates the kernel for resampling between point operations.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "api/planner/grid.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/source_kernel.hpp"

namespace pixlane::gpu {
namespace {

using core::round_up;
using Arithmetic = core::Resample::Arithmetic;

// Beyond this, a thread's pixels outgrow its registers.
constexpr int largest_whole_factor = 8;

bool has_whole_factors(const core::Resample& resample) {
  const auto whole = [](const core::ResampleAxis& axis) {
    return axis.from % axis.to == 0 && axis.from / axis.to <= largest_whole_factor;
  };
  return resample.exact && whole(resample.across) && whole(resample.down);
}

struct Tiling {
  core::Size patch;
  int batch = 0;
  int pitch = 0;
  std::size_t bytes = 0;
};

// Every GPU has room for this beside the tables of point operations; an H100 holds six blocks of the second.
constexpr double most_bytes = 56 << 10;
constexpr double roomy_bytes = 36 << 10;

class Tiler {
 public:
  Tiler(const core::Program& program, const core::Node& node)
      : resample_(*node.as<core::Resample>()),
        planes_(static_cast<double>(node.inputs.size())),
        sample_bytes_(size_of(program.planes[node.inputs[0]].type)),
        between_bytes_(resample_.arithmetic == Arithmetic::fixed    ? 1
                       : resample_.arithmetic == Arithmetic::floats ? 4
                                                                    : 8),
        taps_across_(resample_.across.most_taps()),
        taps_down_(resample_.down.most_taps()) {}

  [[nodiscard]] bool has_any() const { return bytes_of(columns_of(widths[0]), rows_of(heights[0])) <= most_bytes; }

  // The patch that does the least work, counting threads that idle and a GPU that too few blocks leave idle.
  [[nodiscard]] Tiling best(std::size_t images) const {
    const double enough_blocks = 400.0 / static_cast<double>(images);
    if (const Tiling whole = images > 1 ? loaded_at_once(enough_blocks) : Tiling{}; whole.batch > 0) return whole;
    std::array<double, heights.size()> all_rows{};
    std::ranges::transform(heights, all_rows.begin(), [&](int height) { return rows_of(height); });
    Tiling found;
    double least = std::numeric_limits<double>::infinity();
    for (const int width : widths) {
      const Columns columns = columns_of(width);
      const double a_batch =
          columns.batch * columns.pitch / sample_bytes_ + columns.rows_at_once * width * (taps_across_ + 4.0);
      const double side_by_side = core::divide_up(resample_.across.to, width);
      for (std::size_t i = 0; i < heights.size(); ++i) {
        const double bytes = bytes_of(columns, all_rows[i]);
        if (bytes > most_bytes) break;
        const double blocks = side_by_side * core::divide_up(resample_.down.to, heights[i]);
        const double across = core::divide_up(static_cast<int>(all_rows[i]), columns.batch) * a_batch;
        const double down = round_up(heights[i], columns.rows_at_once) * width * (taps_down_ + 4.0);
        const double cost =
            std::max(blocks, enough_blocks) * (across + down) * (1 + std::max(0.0, bytes / roomy_bytes - 1) / 2);
        if (cost >= least) continue;
        least = cost;
        found = {{width, heights[i]}, columns.batch, static_cast<int>(columns.pitch), static_cast<std::size_t>(bytes)};
      }
    }
    return found;
  }

 private:
  static constexpr std::array widths{32, 64, 128, 256};
  static constexpr std::array heights{1, 2, 4, 8, 12, 16, 20, 24, 28, 32, 48, 64};

  // What follows from a patch's width.
  struct Columns {
    int width;
    int rows_at_once;
    int batch;
    double pitch;
  };

  static double span_of(const core::ResampleAxis& axis, int taps, int results) {
    return static_cast<double>(std::min<std::int64_t>(
        core::divide_up<std::int64_t>(std::int64_t{results - 1} * axis.from, axis.to) + taps + 1, axis.from));
  }

  [[nodiscard]] double rows_of(int height) const { return span_of(resample_.down, taps_down_, height); }

  [[nodiscard]] Columns columns_of(int width) const {
    const int rows_at_once = kernels::resample_threads * kernels::Resampling::thread_rows / width;
    const double pitch = 16 * std::ceil(span_of(resample_.across, taps_across_, width) * sample_bytes_ / 16 + 1);
    // Where rows are long, some threads sit the first pass out.
    int batch = rows_at_once;
    while (batch > kernels::Resampling::thread_rows && planes_ * batch * pitch > roomy_bytes) batch /= 2;
    return {width, rows_at_once, batch, pitch};
  }

  [[nodiscard]] double bytes_of(const Columns& columns, double rows) const {
    return planes_ *
           (columns.batch * columns.pitch + (rows + kernels::Resampling::thread_rows) * columns.width * between_bytes_);
  }

  // The blocks of small images are short, and mostly wait for memory. So they wait only once, if that leaves room for a
  // patch of a useful height.
  [[nodiscard]] Tiling loaded_at_once(double enough_blocks) const {
    constexpr double room = 44 << 10;
    constexpr double a_start = 10'000;
    constexpr int lowest = 8;
    const core::ResampleAxis& axis = resample_.down;
    Tiling found;
    double least = std::numeric_limits<double>::infinity();
    for (const int width : widths) {
      Columns columns = columns_of(width);
      const double side_by_side = core::divide_up(resample_.across.to, width);
      const double most_rows =
          room / planes_ / (columns.pitch + width * between_bytes_) - kernels::Resampling::thread_rows;
      const double fitting = (most_rows - taps_down_ - 2) * axis.to / axis.from;
      if (fitting < lowest) break;
      const double highest =
          std::min(fitting, std::clamp<double>(axis.to * side_by_side / enough_blocks, lowest, heights.back()));
      const int stacked = core::divide_up(axis.to, static_cast<int>(highest));
      const int height = core::divide_up(axis.to, stacked);
      const int rows = static_cast<int>(rows_of(height));
      columns.batch = round_up(rows, kernels::Resampling::thread_rows);
      const double across = rows * (columns.pitch / sample_bytes_ + width * (taps_across_ + 4.0));
      const double down = round_up(height, columns.rows_at_once) * width * (taps_down_ + 4.0);
      const double cost = std::max(side_by_side * stacked, enough_blocks) * (a_start + across + down);
      if (cost >= least) continue;
      least = cost;
      found = {{width, height},
               columns.batch,
               static_cast<int>(columns.pitch),
               static_cast<std::size_t>(bytes_of(columns, rows))};
    }
    return found;
  }

  const core::Resample& resample_;
  double planes_;
  int sample_bytes_;
  int between_bytes_;
  int taps_across_;
  int taps_down_;
};

class ResampleKernel final : public SourceKernel {
 public:
  ResampleKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant), field_(arguments_.add<kernels::Resampling>("Resampling")) {
    most_shared_bytes_ = static_cast<std::size_t>(most_bytes);
    const char* arithmetic = std::array{"FixedPoint", "FloatingPoint<float>", "FloatingPoint<double>"}.at(
        static_cast<int>(node_.as<core::Resample>()->arithmetic));
    // Two rows keep more bytes on their way, but where point operations come first it is better to spread those out.
    const int loaded = &node_ == group.nodes.data() ? 2 : 1;
    if (node_.as<core::Resample>()->arithmetic == Arithmetic::fixed)
      (loaded == 1 ? fewest_blocks_ : fewest_blocks_in_batch_) = 4;
    std::string body = declare_source();
    body += declare_sink(4);
    write_source(Kind::resample, kernels::resample_threads,
                 fmt::format("{}{}  Resampler<{}, {}, {}, {}>({}).run(source, sink);\n", write_preamble(), body,
                             arithmetic, type_name(), node_.inputs.size(), loaded, field_.name));
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    const core::Resample& resample = *node_in(launch).as<core::Resample>();
    const Tiling tiling =
        launch.memo.once([&] { return Tiler(launch.program, node_in(launch)).best(launch.launcher.images()); });
    const ResampleWeights weights = launch.memo.once([&] { return launch.launcher.weights(resample, true); });
    const auto [patches, blocks] = patches_of(launch.rect, tiling.patch);
    arguments.set(field_,
                  kernels::Resampling{patches, tiling.batch, tiling.pitch, weights[0], weights[1], resample.divisor()});
    set_surfaces(launch, arguments);
    start(launch, arguments, blocks, tiling.bytes);
  }

 private:
  ArgumentBlock::Field field_;
};

class ShrinkKernel final : public SourceKernel {
 public:
  ShrinkKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant) {
    const core::Resample& resample = *node_.as<core::Resample>();
    const int across = resample.across.from / resample.across.to;
    const int down = resample.down.from / resample.down.to;
    // A thread has between these many bytes on their way from memory.
    constexpr int fewest_bytes = 32;
    constexpr int most_loaded_bytes = 192;
    while (chunk_ < 16 && chunk_ * across * pixel_bytes() < fewest_bytes) chunk_ *= 2;
    int rows = down;
    while (rows > 1 && (down % rows != 0 || rows * chunk_ * across * pixel_bytes() > most_loaded_bytes)) --rows;
    std::string body = declare_source();
    body += declare_sink(chunk_);
    write_source(Kind::resample, kernels::point_threads,
                 fmt::format("{}{}  shrink<{}, {}, {}, {}, {}, {}>({}, source, sink);\n", write_preamble(), body,
                             type_name(), node_.inputs.size(), across, down, chunk_, rows, extent_.name));
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    set_surfaces(launch, arguments);
    start_chunks(launch, arguments, launch.rect, chunk_, 0);
  }

  // It needs no weights.
  void count_constants(const core::Program& /*program*/, const core::Group& group,
                       ConstantBytes& bytes) const override {
    for (const core::Node& node : group.nodes) {
      if (node.point() != nullptr) bytes.add(node);
    }
  }

 private:
  int chunk_ = 4;
};

}  // namespace

bool can_generate_resample(const core::Program& program, const core::Node& node) {
  return has_whole_factors(*node.as<core::Resample>()) || Tiler(program, node).has_any();
}

void add_class_of_resample(const core::Program& program, const core::Node& node, core::Structure& structure) {
  const core::Resample& resample = *node.as<core::Resample>();
  const auto factor = [&](const core::ResampleAxis& axis) {
    return has_whole_factors(resample) ? axis.from / axis.to : 0;
  };
  structure.add(resample.arithmetic, can_generate_resample(program, node), factor(resample.across),
                factor(resample.down));
}

std::unique_ptr<Generated> generate_resample(const core::Program& program, const core::Group& group,
                                             Variant table_variant) {
  const core::Node& node = *group.sampler();
  if (has_whole_factors(*node.as<core::Resample>()))
    return std::make_unique<ShrinkKernel>(program, group, table_variant);
  return Tiler(program, node).has_any() ? std::make_unique<ResampleKernel>(program, group, table_variant) : nullptr;
}

}  // namespace pixlane::gpu
