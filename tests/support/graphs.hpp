// Seeded random pipelines, drawn from the list of stages.
#pragma once

#include <vector>

#include "tests/support/samples.hpp"

namespace pixlane::test {

struct Graph {
  Pipeline pipeline;
  ImageSpec input;
  std::vector<NamedSpec> with;
};

/// A valid pipeline of up to eight stages with random parameters, and inputs that suit it.
Graph draw_graph(Random& random);

}  // namespace pixlane::test
