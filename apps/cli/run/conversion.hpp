// Taking one input through the pipeline to its outputs.
#pragma once

#include <optional>

#include "apps/cli/request.hpp"
#include "apps/cli/run/destination.hpp"
#include "apps/cli/run/memory_budget.hpp"

namespace pixlane::cli {

/// What the inputs of one run share.
struct Batch {
  const FileArguments& arguments;
  const Request& request;
  const Engine& engine;
  const OutputNames& names;
  std::optional<ImageSpec> raw;
  std::uint64_t memory;  ///< The bytes that were available at the start.
  MemoryBudget& budget;
  Console& console;
  std::size_t threads = 1;
  /// Whether there is one input, whose pages the progress bar then counts.
  bool alone = false;
};

/// Returns false if `--skip-existing` left nothing to do. Each thread keeps a `buffer`, which pages are decoded into.
bool convert_input(const Batch& batch, const Input& input, Image& buffer);

}  // namespace pixlane::cli
