// The map: times cases that nobody chose against their floors and their laws, to find where speed collapses.
#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <fstream>
#include <iostream>
#include <optional>
#include <span>

#include "bench/map/draw.hpp"
#include "bench/map/laws.hpp"
#include "bench/map/report.hpp"
#include "bench/map/timer.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::bench::map {
namespace {

struct Options {
  DrawOptions draw;
  std::string backend = "cuda";
  std::string compile = "both";
  std::string list;
  std::string csv;
  std::string simd;
  int threads = 0;
  double seconds = 0;
  std::size_t worst = 15;
  bool flat = false;
  bool dry_run = false;
};

// A case with its plans: its own, and then those of the cases that its law names.
struct Prepared {
  Law law;
  std::vector<Plan> plans;
  std::optional<Plan> without_nvrtc;
  std::string problem;
};

class Survey {
 public:
  explicit Survey(const Options& options)
      : options_(options),
        backend_(parse_backend(options.backend)),
        engine_(engine_with(options.compile == "never" ? Compile::never : Compile::automatic)),
        machine_(backend_ == Backend::cuda ? make_gpu() : make_cpu(options.threads)),
        timer_(*machine_, options.flat),
        peak_(machine_->peak()) {
    if (backend_ == Backend::cuda && options.compile == "both") prebuilt_engine_ = engine_with(Compile::never);
  }

  // Kernels are compiled on all cores, for a few cases at a time, so that nothing else runs while one is timed.
  bool run(std::span<const Case> cases, const core::Stopwatch& watch) {
    const std::size_t at_once = 4 * static_cast<std::size_t>(devices().threads);
    const auto has_time = [&] { return options_.seconds == 0 || watch.milliseconds() < 1e3 * options_.seconds; };
    fmt::print("{}: {} cases, at a peak of {:.3g} T multiply-adds a second\n", options_.backend, cases.size(),
               peak_ / 1e6);
    print_heading();
    for (std::size_t first = 0; first < cases.size() && has_time(); first += at_once) {
      const std::span<const Case> some = cases.subspan(first, std::min(at_once, cases.size() - first));
      std::vector<Prepared> prepared(some.size());
      tbb::parallel_for(std::size_t{0}, some.size(), [&](std::size_t i) {
        if (has_time()) prepared[i] = prepare(some[i]);
      });
      for (std::size_t i = 0; i < some.size() && has_time(); ++i) measure(some[i], std::move(prepared[i]));
    }
    print_summary(rows_, options_.worst);
    if (!options_.csv.empty()) write_csv(rows_, options_.csv);
    fmt::print("\n{} cases in {:.1f} s; {} failed\n", rows_.size(), watch.milliseconds() / 1e3, failures_);
    return failures_ == 0;
  }

 private:
  [[nodiscard]] Engine engine_with(Compile compile) const {
    return Engine({.backend = backend_, .threads = options_.threads, .simd = options_.simd, .compile = compile});
  }

  [[nodiscard]] Prepared prepare(const Case& each) const {
    const auto plan = [](const Engine& engine, const Case& of) {
      return engine.prepare(of.pipeline, of.input, of.with);
    };
    Prepared prepared;
    try {
      prepared.law = law_of(each, backend_);
      prepared.plans.push_back(plan(engine_, each));
      for (const Case& other : prepared.law.others) prepared.plans.push_back(plan(engine_, other));
      if (prebuilt_engine_) prepared.without_nvrtc = plan(*prebuilt_engine_, each);
    } catch (const Error& error) {
      prepared.problem = error.what();
    }
    return prepared;
  }

  void measure(const Case& each, Prepared prepared) {
    try {
      if (!prepared.problem.empty()) throw Error(prepared.problem);
      const Law& law = prepared.law;
      Row row{.each = &each, .time = timer_.time(each, prepared.plans[0]), .copy = timer_.time_copy(each.bytes)};
      if (prepared.without_nvrtc) row.without_nvrtc = timer_.time(each, *prepared.without_nvrtc);
      row.floor = row.copy + each.multiply_adds / peak_;
      row.limit = law.floors * row.floor + law.copies * row.copy + law.microseconds;
      for (std::size_t i = 0; i < law.others.size(); ++i)
        row.limit += law.times_others * timer_.time(law.others[i], prepared.plans[i + 1]);
      print_row(rows_.emplace_back(row));
    } catch (const Error& error) {
      fmt::print("FAILED {}: {}\n", each.name(), error.what());
      ++failures_;
    }
  }

  const Options& options_;
  Backend backend_;
  Engine engine_;
  std::optional<Engine> prebuilt_engine_;
  std::unique_ptr<Machine> machine_;
  Timer timer_;
  double peak_;
  std::vector<Row> rows_;
  int failures_ = 0;
};

std::vector<Case> cases_of(const Options& options) {
  if (options.list.empty()) return draw_cases(options.draw);
  std::ifstream file(options.list == "-" ? "/dev/stdin" : options.list);
  if (!file) throw Error(fmt::format("cannot read {}", options.list));
  return read_cases(file, options.draw.width, options.draw.height);
}

int run(int argc, char** argv) {
  const core::Stopwatch watch;
  Options options;
  std::pair size{options.draw.width, options.draw.height};
  CLI::App app("Times drawn or listed cases against their floors: a copy, plus the multiply-adds at the peak.");
  app.option_defaults()->always_capture_default();
  app.add_option("--backend", options.backend)->check(CLI::IsMember({"cuda", "cpu"}));
  app.add_option("--compile", options.compile, "On the GPU: with NVRTC, without, or each")
      ->check(CLI::IsMember({"always", "never", "both"}));
  app.add_option("--seed", options.draw.seed);
  app.add_option("--cases", options.draw.cases, "About how many to draw");
  app.add_option("--stages", options.draw.stages, "Draw only these: box,median")->delimiter(',');
  app.add_option("--size", size, "WxH; half of the drawn cases are a little smaller, and odd")->delimiter('x');
  app.add_option("--list", options.list,
                 "A file, or -, of cases to time instead: `FORMAT [WxH] PIPELINE` on each line. {a,b} and {3..9} give "
                 "several, random(N) is a dense kernel, and `other` a second image");
  app.add_option("--seconds", options.seconds, "Start no case after this long");
  app.add_option("--worst", options.worst, "The rows in each list of the summary");
  app.add_option("--csv", options.csv, "Write the rows to this file too");
  app.add_option("--threads", options.threads, "On the CPU; 0 means all");
  app.add_option("--simd", options.simd, "On the CPU: a target that `pixlane devices` lists");
  app.add_flag("--flat", options.flat, "Time images of one value, not noise");
  app.add_flag("--dry-run", options.dry_run, "Only print the cases");
  CLI11_PARSE(app, argc, argv);
  std::tie(options.draw.width, options.draw.height) = size;

  const std::vector<Case> cases = cases_of(options);
  if (!options.dry_run) return Survey(options).run(cases, watch) ? 0 : 1;
  for (const Case& each : cases) fmt::print("{}\n", each.name());
  return 0;
}

}  // namespace
}  // namespace pixlane::bench::map

int main(int argc, char** argv) {
  try {
    return pixlane::bench::map::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
