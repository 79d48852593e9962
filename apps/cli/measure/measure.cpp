// Timing a pipeline on images that no cache holds.
#include "apps/cli/measure/measure.hpp"

#include <algorithm>

#include "apps/cli/measure/images.hpp"
#include "apps/cli/measure/timing.hpp"
#include "support/arithmetic.hpp"
#include "support/resources.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::cli {
namespace {

// Several times the last-level cache of any CPU or GPU in common use.
constexpr std::size_t rotated_bytes = std::size_t{512} << 20;
constexpr std::size_t most_copies = 1 << 15;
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

Images copies_in(const Image& memory, const ImageSpec& spec, int copies) {
  return Images::stack({memory.view().address(0, 0), spec, {.location = memory.location()}}, copies,
                       std::ptrdiff_t{memory.height() / copies} * memory.width());
}

}  // namespace

Workload::Workload(Pipeline pipeline, const Subject& subject, const RunOptions& options, const Placement& placement)
    : pipeline_(std::move(pipeline)), spec_(subject.spec), is_jpeg_(!subject.jpeg.empty()) {
  const std::size_t batch = placement.batch;
  const ImageView input = is_jpeg_ ? ImageView(subject.jpeg.data(), {static_cast<int>(subject.jpeg.size()), 1, gray8})
                                   : subject.pixels.view();
  bytes_ = batch * input.spec().bytes();
  for (const NamedImage& further : options.with)
    bytes_ += with_.emplace_back(NamedSpec{std::string(further.name), further.image.spec()}).spec.bytes();
  std::vector<ImageSpec> outputs;
  for (const NamedPipeline& result : results_of(pipeline_)) {
    results_.push_back(result.name);
    bytes_ += batch * outputs.emplace_back(result.pipeline.output_spec(spec_, with_)).bytes();
  }
  core::require_memory<Error>(bytes_, batch > 1 ? "the batch" : "the image");
  sets_.resize(std::min(core::divide_up(rotated_bytes, bytes_), core::divide_up(most_copies, batch)),
               {{}, {}, options});

  // Gives each set so many copies.
  const auto deal = [&](const ImageSpec& spec, std::size_t each, Location location, const auto& give) {
    const auto copies = static_cast<int>(sets_.size() * each);
    const Images all = copies_in(memory_.emplace_back(rows_for(spec, copies, location)), spec, copies);
    for (std::size_t i = 0; i < sets_.size(); ++i) give(sets_[i], all.slice(i * each, each));
  };
  deal(input.spec(), batch, placement.input, [&](Set& set, const Images& own) {
    for (std::size_t i = 0; i < batch; ++i) copy(input, own[i]);
    set.inputs = own;
  });
  for (std::size_t i = 0; i < with_.size(); ++i) {
    deal(with_[i].spec, 1, placement.input, [&](Set& set, const Images& own) {
      copy(options.with[i].image, own[0]);
      set.options.with[i] = {with_[i].name, own[0]};
    });
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    deal(outputs[i], batch, placement.results,
         [&](Set& set, const Images& own) { set.outputs.push_back({results_[i], own}); });
    // Pages that were never touched would fault during the runs.
    if (placement.results.memory == Memory::pageable) std::ranges::fill(memory_.back().bytes(), std::byte{0});
  }
}

Plan Workload::prepare(const Engine& engine) const { return engine.prepare(pipeline_, spec_, with_); }

// Only a plan waits for its kernels, and only pixels go through one. The engine then has them for files too.
Plan Workload::prepare_and_warm(const Engine& engine) const {
  Plan plan = prepare(engine);
  const Set& set = sets_[0];
  if (is_jpeg_) plan.run_into(Images::stack(apps::noise(spec_, 1), set.inputs.size(), 0), set.outputs, set.options);
  return plan;
}

void Workload::run(const Engine& engine, Plan& plan, const Set& set, const RunOptions& options) const {
  if (!is_jpeg_) return static_cast<void>(plan.run_into(set.inputs, set.outputs, options));
  std::vector<EncodedImage> files;
  for (std::size_t i = 0; i < set.inputs.size(); ++i)
    files.emplace_back(std::span(set.inputs[i].address(0, 0), set.inputs[i].width()));
  engine.run_into(pipeline_, files, set.outputs, options);
}

Image Workload::result(const Engine& engine) const {
  const Set& set = sets_.back();
  Plan plan = prepare(engine);
  run(engine, plan, set, set.options);
  const ImageView first = set.outputs[0].images[0];
  Image image(first.spec());
  copy(first, image);
  return image;
}

Measurement Workload::measure(const Engine& engine, double time_ms) const {
  Plan plan = prepare_and_warm(engine);
  std::size_t turn = 0;
  const auto time_run = [&](Timings* timings, bool queued) {
    const Set& set = sets_[turn++ % sets_.size()];
    RunOptions run_options = set.options;
    run_options.timings = timings;
    if (queued) run_options.stream = nullptr;
    const core::Stopwatch stopwatch;
    run(engine, plan, set, run_options);
    return stopwatch.milliseconds();
  };
  const auto repeat = [&](std::size_t fewest, std::size_t most, double share, bool with_parts) {
    std::vector<Timings> all;
    for (const core::Stopwatch clock;
         all.size() < fewest || (clock.milliseconds() < share * time_ms && all.size() < most);) {
      Timings& timings = all.emplace_back();
      timings.total_ms = time_run(with_parts ? &timings : nullptr, false);
    }
    return all;
  };
  Timings unused;
  time_run(&unused, false);
  repeat(0, warm_up_runs, 1, false);
  const std::vector<Timings> runs = repeat(fewest_runs, most_runs, 0.75, false);
  const std::vector<Timings> parts = repeat(fewest_runs, most_runs / 4, 0.25, true);
  const auto quantiles = [&](double share) {
    Timings time{.backend = parts[0].backend, .total_ms = apps::quantile(runs, &Timings::total_ms, share)};
    for (double Timings::* part :
         {&Timings::decode_ms, &Timings::upload_ms, &Timings::compute_ms, &Timings::download_ms})
      time.*part = apps::quantile(parts, part, share);
    return time;
  };

  Measurement result{quantiles(0.5), quantiles(0.1), quantiles(0.9), quantiles(0.99).total_ms, 0, runs.size(), bytes_};
  result.sustained_ms = result.median.total_ms;
  if (result.median.backend == Backend::cuda && sets_[0].inputs[0].location().memory == Memory::device) {
    const core::Stopwatch clock;
    for (std::size_t i = 1; i <= runs.size(); ++i)
      time_run(i == runs.size() ? &unused : nullptr, true);  // The timed one waits.
    result.sustained_ms = clock.milliseconds() / static_cast<double>(runs.size());
  }
  return result;
}

}  // namespace pixlane::cli
