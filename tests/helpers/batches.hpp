// Random batches: a pipeline's numbers become variables, and each image gets its own size and values.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/helpers/graphs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {

struct Member {
  ImageSpec input;
  std::vector<NamedSpec> with;
  Values values;
  Pipeline written;  ///< Parsed from text that has the values in place of the variables.
};

struct DrawnBatch {
  Pipeline pipeline;
  std::vector<Member> members;
};

/// The first member is the graph as it is. `results` adds one of the graph's earlier images as a second result.
DrawnBatch draw_batch(const Graph& graph, int count, bool results, Random& random);

/// Runs the batch in one call in each setting, and its members through plans, against the reference on each alone.
testing::AssertionResult matches_one_at_a_time(const DrawnBatch& batch, std::span<const Setting> settings,
                                               Random& random);

}  // namespace pixlane::test
