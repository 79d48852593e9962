// How well `auto` chooses and `explain` predicts, on pipelines and sizes that calibration does not use.
// It prints a line of CSV for each cell, and the targets on stderr. Run `pixlane calibrate` first.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>
#include <vector>

#include "engine/cost/arena.hpp"
#include "pixlane/pixlane.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::bench {
namespace {

constexpr auto pipelines = std::to_array<std::pair<const char*, Format>>({
    {"invert", rgb8},
    {"gray | tile_median(32)", rgb8p},
    {"gaussian(1, 5)", gray8},
    {"gaussian(2) | unsharp | gamma(0.8)", rgb8},
    {"gray | gaussian(1, 5) | dilate(3) | threshold(128)", rgb8},
    {"gaussian(5)", rgb8},
    {"gaussian(12)", gray8},
    {"box(15)", gray8},
    {"sobel", gray8},
    {"open(9)", gray16},
    {"jacobi(8)", gray32f},
    {"color(hsv)", rgb8},
    {"resize(scale=0.25, filter=lanczos)", rgb8},
    {"median(3)", rgb8},
    {"clahe", gray8},
});
constexpr auto sizes =
    std::to_array<std::pair<int, int>>({{128, 128}, {320, 240}, {800, 600}, {1920, 1080}, {3840, 2160}, {7680, 4320}});

// The three fixed backends, then `auto` with the user's profile and with none.
constexpr std::size_t fixed = 3;
using Times = std::array<double, fixed + 2>;

std::vector<Engine> make_engines() {
  constexpr std::size_t many = std::numeric_limits<std::size_t>::max();
  return {Engine({.backend = Backend::cpu}), Engine({.backend = Backend::cuda}), Engine({.backend = Backend::hybrid}),
          Engine({.expected_images = many}), Engine({.expected_images = many, .profile = Profile()})};
}

// The engines take turns of a few runs, so that a slow spell of the machine falls on all of them.
Times measure(const std::vector<Engine>& engines, const Pipeline& pipeline, const ImageSpec& input, Memory memory,
              engine::Arena& arena) {
  constexpr int warm_up_runs = 12;
  constexpr int turns = 3;
  constexpr int runs_a_turn = 3;
  std::map<std::size_t, std::pair<Plan, std::vector<double>>> plans;
  const auto run = [&](Plan& plan) {
    const core::Stopwatch stopwatch;
    plan.run(arena.input(input), arena.output(plan.output_spec()));
    return stopwatch.milliseconds();
  };
  for (std::size_t i = 0; i < engines.size(); ++i) {
    // On device images `hybrid` is `cuda`, and the CPU's two transfers lose to it at any size.
    if (memory == Memory::device && i < fixed && engines[i].options().backend != Backend::cuda) continue;
    Plan& plan = plans.try_emplace(i, engines[i].prepare(pipeline, input), std::vector<double>()).first->second.first;
    for (int warm = 0; warm < (i < fixed ? 1 : warm_up_runs); ++warm) run(plan);
  }
  for (int turn = 0; turn < turns; ++turn) {
    for (auto& [i, entry] : plans) {
      if (input.bytes() < (8 << 20)) run(entry.first);  // It wakes the threads, which a small image would feel.
      for (int each = 0; each < runs_a_turn; ++each) entry.second.push_back(run(entry.first));
    }
  }
  Times times;
  times.fill(std::numeric_limits<double>::infinity());
  for (auto& [i, entry] : plans) {
    std::ranges::sort(entry.second);
    times[i] = entry.second[entry.second.size() / 2];
  }
  return times;
}

struct Score {
  int cells = 0;
  int near = 0;
  double worst = 0;

  void add(double milliseconds, double best) {
    ++cells;
    near += milliseconds <= std::max(1.15 * best, best + 0.02) ? 1 : 0;
    worst = std::max(worst, milliseconds / best);
  }
  void print(std::string_view name, std::string_view target) const {
    fmt::print(stderr, "{}: within 15% or 20 us of the best in {} of {} cells ({:.1f}%), at worst {:.2f} times; {}\n",
               name, near, cells, 100.0 * near / cells, worst, target);
  }
};

void run() {
  const std::vector<Engine> engines = make_engines();
  Score calibrated;
  Score uncalibrated;
  Score first_choice;
  int predicted_well = 0;
  fmt::print("pipeline,input,memory,cpu_ms,cuda_ms,hybrid_ms,auto_ms,uncalibrated_ms,choice,predicted_ms\n");
  for (const Memory memory : {Memory::pageable, Memory::pinned, Memory::device}) {
    engine::Arena arena(std::size_t{512} << 20, {memory});
    for (const auto& [pipeline, format] : pipelines) {
      for (const auto& [width, height] : sizes) {
        const ImageSpec input{width, height, format};
        const Times times = measure(engines, pipeline, input, memory, arena);
        const Explanation plan = engines[fixed].explain(pipeline, input, {.memory = memory, .images = 1'000'000'000});
        if (!plan.calibrated) throw Error("there is no profile of this machine; run `pixlane calibrate` first");
        const double best = *std::min_element(times.begin(), times.begin() + fixed);
        const double chosen = times[plan.choice == Backend::cpu ? 0 : plan.choice == Backend::cuda ? 1 : 2];
        const double predicted = plan.forecast(plan.choice).time.total_ms;
        calibrated.add(times[fixed], best);
        uncalibrated.add(times[fixed + 1], best);
        first_choice.add(chosen, best);
        predicted_well += std::abs(predicted / chosen - 1) <= 0.3 ? 1 : 0;
        fmt::print("\"{}\",{},{},{:.4f},{:.4f},{:.4f},{:.4f},{:.4f},{},{:.4f}\n", pipeline, input.name(),
                   to_string(memory), times[0], times[1], times[2], times[3], times[4], to_string(plan.choice),
                   predicted);
        std::fflush(stdout);
      }
    }
  }
  calibrated.print("auto, calibrated", "the target is 95% and 1.5");
  first_choice.print("its first choice, by the model alone", "there is no target");
  uncalibrated.print("auto, uncalibrated", "the target is 3");
  fmt::print(stderr, "explain: within 30% in {} of {} cells ({:.1f}%); the target is 80%\n", predicted_well,
             calibrated.cells, 100.0 * predicted_well / calibrated.cells);
}

}  // namespace
}  // namespace pixlane::bench

int main() {
  try {
    pixlane::bench::run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
