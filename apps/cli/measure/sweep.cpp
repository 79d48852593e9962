// What the figures of `pixlane crossover` show.
#include "apps/cli/measure/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/quantities.hpp"

namespace pixlane::cli {
namespace {

using core::time_text;

bool wins(const SweepRow& row, std::size_t way) { return row.total_ms(way) < row.total_ms(0); }

// Where the straight lines between two rows cross, on logarithmic axes.
double crossing(const SweepRow& lost, const SweepRow& won, std::size_t way) {
  const double behind = std::log(lost.total_ms(way) / lost.total_ms(0));
  const double ahead = std::log(won.total_ms(0) / won.total_ms(way));
  return lost.pixels() * std::pow(won.pixels() / lost.pixels(), behind / (behind + ahead));
}

std::string why_it_loses(const SweepRow& row, std::size_t way) {
  const Timings& gpu = row.times[way].median;
  const double cpu = row.total_ms(0);
  const auto alone = [&](std::string_view what, double milliseconds) {
    return fmt::format("at {} {} {}, and the CPU needs {} in all", row.size(), what, time_text(milliseconds),
                       time_text(cpu));
  };
  if (std::max(gpu.upload_ms, gpu.download_ms) >= cpu) {
    return gpu.upload_ms >= gpu.download_ms ? alone("the upload alone takes", gpu.upload_ms)
                                            : alone("the download alone takes", gpu.download_ms);
  }
  if (gpu.compute_ms >= cpu) return alone("the kernels alone take", gpu.compute_ms);
  return alone(ways[way].memory == Memory::device ? "launching and waiting bring it to" : "the transfers bring it to",
               gpu.total_ms);
}

Verdict verdict_of(const Sweep& sweep, std::size_t way) {
  const std::vector<SweepRow>& rows = sweep.rows;
  Verdict verdict{.way = way};
  std::size_t first = rows.size();
  while (first > 0 && wins(rows[first - 1], way)) --first;
  const SweepRow& last = rows.back();
  if (first == rows.size()) {
    std::string sizes;
    for (const SweepRow& row : rows) {
      if (wins(row, way)) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", row.size());
    }
    verdict.text =
        fmt::format("{}: {}", sizes.empty() ? "never wins" : "wins only at " + sizes, why_it_loses(last, way));
  } else {
    verdict.first_win = first;
    verdict.crossing_pixels = first == 0 ? rows[0].pixels() : crossing(rows[first - 1], rows[first], way);
    const std::string from = first == 0 ? "at every size measured"
                                        : fmt::format("from {0} (the times cross near {1:.0f}x{1:.0f})",
                                                      rows[first].size(), std::sqrt(verdict.crossing_pixels));
    verdict.text =
        fmt::format("wins {}; at {} it is {:.2f} times as fast, and starting CUDA pays from {}", from, last.size(),
                    last.total_ms(0) / last.total_ms(way), core::counted(*sweep.images_to_repay(last, way), "image"));
  }
  verdict.text = fmt::format("From {} memory, CUDA {}.", to_string(ways[way].memory), verdict.text);
  return verdict;
}

}  // namespace

std::string SweepRow::size() const { return fmt::format("{}x{}", width, height); }

std::optional<double> Sweep::images_to_repay(const SweepRow& row, std::size_t way) const {
  if (!wins(row, way)) return std::nullopt;
  return std::max(1.0, std::ceil(startup_ms / (row.total_ms(0) - row.total_ms(way))));
}

std::vector<Verdict> verdicts_of(const Sweep& sweep) {
  std::vector<Verdict> verdicts;
  for (std::size_t way = 1; way < sweep.way_count(); ++way) verdicts.push_back(verdict_of(sweep, way));
  return verdicts;
}

}  // namespace pixlane::cli
