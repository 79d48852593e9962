// A GPU for machines without one: it computes on the host, counts what it is asked, and fails on request.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "backends/interface/gpu.hpp"
#include "backends/reference/backend.hpp"
#include "pixlane/error.hpp"
#include "tests/helpers/jpeg_steps.hpp"

namespace pixlane::test {

class PretendGpu final : public core::GpuDriver {
 public:
  std::string problem;
  std::chrono::milliseconds delay{0};  ///< Of each job.
  mutable std::atomic<int> images_until_failure{-1};
  mutable std::atomic<int> starts{0};
  mutable std::atomic<int> probes{0};
  mutable std::atomic<int> rows{0};  ///< Of the results that it computed.

  [[nodiscard]] bool started() const override { return starts > 0; }
  [[nodiscard]] bool inherited() const override { return false; }
  [[nodiscard]] bool can_compile() const override { return true; }
  [[nodiscard]] core::GpuInfo probe(int /*device*/) const override {
    ++probes;
    return {problem, "pretend", std::size_t{1} << 30};
  }
  [[nodiscard]] std::unique_ptr<core::Accelerator> start(const EngineOptions& /*options*/,
                                                         std::shared_ptr<core::Workers> /*workers*/) const override {
    ++starts;
    return std::make_unique<Accelerator>(*this);
  }
  [[nodiscard]] std::optional<core::Outline> outline(std::shared_ptr<const core::Program> /*program*/,
                                                     const EngineOptions& /*options*/,
                                                     bool /*compiled*/) const override {
    return std::nullopt;
  }

 private:
  struct Program final : core::GpuProgram {
    bool compiled() override { return true; }
  };

  struct StreamSet final : core::StreamSet {
    explicit StreamSet(const PretendGpu& owner) : gpu(owner) {}

    void run(std::span<const core::GpuJob> jobs, const core::RunContext& /*context*/) override {
      for (const core::GpuJob& each : jobs) {
        std::this_thread::sleep_for(gpu.delay);
        const std::shared_ptr<const core::Program> program(std::shared_ptr<void>(), each.program);
        const std::unique_ptr<core::Executable> executable = reference::make_executor()->prepare(program, {});
        for (std::size_t i = 0; i < each.job.images; ++i) {
          if (gpu.images_until_failure-- == 0) throw BackendError("CUDA failed while pretending: out of memory");
          std::vector<core::Patch> patches;
          const core::Job job = each.job.of_image(i, patches);
          executable->run({&job, 1}, {});
          gpu.rows += job.output.view.height();
        }
      }
    }
    void serve(const std::function<std::optional<core::GpuJob>()>& next, Timings* /*timings*/) override {
      while (const std::optional<core::GpuJob> job = next()) run({&*job, 1}, {});
    }
    void decode(std::span<core::JpegJob> jobs, std::optional<CUstream_st*> /*stream*/) override { steps.decode(jobs); }

    const PretendGpu& gpu;
    JpegSteps steps;
  };

  struct Accelerator final : core::Accelerator {
    explicit Accelerator(const PretendGpu& owner) : gpu(owner) {}

    std::unique_ptr<core::GpuProgram> prepare(std::shared_ptr<const core::Program> /*program*/,
                                              bool /*wait*/) override {
      return std::make_unique<Program>();
    }
    std::unique_ptr<core::StreamSet> open() override { return std::make_unique<StreamSet>(gpu); }

    const PretendGpu& gpu;
  };
};

}  // namespace pixlane::test
