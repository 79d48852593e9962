// Choosing a backend for host images.
#include "engine/cost/choice.hpp"

#include <algorithm>

namespace pixlane::engine {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

std::size_t place_of(Backend backend) { return std::ranges::find(candidates, backend) - candidates.begin(); }

}  // namespace

Times predict(const Model& model, bool compiled) {
  return {model.time(Backend::cpu, compiled).total_ms, model.time(Backend::cuda, compiled).total_ms,
          model.can_split() ? model.time(Backend::hybrid, compiled).total_ms : never};
}

std::size_t fastest(const Times& times) {
  constexpr double clearly = 1.1;
  const Times weighed{times[0], times[1], clearly * times[2]};
  return std::ranges::min_element(weighed) - weighed.begin();
}

double startup_ms(const Costs& costs, const Model& model, const StartupState& startup) {
  const double cuda = startup.cuda_started ? 0 : costs[Cost::gpu_start] / ns_a_ms;
  const double engine = startup.engine_started ? 0 : costs[Cost::gpu_open] / ns_a_ms + model.pinning_ms();
  return cuda + engine + startup.unprepared_programs * costs[Cost::gpu_prepare] / ns_a_ms;
}

Payback payback(const Costs& costs, const Model& model, const StartupState& startup, double cpu_ms, Backend backend) {
  const double start = startup_ms(costs, model, startup);
  const auto with = [&](bool compiled, double wait) -> Payback {
    const Times times = predict(model, compiled);
    const std::size_t taken = backend == Backend::automatic ? fastest({never, times[1], times[2]}) : place_of(backend);
    const double saving = (cpu_ms - times.at(taken)) / model.callers();
    return {saving, saving > 0 ? (start + wait) / saving : never};
  };
  if (!startup.can_compile) return with(false, 0);
  // Kernels compile while the CPU goes on. But CUDA should not be started for the sake of some that come too late.
  if (startup.cuda_started) return with(true, 0);
  const Payback compiled = with(true, costs[Cost::gpu_compile] / ns_a_ms);
  return {compiled.saving_ms, std::min(compiled.calls, with(false, 0).calls)};
}

double RunHistory::Trial::median() const {
  auto sorted = latest;
  const std::span times = std::span(sorted).first(std::min(runs - 1, sorted.size()));
  const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

void RunHistory::expect(const Times& predicted) {
  // Batches of random sizes are never predicted quite alike.
  constexpr double alike = 1.15;
  if (std::ranges::equal(predicted, predicted_, [](double a, double b) { return a <= alike * b && b <= alike * a; }))
    return;
  trials_ = {};
  predicted_ = predicted;
}

Backend RunHistory::choose() const {
  const bool has_seen = std::ranges::any_of(trials_, &Trial::is_over);
  // `hybrid` is at best twice as fast as the faster side, so it gets less benefit of the doubt.
  constexpr Times doubts{reach, reach, 1.25};
  Times hoped{};
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (trials_[i].runs > 0 && !trials_[i].is_over()) return candidates[i];
    hoped[i] = trials_[i].is_over() ? trials_[i].median() : predicted_[i] / (has_seen ? doubts[i] : 1);
  }
  // A few runs are noisy too, so they overrule the model only by a margin.
  constexpr double margin = 1.2;
  if (const std::size_t favourite = fastest(predicted_); trials_[favourite].is_over()) hoped[favourite] /= margin;
  return candidates[fastest(hoped)];
}

void RunHistory::record(Backend backend, double milliseconds) {
  Trial& trial = trials_.at(place_of(backend));
  if (trial.runs > 0) trial.latest[(trial.runs - 1) % trial.latest.size()] = milliseconds;
  // The others may have lost in a slow spell, so now and then they get another chance: too seldom to move a p99.
  constexpr std::size_t runs_between_trials = 1024;
  if (++trial.runs % runs_between_trials != 0) return;
  for (Trial& other : trials_) {
    if (&other != &trial) other = {};
  }
}

}  // namespace pixlane::engine
