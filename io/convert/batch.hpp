// What the inputs of one run share.
#pragma once

#include <deque>

#include "io/convert/gathered_tables.hpp"
#include "io/convert/memory_budget.hpp"
#include "io/convert/output_names.hpp"
#include "support/large_buffer.hpp"

namespace pixlane::converting {

struct Batch {
  /// For one page. `timings` are filled in if they are asked for.
  [[nodiscard]] RunOptions run_options(Timings& timings) const {
    return {.with = options.with,
            .timings = options.timings ? &timings : nullptr,
            .shrink_on_load = options.shrink_on_load,
            .callers = static_cast<int>(threads)};
  }

  /// The threads' buffers outlast their shares of the budget, so together they take at most a quarter of the memory.
  void trim(core::LargeBuffer& buffer) const {
    if (buffer.capacity() > budget.available() / 4 / threads) buffer.release();
  }

  void report(PageProgress progress, const Timings* timings = nullptr) const {
    if (timings != nullptr && options.timings) progress.timings = *timings;
    if (options.progress) options.progress(progress);
  }

  const BatchOptions& options;
  const std::deque<OutputNames>& names;  ///< For each of the pipeline's results.
  const Engine& engine;
  Pipeline pipeline;
  std::vector<NamedSpec> specs;  ///< Of the further inputs.
  MemoryBudget& budget;
  GatheredTables& gathered;
  std::size_t threads = 1;
};

}  // namespace pixlane::converting
