// What the map prints.
#include "bench/map/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <functional>
#include <vector>

#include "bench/map/laws.hpp"

namespace pixlane::bench::map {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }
std::string cell(double value, int decimals) { return value > 0 ? fmt::format("{:.{}f}", value, decimals) : "-"; }

// A score of 0 leaves a row out. Without a limit, none misses.
void print_worst(std::span<const Row> rows, std::size_t worst, std::string_view title,
                 const std::function<double(const Row&)>& score, const std::function<double(const Row&)>& limit = {}) {
  std::vector<const Row*> scored;
  for (const Row& row : rows) {
    if (score(row) > 0) scored.push_back(&row);
  }
  if (scored.empty()) return;
  std::ranges::stable_sort(scored, std::greater(), [&](const Row* row) { return score(*row); });
  fmt::print("\n{}, worst first", title);
  if (limit) {
    const auto misses = std::ranges::count_if(scored, [&](const Row* row) { return score(*row) > limit(*row); });
    fmt::print(": {} of {} miss", misses, scored.size());
  }
  fmt::print("\n");
  for (const Row* row : std::span(scored).first(std::min(worst, scored.size()))) {
    fmt::print("{:8.2f}x", score(*row));
    print_row(*row);
  }
}

}  // namespace

void print_heading() {
  fmt::print("{:>9} {:>9} {:>7} {:>7} {:>7} {:>6}  case\n", "us", "no NVRTC", "copy", "floor", "/floor", "/law");
}

void print_row(const Row& row) {
  fmt::print("{:>9.1f} {:>9} {:>7.1f} {:>7.1f} {:>7.2f} {:>6}{} {}\n", row.time, cell(row.without_nvrtc, 1), row.copy,
             row.floor, row.time / row.floor, cell(ratio(row.time, row.limit), 2),
             ratio(row.time, row.limit) > 1 ? '!' : ' ', row.each->name());
  std::fflush(stdout);
}

void print_summary(std::span<const Row> rows, std::size_t worst) {
  if (worst == 0) return;
  print_worst(rows, worst, "Time over the floor", [](const Row& row) { return row.time / row.floor; });
  print_worst(
      rows, worst, "Time over the law", [](const Row& row) { return ratio(row.time, row.limit); },
      [](const Row& /*row*/) { return 1; });
  const auto without_nvrtc = [](const Row& row) {
    return steps_of(row.each->pipeline).size() == 1 ? row.without_nvrtc / row.time : 0;
  };
  print_worst(rows, worst, "A lone stage without NVRTC over its compiled time", without_nvrtc,
              [](const Row& /*row*/) { return most_without_nvrtc; });
  const auto step = [&](const Row& row) {
    const Row& smaller = &row == rows.data() ? row : *(&row - 1);
    return row.each->follows(*smaller.each) ? row.time / smaller.time / std::max(row.floor / smaller.floor, 1.0) : 0;
  };
  print_worst(rows, worst, "The step from the next smaller size, beyond the floor's", step,
              [](const Row& row) { return most_step(*row.each); });
}

void write_csv(std::span<const Row> rows, const std::string& path) {
  std::ofstream file(path);
  file << "format,width,height,pipeline,side,us,without_nvrtc_us,copy_us,floor_us,limit_us\n";
  for (const Row& row : rows) {
    const Case& each = *row.each;
    file << fmt::format("{},{},{},\"{}\",{},{:.1f},{:.1f},{:.1f},{:.1f},{:.1f}\n", each.input.format.name(),
                        each.input.width, each.input.height, each.text, each.side, row.time, row.without_nvrtc,
                        row.copy, row.floor, row.limit);
  }
  if (!file.flush()) throw Error(fmt::format("cannot write {}", path));
}

}  // namespace pixlane::bench::map
