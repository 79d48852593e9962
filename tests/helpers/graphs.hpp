// Seeded random pipelines, drawn from the list of stages.
#pragma once

#include <vector>

#include "tests/helpers/samples.hpp"

namespace pixlane::test {

struct Graph {
  Pipeline pipeline;
  ImageSpec input;
  std::vector<NamedSpec> with;
  std::vector<Pipeline> earlier;  ///< What each stage but the last gave.
};

enum class Numbers : std::uint8_t {
  tame,
  extreme,  ///< Half of the weights, levels and factors are tiny, huge, or near where a type of number overflows.
};

/// A valid pipeline of up to eight stages with random parameters, and inputs that suit it.
Graph draw_graph(Random& random, Numbers numbers = Numbers::tame);

/// For `formula`, on an image of so many channels. It may read the input `other`.
std::string draw_expression(Random& random, int channels);

}  // namespace pixlane::test
