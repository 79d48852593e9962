// Generates the kernels that count or measure the result of point operations.
#include <fmt/core.h>

#include <algorithm>

#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/source_kernel.hpp"
#include "backends/cuda/statistics_plan.hpp"

namespace pixlane::gpu {
namespace {

class CountKernel final : public SourceKernel {
 public:
  CountKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant),
        plan_(program, group, static_cast<int>(node_.inputs.size())),
        field_(arguments_.add("Counting", kernels::Counting{})) {
    shared_bytes_ = plan_.shared_bytes();
    fewest_blocks_ = 2;
    // About 64 bytes are on their way to each thread.
    const int rows = std::clamp(4 * size_of(source_.type) / pixel_bytes(), 1, 4);
    const std::string source = declare_source();
    write_source(Kind::statistics, kernels::count_threads,
                 fmt::format("{}{}  count_tile<{}, {}, {}>({}, source);\n", write_preamble(), source, type_name(),
                             node_.inputs.size(), rows, field_.name));
  }

  [[nodiscard]] std::size_t scratch_bytes(const Rect& /*rect*/) const override { return plan_.scratch_bytes(); }

  void launch(const Launch& launch) override {
    arguments_.set(field_, plan_.arguments(launch, 0));
    set_surfaces(launch);
    plan_.clear(launch);
    start(plan_.blocks(), 1, launch.stream);
    plan_.store(launch);
  }

 private:
  CountPlan plan_;
  ArgumentBlock::Field field_;
};

class MomentsKernel final : public SourceKernel {
 public:
  MomentsKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : SourceKernel(program, group, table_variant), field_(arguments_.add("Measuring", kernels::Measuring{})) {
    const std::string source = declare_source();
    write_source(Kind::statistics, kernels::moments_threads,
                 fmt::format("{}{}  measure_segment<{}, {}>({}, source);\n", write_preamble(), source, type_name(),
                             node_.inputs.size(), field_.name));
  }

  void launch(const Launch& launch) override {
    const kernels::Measuring arguments = measuring(group_, node_.outputs, launch);
    arguments_.set(field_, arguments);
    set_surfaces(launch);
    start(blocks_for(arguments), 1, launch.stream);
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
