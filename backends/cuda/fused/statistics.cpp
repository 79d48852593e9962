// Generates the kernels that count or measure the result of point operations.
#include <fmt/core.h>

#include <algorithm>

#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/source_kernel.hpp"
#include "backends/cuda/launch/statistics_plan.hpp"

namespace pixlane::gpu {
namespace {

class CountKernel final : public SourceKernel {
 public:
  CountKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant), field_(arguments_.add<kernels::Counting>("Counting")) {
    for (const core::PlaneId plane : node_.outputs) outputs_.push_back(ChannelPlace::of_output(group, plane));
    most_shared_bytes_ = CountPlan::most_shared_bytes;
    fewest_blocks_ = 2;
    // About 64 bytes are on their way to each thread.
    const int rows = std::clamp(4 * size_of(source_.type) / pixel_bytes(), 1, 4);
    const std::string source = declare_source();
    write_source(Kind::statistics, kernels::count_threads,
                 fmt::format("{}{}  count_tile<{}, {}, {}, {}>({}, blockIdx.x, source);\n", write_preamble(), source,
                             type_name(), node_.inputs.size(), 16 / size_of(source_.type), rows, field_.name));
  }

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return CountPlan(piece, 1).scratch_bytes();
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    const CountPlan plan(launch, static_cast<int>(outputs_.size()), outputs_);
    arguments.set(field_, plan.arguments());
    set_surfaces(launch, arguments);
    plan.clear(launch);
    start(launch, arguments, plan.blocks(), plan.shared_bytes(), 1, plan.threads());
    plan.store(launch, outputs_);
  }

 private:
  std::vector<ChannelPlace> outputs_;
  ArgumentBlock::Field field_;
};

class MomentsKernel final : public SourceKernel {
 public:
  MomentsKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant), field_(arguments_.add<kernels::Measuring>("Measuring")) {
    const std::string source = declare_source();
    write_source(Kind::statistics, kernels::moments_threads,
                 fmt::format("{}{}  measure_segment<{}, {}>({}, source);\n", write_preamble(), source, type_name(),
                             node_.inputs.size(), field_.name));
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    const kernels::Measuring own = measuring(launch, 16 / size_of(source_.type));
    arguments.set(field_, own);
    set_surfaces(launch, arguments);
    start(launch, arguments, blocks_for(own));
  }

 private:
  ArgumentBlock::Field field_;
};

}  // namespace

std::unique_ptr<Generated> generate_count(const core::Program& program, const core::Group& group,
                                          Variant table_variant) {
  return std::make_unique<CountKernel>(program, group, table_variant);
}

std::unique_ptr<Generated> generate_moments(const core::Program& program, const core::Group& group,
                                            Variant table_variant) {
  return std::make_unique<MomentsKernel>(program, group, table_variant);
}

}  // namespace pixlane::gpu
