// Runs the benchmarks with Google Benchmark, and then prints each target beside its figure.
#include "bench/harness.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "apps/cli/measure/images.hpp"
#include "support/arithmetic.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::bench {
namespace {

struct Registry {
  std::vector<void (*)()> files;
  std::vector<Target> targets;
  std::map<std::string, double> medians;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

constexpr int trials = 15;

void measure(benchmark::State& state, const std::string& name, const std::function<Trial()>& set_up) {
  try {
    const Trial trial = set_up();
    trial();
    std::vector<double> seconds;
    while (state.KeepRunning()) state.SetIterationTime(seconds.emplace_back(trial()));
    std::ranges::sort(seconds);
    state.counters["median_us"] = 1e6 * (registry().medians[name] = seconds[seconds.size() / 2]);
  } catch (const Error& error) {
    state.SkipWithError(error.what());
  }
}

void print_targets() {
  const std::map<std::string, double>& medians = registry().medians;
  for (const Target& target : registry().targets) {
    const bool ratio = !target.other.empty();
    if (!medians.contains(target.name) || (ratio && !medians.contains(target.other))) continue;
    const double figure = target.scale * medians.at(target.name) / (ratio ? medians.at(target.other) : 1e-6);
    const std::string verdict =
        target.at_most == 0 ? ""
                            : fmt::format("{} {:.4g}", figure <= target.at_most ? "within" : "MISSES", target.at_most);
    fmt::print(stderr, "{:>9.3f} {:<2} {:<14} {}{}\n", figure, ratio ? "x" : "us", verdict, target.name,
               ratio ? " / " + target.other : "");
  }
}

// A gibibyte is many times any cache, and holds two of the largest images that are rotated.
constexpr int arena_side = 1 << 15;

const Image& arena(Memory memory, SampleType type, bool output) {
  static auto& arenas =
      *new std::map<std::tuple<Memory, bool, bool>, Image>;  // CUDA may end before static destructors run.
  const bool floats = type == SampleType::f32 && !output;
  Image& image = arenas[{memory, floats, output}];
  if (image.empty()) image = apps::noise({arena_side / (floats ? 4 : 1), arena_side, floats ? gray32f : gray8}, 1);
  if (image.location().memory != memory) image = image.to({memory});
  return image;
}

}  // namespace

Registration::Registration(void (*add_all)()) noexcept { registry().files.push_back(add_all); }

void add(const std::string& name, const std::function<Trial()>& set_up) {
  benchmark::RegisterBenchmark(name.c_str(), measure, name, set_up)
      ->UseManualTime()
      ->Iterations(trials)
      ->Unit(benchmark::kMicrosecond);
}

void add(const Target& target) { registry().targets.push_back(target); }

Trial on_host(std::function<void()> work) {
  return [work = std::move(work)] {
    const core::Stopwatch stopwatch;
    work();
    return stopwatch.milliseconds() / 1e3;
  };
}

Rotation::Rotation(const ImageSpec& input, const ImageSpec& output, Memory memory, int offset) {
  constexpr std::size_t alignment = 4096;
  const std::size_t slot = core::round_up(std::max(input.bytes(), output.bytes()) + alignment, alignment);
  const auto view = [&](const ImageSpec& spec, bool is_output, std::size_t start) {
    const Image& image = arena(memory, spec.format.type, is_output);
    return ImageView(image.view().address(0, 0) + start + std::ptrdiff_t{offset} * spec.format.plane_pixel_bytes(),
                     spec, {.location = {memory}});
  };
  for (std::size_t start = 0; start + slot <= std::size_t{arena_side} * arena_side; start += slot)
    pairs_.push_back({view(input, false, start), view(output, true, start)});
}

}  // namespace pixlane::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (void (*add_all)() : pixlane::bench::registry().files) add_all();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  pixlane::bench::print_targets();
}
