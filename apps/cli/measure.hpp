// Timing a pipeline on images that no cache holds.
#pragma once

#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::cli {

struct Measurement {
  Timings median;
  double p99_ms = 0;
  /// A run's share of many that follow one another; on the GPU, without the wait for each to start and end.
  double sustained_ms = 0;
  std::size_t runs = 0;
  std::size_t bytes = 0;  ///< Read and written by one run.

  [[nodiscard]] double gigabytes_a_second() const { return static_cast<double>(bytes) / sustained_ms / 1e6; }
};

/// Copies of a pipeline's inputs and outputs, in one kind of memory, which runs take in turn.
class Workload {
 public:
  Workload(Pipeline pipeline, const Image& input, const std::vector<NamedImage>& with, Location location);

  [[nodiscard]] Measurement measure(const EngineOptions& options) const;
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Set {
    ImageView input;
    ImageView output;
    RunOptions options;
  };

  Pipeline pipeline_;
  std::vector<NamedSpec> with_;
  std::size_t bytes_ = 0;
  std::vector<Image> memory_;
  std::vector<Set> sets_;
};

}  // namespace pixlane::cli
