// The stages that are timed, and the other images on which none may be much slower.
#pragma once

#include <functional>
#include <string>

#include "bench/harness.hpp"

namespace pixlane::bench {

constexpr int frame_width = 7680;
constexpr int frame_height = 4320;

struct Case {
  Pipeline pipeline;
  ImageSpec input;
  int offset = 0;  ///< As in `Rotation`.

  /// Each further input is like the main one.
  [[nodiscard]] std::vector<NamedSpec> with() const;
  [[nodiscard]] ImageSpec output() const { return pipeline.output_spec(input, with()); }
  /// Read and written by one run.
  [[nodiscard]] double bytes() const {
    return static_cast<double>(input.bytes() * (1 + with().size()) + output().bytes());
  }

  /// Does one run on the next images of a rotation. On device memory it only queues the run, in the default stream.
  [[nodiscard]] std::function<void()> runner(const EngineOptions& options, Memory memory) const;
};

/// Adds every point and stencil stage under `prefix`, beside a copy and on each kind of image. `time` makes a trial
/// of a case, and `time_copy` one of copying that many bytes.
void add_stages(const std::string& prefix, const std::function<Trial(const Case&)>& time,
                const std::function<Trial(std::size_t bytes)>& time_copy, bool point_targets);

}  // namespace pixlane::bench
