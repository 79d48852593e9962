// Taking one input through the pipeline to its outputs.
#pragma once

#include <deque>
#include <optional>

#include "io/convert/destination.hpp"
#include "io/convert/memory_budget.hpp"
#include "support/large_buffer.hpp"

namespace pixlane::converting {

/// What the inputs of one run share.
struct Batch {
  const BatchOptions& options;
  const std::deque<OutputNames>& names;  ///< For each of the pipeline's results.
  const Engine& engine;
  Pipeline pipeline;
  std::vector<NamedSpec> specs;  ///< Of the further inputs.
  MemoryBudget& budget;
  std::size_t threads = 1;
};

/// Returns false if `skip_existing` left nothing to do. Each thread keeps a `buffer`, which pages are decoded into.
bool convert_input(const Batch& batch, const InputFile& input, core::LargeBuffer& buffer);

}  // namespace pixlane::converting
