// `pixlane crossover`: times a pipeline at many sizes, on the CPU and on the GPU from each kind of memory.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "apps/cli/console.hpp"
#include "apps/cli/measure/images.hpp"
#include "apps/cli/measure/measure.hpp"
#include "apps/cli/measure/progress.hpp"
#include "apps/cli/measure/subject.hpp"
#include "apps/cli/measure/sweep.hpp"
#include "support/quantities.hpp"
#include "support/saved_json.hpp"
#include "support/stopwatch.hpp"
#include "support/text_file.hpp"

namespace pixlane::cli {
namespace {

using core::time_text;

constexpr double time_a_point_ms = 150;

class Table {
 public:
  explicit Table(bool shown) : shown_(shown) {}

  void begin(const Sweep& sweep) const {
    if (!shown_) return;
    fmt::print("{}\n",
               printable_lines(fmt::format("{} on {}\n{}\n", sweep.pipeline, sweep.format, sweep.machine.name())));
    fmt::print(columns, "size", "backend", "upload", "compute", "download", "total", "8 runs in 10", "of cpu",
               "repaid by");
  }

  void add(const Sweep& sweep, const SweepRow& row) const {
    for (std::size_t way = 0; shown_ && way < row.times.size(); ++way) {
      const auto& [median, low, high] = row.times[way];
      const std::optional<double> images = sweep.images_to_repay(row, way);
      fmt::print(columns, way == 0 ? row.size() : "", ways[way].name, time_text(median.upload_ms),
                 time_text(median.compute_ms), time_text(median.download_ms), time_text(median.total_ms),
                 fmt::format("{:+.0f}% {:+.0f}%", 100 * (low.total_ms / median.total_ms - 1),
                             100 * (high.total_ms / median.total_ms - 1)),
                 way == 0 ? "" : fmt::format("{:.2f}x", median.total_ms / row.total_ms(0)),
                 way == 0 ? ""
                 : images ? fmt::format("{:.0f}", *images)
                          : "never");
    }
    std::fflush(stdout);
  }

  void end(const Sweep& sweep) const {
    if (!sweep.gpu_problem.empty()) {
      fmt::print(shown_ ? stdout : stderr, "{}Only the CPU was measured: {}.\n", shown_ ? "\n" : "",
                 printable_lines(sweep.gpu_problem));
    } else if (shown_) {
      fmt::print("\nStarting CUDA takes {}; the last column counts the images that repay it.\n",
                 time_text(sweep.startup_ms));
      for (const Verdict& verdict : verdicts_of(sweep)) fmt::print("{}\n", verdict.text);
    }
  }

 private:
  static constexpr std::string_view columns = "{:<11} {:<14} {:>8} {:>8} {:>8} {:>8} {:>12} {:>7} {:>9}\n";

  bool shown_;
};

// A size that the pipeline does not suit is left out, unless none suits it.
std::vector<ImageSpec> sizes_of(const Arguments& arguments, const Request& request) {
  const Format format = format_of(arguments);
  std::vector<ImageSpec> sizes;
  for (const std::string& size : arguments.sizes) sizes.push_back(parse_size(size, format, "--sizes", true));
  for (int side = 64; arguments.sizes.empty() && side <= 8192; side *= 2) sizes.push_back({side, side, format});
  std::ranges::stable_sort(sizes, {}, &ImageSpec::bytes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  std::vector<ImageSpec> suited;
  std::vector<std::string> refusals;
  for (const ImageSpec& size : sizes) {
    std::vector<NamedSpec> with = request.specs();
    for (const std::string& name : missing_inputs(request)) with.push_back({name, size});
    try {
      for (const NamedPipeline& result : results_of(request.pipeline))
        std::ignore = result.pipeline.output_spec(size, with);
      suited.push_back(size);
    } catch (const PipelineError& error) {
      if (suited.empty() && &size == &sizes.back()) throw;
      const std::string_view what = error.what();
      refusals.push_back(fmt::format("{} is left out: {}", size.name(), what.substr(0, what.find('\n'))));
    }
  }
  for (const std::string& refusal : refusals) notice(refusal);
  return suited;
}

// The engine for CUDA is made before anything else asks the driver, so that its time is all of CUDA's start.
Sweep describe(const Request& request, Format format) {
  Sweep sweep{request.pipeline.text(), format.name()};
  EngineOptions options = request.engine;
  try {
    if (options.backend == Backend::cpu) throw BackendError("--backend cpu was given");
    options.backend = Backend::cuda;
    const core::Stopwatch stopwatch;
    const Engine engine(options);
    sweep.startup_ms = stopwatch.milliseconds();
  } catch (const BackendError& error) {
    if (request.engine.backend == Backend::cuda) throw;
    sweep.gpu_problem = error.what();
  }
  const Devices found = pixlane::devices();
  sweep.machine = {found.cpu_name, options.threads > 0 ? options.threads : found.threads,
                   options.simd.empty() ? found.simd_targets[0] : options.simd};
  if (sweep.gpu_problem.empty()) {
    sweep.machine.gpu = found.gpus.at(options.device).name;
    sweep.machine.gpu_memory = found.gpus[options.device].memory_bytes;
  }
  return sweep;
}

Sweep measure(const Arguments& arguments, const Table& table) {
  const Request request(arguments);
  if (request.engine.backend == Backend::reference || request.engine.backend == Backend::hybrid)
    throw UsageError("crossover compares cpu with cuda; give --backend cpu to leave cuda out, or cuda to insist on it");
  const std::vector<ImageSpec> sizes = sizes_of(arguments, request);
  Sweep sweep = describe(request, sizes[0].format);
  table.begin(sweep);
  const Progress progress;
  for (const ImageSpec& size : sizes) {
    const Image input = apps::noise(size, 1);
    const FurtherInputs further(request, size);
    SweepRow row{size.width, size.height};
    Image expected;
    for (const Way& way : std::span(ways).first(sweep.way_count())) {
      progress.show(static_cast<double>(sweep.rows.size() * sweep.way_count() + row.times.size()) /
                        static_cast<double>(sizes.size() * sweep.way_count()),
                    fmt::format("{}, {}", row.size(), way.name));
      EngineOptions options = request.engine;
      options.backend = way.backend;
      const Engine engine(options);
      const Workload workload(request.pipeline, input, further.all(), {way.memory, options.device});
      Image result = workload.result(engine);
      if (expected.empty()) {
        expected = std::move(result);
      } else if (const auto difference = apps::difference(expected, result)) {
        throw Error(fmt::format("at {} the result of {} is not the CPU's: {}", row.size(), way.name, *difference));
      }
      const Measurement measurement = workload.measure(engine, time_a_point_ms);
      row.times.push_back({measurement.median, measurement.low, measurement.high});
    }
    progress.clear();
    table.add(sweep, sweep.rows.emplace_back(std::move(row)));
  }
  return sweep;
}

Sweep load(const std::string& path, const Table& table) {
  Sweep sweep;
  try {
    sweep = parse_sweep(core::read_text(path, core::largest_saved_bytes));
  } catch (const Error& error) {
    throw FileError(fmt::format("cannot read the figures in {}: {}", in_quotes(path), error.what()));
  }
  table.begin(sweep);
  for (const SweepRow& row : sweep.rows) table.add(sweep, row);
  return sweep;
}

// Before any measuring, so that no figures are lost.
void check_outputs(const Arguments& arguments) {
  namespace fs = std::filesystem;
  std::vector<fs::path> taken;
  for (const std::string* path : {&arguments.from, &arguments.report, &arguments.plot, &arguments.csv}) {
    if (path->empty()) continue;
    const fs::path file = fs::weakly_canonical(fs::absolute(*path));
    if (std::ranges::count(taken, file) != 0) throw UsageError(fmt::format("{} is named twice", in_quotes(*path)));
    if (path != &arguments.from && (!fs::is_directory(file.parent_path()) || fs::is_directory(file)))
      throw FileError(fmt::format("cannot write {}: {}", in_quotes(*path),
                                  fs::is_directory(file) ? "it is a folder" : "its folder does not exist"));
    taken.push_back(file);
  }
}

}  // namespace

int crossover(const Arguments& arguments) {
  if (arguments.pipeline.empty() == arguments.from.empty())
    throw UsageError("crossover takes a pipeline, or saved figures with --from FILE.json");
  check_outputs(arguments);
  const Table table(!arguments.json);
  const Sweep sweep = arguments.from.empty() ? measure(arguments, table) : load(arguments.from, table);
  table.end(sweep);
  if (arguments.json) fmt::print("{}", json_of(sweep));
  std::fflush(stdout);  // A file's name may be /dev/stdout.
  if (!arguments.csv.empty()) core::write_text(arguments.csv, csv_of(sweep));
  if (!arguments.plot.empty()) core::write_text(arguments.plot, plot_of(sweep));
  if (!arguments.report.empty()) core::write_text(arguments.report, report_of(sweep));
  return 0;
}

}  // namespace pixlane::cli
