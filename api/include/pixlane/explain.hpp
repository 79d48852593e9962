// What an engine would do with a pipeline, how long that would take on each backend, and which it would choose.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "pixlane/engine.hpp"

namespace PIXLANE_PUBLIC pixlane {

struct ExplainOptions {
  Memory memory = Memory::pageable;  ///< Of the inputs and the result.
  std::size_t images = 1;            ///< How many there are to run, one after another.
  std::vector<NamedSpec> with{};
  std::optional<Profile> profile{};       ///< Answers for that machine instead of this one.
  std::optional<Memory> result_memory{};  ///< If the results are not where the inputs are.
  Values values{};
  std::size_t batch = 1;  ///< How many of the images each call takes.
  /// Set if the inputs have yet to be decoded, which is then counted. `memory` must be pageable.
  std::optional<SourceInfo> source{};
  bool shrink_on_load = false;
};

/// Stages that make one pass through memory together.
struct FusedGroup {
  std::string stages;
  std::string kernel;
  std::size_t bytes_read = 0;
  std::size_t bytes_written = 0;
};

/// One backend's way with one call: an image, or a batch.
struct Forecast {
  Backend backend = Backend::cpu;
  std::string problem{};             ///< Why it cannot be used, in which case the rest is unset; else empty.
  std::vector<FusedGroup> groups{};  ///< Empty for `hybrid`, and for `cuda` in a build without it.
  std::size_t upload_bytes = 0;
  std::size_t download_bytes = 0;
  std::size_t bands = 1;
  std::size_t memory_bytes = 0;  ///< For whole intermediate images and, on the GPU, for bands in transit.
  Timings time{};
  double startup_ms = 0;  ///< Paid once, before the first image.
  /// What its savings over the CPU have to make up: the start, and what is lost while kernels compile.
  double investment_ms = 0;
};

struct Explanation {
  std::string pipeline;
  ImageSpec input;
  ImageSpec output;  ///< The first, if there are several.
  Memory memory = Memory::pageable;
  std::size_t images = 1;
  Machine machine{};
  bool calibrated = false;            ///< False if the times come from the default costs.
  std::vector<Forecast> forecasts{};  ///< For `cpu`, `cuda` and `hybrid`.
  Backend choice = Backend::cpu;
  std::string reason{};
  Memory result_memory = Memory::pageable;
  std::size_t batch = 1;
  std::size_t coded_bytes = 0;  ///< Of each input, if it has yet to be decoded.

  /// Throws `Error` for a backend that has none.
  [[nodiscard]] const Forecast& forecast(Backend backend) const;
  /// All of it, as `pixlane explain` prints it.
  [[nodiscard]] std::string text() const;
};

}  // namespace PIXLANE_PUBLIC pixlane
