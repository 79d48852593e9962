// Generates the kernel for resampling between point operations.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backends/cuda/fused/block_plan.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/source_kernel.hpp"
#include "backends/cuda/launch/resample_plan.hpp"

namespace pixlane::gpu {
namespace {

// Beyond this, a thread's pixels outgrow its registers.
constexpr int largest_whole_factor = 8;

// Whether kernels/shrink.cuh serves it.
bool has_whole_factors(const core::Resample& resample) {
  const auto whole = [](const core::ResampleAxis& axis) {
    return axis.from % axis.to == 0 && axis.from / axis.to <= largest_whole_factor;
  };
  const bool takes_middles = resample.arithmetic == core::Resample::Arithmetic::fixed &&
                             resample.across.filter == core::ResampleAxis::Filter::linear && !resample.across.antialias;
  return (resample.exact || takes_middles) && whole(resample.across) && whole(resample.down);
}

// Every GPU has room for this beside the tables of point operations, and an H100 for four blocks.
constexpr int most_shared_bytes = 55 << 10;
static_assert(most_shared_bytes + BlockPlan::most_tables * 256 <= 64 << 10, "Turing gives a block no more");

ResamplePlan::Means means_for(const core::Program& program, const core::Node& node) {
  const core::Resample& resample = *node.as<core::Resample>();
  const bool bytes = program.planes[node.inputs[0]].type == SampleType::u8;
  const bool fixed = resample.arithmetic == core::Resample::Arithmetic::fixed;
  kernels::ResampleShape shape = ResamplePlan::shape_for(resample, bytes);
  const int channels = shape.channels = static_cast<int>(node.inputs.size());
  // At least six sums share each weight that a thread loads, and its loop.
  shape.rows = channels == 1 ? 8 : bytes || channels == 2 ? 4 : 2;
  // Chroma takes many registers to load. With 8 pixels a thread, a 1080p frame took 17 us on an H100, and with 4, 13.
  const auto is_chroma = [](const core::PlaneInfo& plane) { return plane.view && plane.view->enlarges(); };
  shape.chunk = bytes && std::ranges::none_of(program.planes, is_chroma) ? 8 : 4;
  shape.stored = channels == 1 && bytes ? 8 : 4;
  return {shape, most_shared_bytes, 1, fixed ? 0 : ResamplePlan::open_sums_of(resample)};
}

class ResampleKernel final : public SourceKernel {
 public:
  ResampleKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant),
        means_(means_for(program, node_)),
        field_(arguments_.add<kernels::Resampling>("Resampling")) {
    const core::Resample& resample = *node_.as<core::Resample>();
    const ResamplePlan::Method method = ResamplePlan(resample, means_).method();
    const bool sweeps = method == ResamplePlan::Method::sweeps;
    const kernels::ResampleShape& shape = means_.shape;
    const char* arithmetic = std::array{"FixedPoint", "FloatingPoint<float>", "FloatingPoint<double>"}.at(
        static_cast<int>(resample.arithmetic));
    // A sweep's loads are long, and chroma takes many registers.
    const auto enlarges = [](const core::Port& port) { return port.view.enlarges(); };
    fewest_blocks_ = sweeps && std::ranges::any_of(group.loads, enlarges) ? 2 : 4;
    std::string body = declare_source();
    body += declare_sink(sweeps ? 1 : shape.stored);
    body += fmt::format(
        "  const auto finish = [&](int x, int y, const Area& wanted, const auto& sums) {{\n"
        "    sink(x, y, wanted, finished<{}, {}>(sums, {}.divisor));\n  }};\n",
        arithmetic, type_name(), field_.name);
    if (sweeps) {
      // A thread's loads are far from its neighbours', so they take whole sectors; but its registers hold few pixels.
      // On an H100, the room that few open sums leave took a cubic resize of RGBA from 276 us to 242.
      const bool has_room = shape.channels == 4 && shape.sum_bytes == 4 && pixel_bytes() == 4 && means_.open_sums <= 5;
      const int width = shape.channels <= 2 || has_room ? 16 : 8;
      const int height = shape.channels * shape.sum_bytes <= 12 || has_room ? 8 : 4;
      body += fmt::format("  resample_in_sweeps<{}, {}, {}, {}, {}>({}, source, finish);\n", arithmetic, shape.channels,
                          means_.open_sums, width, height, field_.name);
    } else {
      most_shared_bytes_ = means_.shared_bytes;
      body += fmt::format("  {}<Slabs<{}, {}, {}, {}, {}>, {}>({}, 1)([&](int) {{ return source; }}, finish);\n",
                          method == ResamplePlan::Method::spans ? "SpanResampler" : "Resampler", arithmetic,
                          source_.type == SampleType::u8 ? "u8" : "float", shape.channels, shape.rows, shape.chunk,
                          shape.stored, field_.name);
    }
    write_source(Kind::resample, sweeps ? kernels::sweep_threads : kernels::resample_threads, write_preamble() + body);
  }

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return plan_for(piece).scratch_bytes(piece.rect);
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    set_surfaces(launch, arguments);
    const ResamplePlan::Passes passes = plan_for(launch).passes(launch);
    for (const ResamplePlan::Pass& pass : passes.all()) {
      arguments.set(field_, pass.argument);
      start(launch, arguments, pass.blocks, pass.shared_bytes);
    }
  }

 private:
  [[nodiscard]] ResamplePlan plan_for(const Piece& piece) const {
    return {*node_in(piece).as<core::Resample>(), means_};
  }

  ResamplePlan::Means means_;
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
    const std::string shape = fmt::format("{}, {}, {}, {}", node_.inputs.size(), across, down, chunk_);
    body += resample.exact ? fmt::format("  shrink<{}, {}, {}>", type_name(), shape, rows)
                           : fmt::format("  take_middles<{}>", shape);
    write_source(Kind::resample, kernels::point_threads,
                 fmt::format("{}{}({}, source, sink);\n", write_preamble(), body, extent_.name));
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

void add_class_of_resample(const core::Program& program, const core::Node& node, core::Structure& structure) {
  const core::Resample& resample = *node.as<core::Resample>();
  structure.add(resample.arithmetic, has_whole_factors(resample));
  if (has_whole_factors(resample)) {
    structure.add(resample.exact, resample.across.from / resample.across.to, resample.down.from / resample.down.to);
  } else {
    const ResamplePlan::Means means = means_for(program, node);
    const ResamplePlan::Method method = ResamplePlan(resample, means).method();
    structure.add(method, method == ResamplePlan::Method::sweeps ? means.open_sums : 0);
  }
}

std::unique_ptr<Generated> generate_resample(const core::Program& program, const core::Group& group,
                                             Variant table_variant) {
  if (has_whole_factors(*group.sampler()->as<core::Resample>()))
    return std::make_unique<ShrinkKernel>(program, group, table_variant);
  return std::make_unique<ResampleKernel>(program, group, table_variant);
}

}  // namespace pixlane::gpu
