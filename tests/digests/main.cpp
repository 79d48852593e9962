// Prints a digest of what the CPU backend makes of every stage's examples and of random graphs.
// Two processors that print the same lines give the same bytes: see scripts/test-arm.
#include <fmt/core.h>

#include <deque>

#include "tests/helpers/graphs.hpp"
#include "tests/release/cases.hpp"

namespace pixlane::test {
namespace {

void print(const Engine& engine, const Graph& graph, Random& random) {
  const Image input = random.image(graph.input);
  std::deque<Image> further;
  RunOptions options;
  for (const NamedSpec& named : graph.with)
    options.with.push_back({named.name, further.emplace_back(random.image(named.spec))});
  fmt::print("{:016x} {} {}\n", digest_of(engine.run(graph.pipeline, input, options)), graph.input.name(),
             graph.pipeline.text().substr(0, 200));
}

void print_all() {
  const Engine engine({.backend = Backend::cpu});
  for (const StageInfo& stage : stages()) {
    for (const std::string& example : stage.examples) {
      for (const char* format : {"gray8", "rgb8", "rgba16", "gray16s", "rgb32fp"}) {
        Random random(example.size());
        try {
          print(engine, {example, {257, 131, Format::parse(format)}, {}, {}}, random);
        } catch (const PipelineError&) {
          fmt::print("refused {} {}\n", format, stage.name);
        }
      }
    }
  }
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    print(engine, draw_graph(random), random);
  }
}

}  // namespace
}  // namespace pixlane::test

int main() try { pixlane::test::print_all(); } catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
