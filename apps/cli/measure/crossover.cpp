// `pixlane crossover`: times a pipeline at many sizes, on the CPU and on the GPU, and shows the figures.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "apps/cli/measure/sweeper.hpp"
#include "apps/cli/messages.hpp"
#include "support/files/saved_json.hpp"
#include "support/files/text_file.hpp"
#include "support/printable.hpp"
#include "support/quantities.hpp"

namespace pixlane::cli {
namespace {

using core::time_text;

class Table {
 public:
  explicit Table(bool shown) : shown_(shown) {}

  // The heading, or the last row.
  void show(const Sweep& sweep) const { sweep.rows.empty() ? begin(sweep) : add(sweep, sweep.rows.back()); }

  void begin(const Sweep& sweep) const {
    if (!shown_) return;
    fmt::print("{}\n",
               printable_lines(fmt::format("{} on {}\n{}\n", sweep.pipeline, sweep.subject(), sweep.machine.name())));
    for (const std::string& caveat : sweep.caveats()) fmt::print("{}\n\n", caveat);
    std::string times;
    for (const Part& part : sweep.parts()) times += fmt::format(" {:>8}", part.name);
    fmt::print(columns, "size", "backend", times, sweep.is_predicted ? "" : "8 runs in 10", "of cpu", "repaid by");
  }

  void add(const Sweep& sweep, const SweepRow& row) const {
    for (std::size_t way = 0; shown_ && way < row.times.size(); ++way) {
      const Spread& spread = row.times[way];
      const double total = spread.median.total_ms;
      std::string times;
      for (const Part& part : sweep.parts()) times += fmt::format(" {:>8}", time_text(spread.median.*part.time));
      const std::string range = fmt::format("{:+.0f}% {:+.0f}%", 100 * (spread.low.total_ms / total - 1),
                                            100 * (spread.high.total_ms / total - 1));
      fmt::print(columns, way == 0 ? row.size() : "", sweep.ways()[way].name, times,
                 sweep.is_predicted ? "predicted" : range,
                 way == 0 ? "" : fmt::format("{:.2f}x", total / row.total_ms(0)), sweep.repayment_text(row, way));
    }
    std::fflush(stdout);
  }

  void end(const Sweep& sweep) const {
    if (!sweep.gpu_problem.empty()) {
      fmt::print(shown_ ? stdout : stderr, "{}{}\n", shown_ ? "\n" : "", printable_lines(sweep.why_only_cpu()));
    } else if (shown_) {
      fmt::print(
          "\nStarting CUDA takes {}; the last column counts the images that repay it, as `pixlane explain` does.\n",
          time_text(sweep.startup_ms));
      for (const Verdict& verdict : verdicts_of(sweep)) fmt::print("{}\n", verdict.text);
    }
  }

 private:
  static constexpr std::string_view columns = "{:<11} {:<14}{} {:>12} {:>7} {:>9}\n";

  bool shown_;
};

Sweep load(const std::string& path, const Table& table) {
  Sweep sweep;
  try {
    sweep = parse_sweep(core::read_text(path, core::largest_saved_bytes));
  } catch (const Error& error) {
    throw FileError(fmt::format("cannot read the figures in {}: {}", core::in_quotes(path), error.what()));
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
    if (std::ranges::count(taken, file) != 0)
      throw UsageError(fmt::format("{} is named twice", core::in_quotes(*path)));
    if (path != &arguments.from && (!fs::is_directory(file.parent_path()) || fs::is_directory(file)))
      throw FileError(fmt::format("cannot write {}: {}", core::in_quotes(*path),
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
  const Sweep sweep = arguments.from.empty() ? make_sweep(arguments, [&](const Sweep& so_far) { table.show(so_far); })
                                             : load(arguments.from, table);
  table.end(sweep);
  if (arguments.json) fmt::print("{}", json_of(sweep));
  std::fflush(stdout);  // A file's name may be /dev/stdout.
  if (!arguments.csv.empty()) core::write_text(arguments.csv, csv_of(sweep));
  if (!arguments.plot.empty()) core::write_text(arguments.plot, plot_of(sweep));
  if (!arguments.report.empty()) core::write_text(arguments.report, report_of(sweep));
  return 0;
}

}  // namespace pixlane::cli
