// Generates the kernel for resampling between point operations.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "api/planner/grid.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/source_kernel.hpp"
#include "backends/cuda/weight_columns.hpp"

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

// The patch that does the least work, counting threads that idle and a GPU that too few blocks leave idle.
std::optional<Tiling> choose_tiling(const core::Program& program, const core::Node& node) {
  const core::Resample& resample = *node.as<core::Resample>();
  const int sample_bytes = size_of(program.planes[node.inputs[0]].type);
  const int between_bytes = resample.arithmetic == Arithmetic::fixed    ? 1
                            : resample.arithmetic == Arithmetic::floats ? 4
                                                                        : 8;
  const auto span = [](const core::ResampleAxis& axis, int results) {
    return std::min<double>(std::ceil((results - 1.0) * axis.from / axis.to) + axis.most_taps() + 1, axis.from);
  };
  // Every GPU has room for this beside the tables of point operations; an H100 holds six blocks of the second.
  constexpr double most_bytes = 56 << 10;
  constexpr double roomy_bytes = 36 << 10;
  constexpr double enough_blocks = 400;
  std::optional<Tiling> best;
  double least = 0;
  for (const int width : {32, 64, 128, 256}) {
    for (const int height : {1, 2, 4, 8, 12, 16, 20, 24, 28, 32, 48, 64}) {
      const int rows_at_once = kernels::resample_threads * kernels::Resampling::thread_rows / width;
      const double pitch = 16 * std::ceil(span(resample.across, width) * sample_bytes / 16 + 1);
      const double rows = span(resample.down, height);
      const auto planes = static_cast<double>(node.inputs.size());
      // Where rows are long, some threads sit the first pass out.
      int batch = rows_at_once;
      while (batch > kernels::Resampling::thread_rows && planes * batch * pitch > roomy_bytes) batch /= 2;
      const double bytes = planes * (batch * pitch + (rows + kernels::Resampling::thread_rows) * width * between_bytes);
      if (bytes > most_bytes) continue;
      const auto blocks =
          static_cast<double>(core::Grid{{0, 0, resample.across.to, resample.down.to}, width, height}.blocks());
      const double across = std::ceil(rows / batch) *
                            (batch * pitch / sample_bytes + rows_at_once * width * (resample.across.most_taps() + 4.0));
      const double down = round_up(height, rows_at_once) * width * (resample.down.most_taps() + 4.0);
      const double cost =
          std::max(blocks, enough_blocks) * (across + down) * (1 + std::max(0.0, bytes / roomy_bytes - 1) / 2);
      if (best && cost >= least) continue;
      least = cost;
      best = {{width, height}, batch, static_cast<int>(pitch), static_cast<std::size_t>(bytes)};
    }
  }
  return best;
}

class ResampleKernel final : public SourceKernel {
 public:
  ResampleKernel(const core::Program& program, const core::Group& group, Variant table_variant, const Tiling& tiling)
      : SourceKernel(program, group, table_variant),
        resample_(*node_.as<core::Resample>()),
        patch_(tiling.patch),
        field_(arguments_.add("Resampling", resampling_)) {
    resampling_.batch = tiling.batch;
    resampling_.pitch = tiling.pitch;
    resampling_.divisor = resample_.divisor();
    shared_bytes_ = tiling.bytes;
    const char* arithmetic = std::array{"FixedPoint", "FloatingPoint<float>", "FloatingPoint<double>"}.at(
        static_cast<int>(resample_.arithmetic));
    // Two rows keep more bytes on their way, but where point operations come first it is better to spread those out.
    const int loaded = &node_ == group.nodes.data() ? 2 : 1;
    std::string body = declare_source();
    body += declare_sink(4);
    write_source(Kind::resample, kernels::resample_threads,
                 fmt::format("{}{}  Resampler<{}, {}, {}, {}>({}).run(source, sink);\n", write_preamble(), body,
                             arithmetic, type_name(), node_.inputs.size(), loaded, field_.name));
  }

  void bind(cudaKernel_t kernel, const Upload& upload) override {
    Generated::bind(kernel, upload);
    resampling_.across = upload_weights(resample_.across, resample_.arithmetic, true, upload);
    resampling_.down = upload_weights(resample_.down, resample_.arithmetic, false, upload);
  }

  void launch(const Launch& launch) override {
    const auto [patches, blocks] = patches_of(launch.rect, patch_);
    resampling_.patches = patches;
    arguments_.set(field_, resampling_);
    set_surfaces(launch);
    start(blocks, 1, launch.stream);
  }

 private:
  const core::Resample& resample_;
  core::Size patch_;
  kernels::Resampling resampling_{};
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
    constexpr int most_bytes = 192;
    while (chunk_ < 16 && chunk_ * across * pixel_bytes() < fewest_bytes) chunk_ *= 2;
    int rows = down;
    while (rows > 1 && (down % rows != 0 || rows * chunk_ * across * pixel_bytes() > most_bytes)) --rows;
    std::string body = declare_source();
    body += declare_sink(chunk_);
    write_source(Kind::resample, kernels::point_threads,
                 fmt::format("{}{}  shrink<{}, {}, {}, {}, {}, {}>({}, source, sink);\n", write_preamble(), body,
                             type_name(), node_.inputs.size(), across, down, chunk_, rows, extent_.name));
  }

  void launch(const Launch& launch) override {
    set_surfaces(launch);
    start_chunks(launch.rect, chunk_, 0, launch.stream);
  }

 private:
  int chunk_ = 4;
};

}  // namespace

bool can_generate_resample(const core::Program& program, const core::Node& node) {
  return has_whole_factors(*node.as<core::Resample>()) || choose_tiling(program, node).has_value();
}

std::unique_ptr<Generated> generate_resample(const core::Program& program, const core::Group& group,
                                             Variant table_variant) {
  const core::Node& node = *group.sampler();
  if (has_whole_factors(*node.as<core::Resample>()))
    return std::make_unique<ShrinkKernel>(program, group, table_variant);
  const std::optional<Tiling> tiling = choose_tiling(program, node);
  return tiling ? std::make_unique<ResampleKernel>(program, group, table_variant, *tiling) : nullptr;
}

}  // namespace pixlane::gpu
