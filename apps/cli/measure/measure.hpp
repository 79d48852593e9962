// Timing a pipeline on images that no cache holds.
#pragma once

#include <span>
#include <vector>

#include "apps/cli/measure/subject.hpp"

namespace pixlane::cli {

struct Measurement {
  Timings median;
  Timings low;  ///< Eight runs in ten lie between these two.
  Timings high;
  double p99_ms = 0;
  /// A run's share of many that follow one another; on the GPU, without the wait for each to start and end.
  double sustained_ms = 0;
  std::size_t runs = 0;
  std::size_t bytes = 0;  ///< Read and written by one run.

  [[nodiscard]] double gigabytes_a_second() const { return static_cast<double>(bytes) / sustained_ms / 1e6; }
};

/// Copies of a pipeline's inputs and outputs, which runs take in turn.
class Workload {
 public:
  struct Set {
    Images inputs;  ///< For a JPEG, single rows that hold its bytes.
    std::vector<NamedImages> outputs;
    RunOptions options;
  };

  Workload(Pipeline pipeline, const Subject& subject, const RunOptions& options, const Placement& placement);

  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }
  [[nodiscard]] std::span<const Set> sets() const { return sets_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  [[nodiscard]] Plan prepare(const Engine& engine) const;
  /// Of one run, in pageable memory; of several images or results, the first.
  [[nodiscard]] Image result(const Engine& engine) const;
  /// Timing the parts of a run slows it a little, so the totals come from other runs than the parts.
  [[nodiscard]] Measurement measure(const Engine& engine, double time_ms = 500) const;

 private:
  [[nodiscard]] Plan prepare_and_warm(const Engine& engine) const;
  void run(const Engine& engine, Plan& plan, const Set& set, const RunOptions& options) const;

  Pipeline pipeline_;
  ImageSpec spec_;
  bool is_jpeg_;
  std::vector<NamedSpec> with_;
  std::vector<std::string> results_;  // One empty name for a lone result.
  std::size_t bytes_ = 0;
  std::vector<Image> memory_;
  std::vector<Set> sets_;
};

}  // namespace pixlane::cli
