// Timing a pipeline on images that no cache holds.
#include "apps/cli/measure/measure.hpp"

#include <algorithm>

#include "apps/cli/measure/timing.hpp"
#include "support/arithmetic.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::cli {
namespace {

// Several times the last-level cache of any CPU or GPU in common use.
constexpr std::size_t rotated_bytes = std::size_t{512} << 20;
constexpr std::size_t most_sets = 1 << 15;
constexpr std::size_t fewest_runs = 5;
// `Backend::automatic` gives a few runs to each backend that may be the fastest.
constexpr std::size_t warm_up_runs = 16;
constexpr std::size_t most_runs = 5000;

// One allocation for all the copies of an image, each a run of its rows.
Image rows_for(const ImageSpec& spec, int copies, Location location) {
  constexpr std::size_t alignment = 512;  // As a texture needs.
  const auto rows = static_cast<int>(core::divide_up(spec.bytes(), alignment));
  return Image({alignment, rows * copies, gray8}, location);
}

ImageView copy_in(const Image& memory, const ImageSpec& spec, int index, int copies) {
  return {memory.view().address(0, memory.height() / copies * index), spec, {.location = memory.location()}};
}

}  // namespace

Workload::Workload(Pipeline pipeline, const Image& input, const std::vector<NamedImage>& with, Location location)
    : pipeline_(std::move(pipeline)) {
  std::vector<ImageView> sources{input};
  for (const NamedImage& further : with) {
    with_.push_back({std::string(further.name), further.image.spec()});
    sources.push_back(further.image);
  }
  results_ = pipeline_.results();
  if (results_.empty()) results_.emplace_back();
  std::vector<ImageSpec> outputs;
  for (const std::string& name : results_)
    bytes_ += outputs.emplace_back((name.empty() ? pipeline_ : pipeline_.only(name)).output_spec(input.spec(), with_))
                  .bytes();
  for (const ImageView& source : sources) bytes_ += source.spec().bytes();
  const auto copies = static_cast<int>(std::min(core::divide_up(rotated_bytes, bytes_), most_sets));
  for (const ImageView& source : sources) memory_.push_back(rows_for(source.spec(), copies, location));
  for (const ImageSpec& output : outputs) {
    memory_.push_back(rows_for(output, copies, location));
    // Pages that were never touched would fault during the runs.
    if (location.memory == Memory::pageable) std::ranges::fill(memory_.back().bytes(), std::byte{0});
  }
  for (int index = 0; index < copies; ++index) {
    Set& set = sets_.emplace_back();
    for (std::size_t i = 0; i < outputs.size(); ++i)
      set.outputs.push_back({results_[i], copy_in(memory_[sources.size() + i], outputs[i], index, copies)});
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const ImageView view = copy_in(memory_[i], sources[i].spec(), index, copies);
      copy(sources[i], view);
      if (i == 0) {
        set.input = view;
      } else {
        set.options.with.push_back({with_[i - 1].name, view});
      }
    }
  }
}

Plan Workload::prepare(const Engine& engine) const { return engine.prepare(pipeline_, sets_[0].input.spec(), with_); }

Image Workload::result(const Engine& engine) const {
  const Set& set = sets_.back();
  prepare(engine).run_into(set.input, set.outputs, set.options);
  const ImageView first = set.outputs[0].images[0];
  Image image(first.spec());
  copy(first, image);
  return image;
}

Measurement Workload::measure(const Engine& engine, double time_ms) const {
  Plan plan = prepare(engine);
  std::size_t turn = 0;
  const auto run = [&](Timings* timings, bool queued) {
    const Set& set = sets_[turn++ % sets_.size()];
    RunOptions run_options = set.options;
    run_options.timings = timings;
    if (queued) run_options.stream = nullptr;
    const core::Stopwatch stopwatch;
    plan.run_into(set.input, set.outputs, run_options);
    return stopwatch.milliseconds();
  };
  const auto repeat = [&](std::size_t fewest, std::size_t most, double share, bool with_parts) {
    std::vector<Timings> all;
    for (const core::Stopwatch clock;
         all.size() < fewest || (clock.milliseconds() < share * time_ms && all.size() < most);) {
      Timings& timings = all.emplace_back();
      timings.total_ms = run(with_parts ? &timings : nullptr, false);
    }
    return all;
  };
  Timings unused;
  run(&unused, false);
  repeat(0, warm_up_runs, 1, false);
  const std::vector<Timings> runs = repeat(fewest_runs, most_runs, 0.75, false);
  const std::vector<Timings> parts = repeat(fewest_runs, most_runs / 4, 0.25, true);
  const auto quantiles = [&](double share) {
    Timings time{.backend = parts[0].backend, .total_ms = apps::quantile(runs, &Timings::total_ms, share)};
    for (double Timings::* part : {&Timings::upload_ms, &Timings::compute_ms, &Timings::download_ms})
      time.*part = apps::quantile(parts, part, share);
    return time;
  };

  Measurement result{quantiles(0.5), quantiles(0.1), quantiles(0.9), quantiles(0.99).total_ms, 0, runs.size(), bytes_};
  result.sustained_ms = result.median.total_ms;
  if (result.median.backend == Backend::cuda && sets_[0].input.location().memory == Memory::device) {
    const core::Stopwatch clock;
    for (std::size_t i = 1; i <= runs.size(); ++i)
      run(i == runs.size() ? &unused : nullptr, true);  // The timed one waits.
    result.sustained_ms = clock.milliseconds() / static_cast<double>(runs.size());
  }
  return result;
}

}  // namespace pixlane::cli
