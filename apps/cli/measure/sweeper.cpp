// Makes the figures of `pixlane crossover`.
#include "apps/cli/measure/sweeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "apps/cli/measure/busy.hpp"
#include "apps/cli/measure/images.hpp"
#include "apps/cli/measure/measure.hpp"
#include "apps/cli/measure/progress.hpp"
#include "apps/cli/messages.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::cli {
namespace {

constexpr double time_a_point_ms = 150;
// Of the pixels of a batch. More would take minutes, and show nothing new.
constexpr std::size_t most_batch_bytes = std::size_t{2} << 30;

class Sweeper {
 public:
  explicit Sweeper(const Arguments& arguments)
      : arguments_(arguments),
        request_(arguments, arguments.profile.empty() ? Request::Reads::pixels : Request::Reads::headers),
        sweep_{.pipeline = request_.pipeline.text(), .batch = arguments.batch, .is_jpeg = counts_decoding(arguments)} {
    if (request_.engine.backend == Backend::reference || request_.engine.backend == Backend::hybrid)
      throw UsageError(
          "crossover compares cpu with cuda; give --backend cpu to leave cuda out, or cuda to insist on it");
    if (!arguments.data.empty() && !sweep_.is_jpeg)
      throw UsageError("crossover takes pixels from every kind of memory; --data can only be jpeg");
    if (!arguments.results.empty()) sweep_.results = memory_named(arguments.results);
    if (!arguments.inputs.empty()) file_ = subject_of(arguments, sweep_.is_jpeg);
    const Format format = arguments.inputs.empty() ? format_of(arguments) : file_.spec.format;
    sweep_.format = format.name();
    find_sizes(format);
    arguments.profile.empty() ? look_here() : look_at(Profile::named(arguments.profile));
  }

  Sweep run(const std::function<void(const Sweep& sweep)>& show) {
    show(sweep_);
    for (const ImageSpec& size : sizes_) {
      Subject made{size};
      if (size != file_.spec && (sweep_.is_jpeg || !sweep_.is_predicted))
        made = subject_of(size, file_.pixels, sweep_.is_jpeg);
      sweep_.rows.push_back(row_for(size == file_.spec ? file_ : made));
      progress_.clear();
      show(sweep_);
    }
    return std::move(sweep_);
  }

 private:
  // A size that the pipeline does not suit is left out, unless none suits it.
  void find_sizes(Format format) {
    std::vector<ImageSpec> sizes;
    for (const std::string& size : arguments_.sizes) sizes.push_back(parse_size(size, format, "--sizes", true));
    if (arguments_.sizes.empty() && !arguments_.inputs.empty()) sizes.push_back(file_.spec);
    for (int side = 64; arguments_.sizes.empty() && side <= 8192; side *= 2) {
      const ImageSpec square{side, side, format};
      if (side == 64 || square.bytes() * sweep_.batch <= most_batch_bytes) sizes.push_back(square);
    }
    std::ranges::stable_sort(sizes, {}, &ImageSpec::bytes);
    sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
    std::vector<std::string> refusals;
    for (const ImageSpec& size : sizes) {
      try {
        for (const NamedPipeline& result : results_of(request_.pipeline))
          std::ignore = result.pipeline.output_spec(size, explain_options(request_, {size}, {}).with);
        sizes_.push_back(size);
      } catch (const PipelineError& error) {
        if (sizes_.empty() && &size == &sizes.back()) throw;
        const std::string_view what = error.what();
        refusals.push_back(fmt::format("{} is left out: {}", size.name(), what.substr(0, what.find('\n'))));
      }
    }
    for (const std::string& refusal : refusals) notice(refusal);
  }

  // The engine for CUDA is made before anything else asks the driver, so that its time is all of CUDA's start.
  void look_here() {
    sweep_.was_busy = warn_if_busy();
    EngineOptions options = request_.engine;
    try {
      if (options.backend == Backend::cpu) throw BackendError("--backend cpu was given");
      options.backend = Backend::cuda;
      const core::Stopwatch stopwatch;
      const Engine engine(options);
      sweep_.startup_ms = stopwatch.milliseconds();
    } catch (const BackendError& error) {
      if (request_.engine.backend == Backend::cuda) throw;
      sweep_.gpu_problem = error.what();
    }
    const Devices found = pixlane::devices();
    sweep_.machine = {found.cpu_name, options.threads > 0 ? options.threads : found.threads,
                      options.simd.empty() ? found.simd_targets[0] : options.simd};
    if (!sweep_.gpu_problem.empty()) return;
    sweep_.machine.gpu = found.gpus.at(options.device).name;
    sweep_.machine.gpu_memory = found.gpus[options.device].memory_bytes;
    can_compile_ = found.nvrtc_problem.empty();
    try {
      profile_ = Profile::load(Profile::user_path());
    } catch (const FileError&) {
      profile_ = {};
    }
    profile_.machine = sweep_.machine;
    profile_.costs["gpu.start"] = 1e6 * sweep_.startup_ms;
  }

  void look_at(Profile profile) {
    profile_ = std::move(profile);
    sweep_.is_predicted = true;
    const Explanation sample = explain({sizes_[0]}, {});
    sweep_.machine = sample.machine;
    sweep_.gpu_problem =
        request_.engine.backend == Backend::cpu ? "--backend cpu was given" : sample.forecast(Backend::cuda).problem;
    if (const auto start = profile_.costs.find("gpu.start"); start != profile_.costs.end())
      sweep_.startup_ms = start->second / 1e6;
  }

  // For a process that has yet to start CUDA.
  [[nodiscard]] Explanation explain(const Subject& subject, const Placement& placement) const {
    EngineOptions engine = request_.engine;
    engine.backend = Backend::automatic;
    engine.compile = can_compile_ ? Compile::automatic : Compile::never;
    ExplainOptions options = explain_options(request_, subject, placement);
    options.profile = engine.profile = profile_;
    return Engine(engine).explain(request_.pipeline, subject.spec, options);
  }

  SweepRow row_for(const Subject& subject) {
    SweepRow row{subject.spec.width, subject.spec.height};
    std::optional<FurtherInputs> further;
    if (!sweep_.is_predicted) further.emplace(request_, subject.spec);
    Image expected;
    const std::span<const Way> ways = sweep_.ways();
    for (const Way& way : ways) {
      progress_.show(static_cast<double>(sweep_.rows.size() * ways.size() + row.times.size()) /
                         static_cast<double>(sizes_.size() * ways.size()),
                     fmt::format("{}, {}", row.size(), way.name));
      const int device = request_.engine.device;
      const Placement placement{{way.memory, device}, {sweep_.results.value_or(way.memory), device}, sweep_.batch};
      const Forecast forecast = sweep_.is_predicted || way.backend == Backend::cuda
                                    ? explain(subject, placement).forecast(way.backend)
                                    : Forecast{};
      Spread& spread =
          row.times.emplace_back(Spread{forecast.time, forecast.time, forecast.time, forecast.investment_ms});
      if (!further) continue;

      EngineOptions options = request_.engine;
      options.backend = way.backend;
      const Engine engine(options);
      const Workload workload(request_.pipeline, subject, further->options(), placement);
      Image result = workload.result(engine);
      if (expected.empty()) {
        expected = std::move(result);
      } else if (const auto difference = apps::difference(expected, result)) {
        throw Error(fmt::format("at {} the result of {} is not the CPU's: {}", row.size(), way.name, *difference));
      }
      const Measurement measurement = workload.measure(engine, time_a_point_ms);
      spread = {measurement.median, measurement.low, measurement.high, forecast.investment_ms};
    }
    return row;
  }

  const Arguments& arguments_;
  Request request_;
  Sweep sweep_;
  Subject file_;
  std::vector<ImageSpec> sizes_;
  Profile profile_;
  bool can_compile_ = true;
  Progress progress_;
};

}  // namespace

Sweep make_sweep(const Arguments& arguments, const std::function<void(const Sweep& sweep)>& show) {
  return Sweeper(arguments).run(show);
}

}  // namespace pixlane::cli
