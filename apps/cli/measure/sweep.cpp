// What the figures of `pixlane crossover` show.
#include "apps/cli/measure/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "support/quantities.hpp"

namespace pixlane::cli {
namespace {

using core::time_text;

using Outcome = Sweep::Outcome;

constexpr std::array<Way, 4> pixel_ways{{{Backend::cpu, Memory::pageable, "cpu"},
                                         {Backend::cuda, Memory::pageable, "cuda, pageable"},
                                         {Backend::cuda, Memory::pinned, "cuda, pinned"},
                                         {Backend::cuda, Memory::device, "cuda, device"}}};
constexpr std::array<Way, 2> jpeg_ways{{pixel_ways[0], {Backend::cuda, Memory::pageable, "cuda"}}};

constexpr std::array<Part, 5> all_parts{{{&Timings::decode_ms, "decode"},
                                         {&Timings::upload_ms, "upload"},
                                         {&Timings::compute_ms, "compute"},
                                         {&Timings::download_ms, "download"},
                                         {&Timings::total_ms, "total"}}};

// A prediction has no spread. Half of the model's times are further out than this factor.
constexpr double usual_model_error = 1.1;

// Where the straight lines between two rows cross, on logarithmic axes.
double crossing(const SweepRow& lost, const SweepRow& won, std::size_t way) {
  const double behind = std::max(std::log(lost.total_ms(way) / lost.total_ms(0)), 0.0);
  const double ahead = std::log(won.total_ms(0) / won.total_ms(way));
  return lost.pixels() * std::pow(won.pixels() / lost.pixels(), behind / (behind + ahead));
}

std::string why_it_loses(const Sweep& sweep, const SweepRow& row, std::size_t way) {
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
  if (sweep.is_jpeg) return alone("decoding, launching and waiting bring it to", gpu.total_ms);
  return alone(
      sweep.ways()[way].memory == Memory::device ? "launching and waiting bring it to" : "the transfers bring it to",
      gpu.total_ms);
}

std::string sizes_where(const Sweep& sweep, std::size_t way, Outcome outcome, std::size_t end) {
  std::string sizes;
  for (const SweepRow& row : std::span(sweep.rows).first(end)) {
    if (sweep.outcome(row, way) == outcome) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", row.size());
  }
  return sizes;
}

Verdict verdict_of(const Sweep& sweep, std::size_t way) {
  const std::vector<SweepRow>& rows = sweep.rows;
  Verdict verdict{.way = way};
  std::size_t first = rows.size();
  while (first > 0 && sweep.outcome(rows[first - 1], way) == Outcome::wins) --first;
  const SweepRow& last = rows.back();
  const std::string ties = sizes_where(sweep, way, Outcome::ties, first);
  const Memory memory = sweep.ways()[way].memory;
  if (first == rows.size()) {
    const std::string wins = sizes_where(sweep, way, Outcome::wins, first);
    verdict.text = wins.empty() ? "never wins" : "wins only at " + wins;
    if (!ties.empty()) verdict.text += ", and ties with the CPU at " + ties;
    if (sweep.outcome(last, way) == Outcome::loses) verdict.text += ": " + why_it_loses(sweep, last, way);
  } else {
    verdict.first_win = first;
    verdict.crossing_pixels = first == 0 ? rows[0].pixels() : crossing(rows[first - 1], rows[first], way);
    const std::string from = first == 0 ? fmt::format("at every size {}", sweep.is_predicted ? "asked for" : "measured")
                                        : fmt::format("from {0} (the times cross near {1:.0f}x{1:.0f})",
                                                      rows[first].size(), std::sqrt(verdict.crossing_pixels));
    // Where the memory is pinned or on the GPU, CUDA has started already.
    const bool starts_cuda = last.times[way].investment_ms >= sweep.startup_ms;
    verdict.text =
        fmt::format("{}wins {}; at {} it is {:.2f} times as fast, and {} pays from {}",
                    ties.empty() ? "" : fmt::format("ties with the CPU at {}, and ", ties), from, last.size(),
                    last.total_ms(0) / last.total_ms(way), starts_cuda ? "starting CUDA" : "setting it up",
                    core::counted(*sweep.images_to_repay(last, way), "image"));
  }
  verdict.text = fmt::format("{}From {}, CUDA {}.", sweep.is_predicted ? "Predicted: " : "",
                             sweep.is_jpeg ? "JPEG" : fmt::format("{} memory", to_string(memory)), verdict.text);
  return verdict;
}

}  // namespace

std::string SweepRow::size() const { return fmt::format("{}x{}", width, height); }

std::span<const Way> Sweep::ways() const {
  const std::span<const Way> all = is_jpeg ? std::span<const Way>(jpeg_ways) : pixel_ways;
  return gpu_problem.empty() ? all : all.first(1);
}

std::span<const Part> Sweep::parts() const { return std::span(all_parts).subspan(is_jpeg ? 0 : 1); }

std::string_view Sweep::data_of(std::size_t way) const { return is_jpeg ? "jpeg" : to_string(ways()[way].memory); }

std::string Sweep::subject() const {
  return fmt::format("{}{}{}{}", format, is_jpeg ? " from JPEG" : "",
                     results ? fmt::format(" to {} memory", to_string(*results)) : "",
                     batch > 1 ? fmt::format(", in batches of {}", batch) : "");
}

std::vector<std::string> Sweep::caveats() const {
  std::vector<std::string> all;
  if (is_predicted) all.emplace_back("These times are predicted from that machine's profile; nothing was measured.");
  if (was_busy) all.emplace_back("The machine was busy with other work, so these times are too long.");
  return all;
}

std::string Sweep::why_only_cpu() const {
  return fmt::format("Only the CPU was {}: {}.", is_predicted ? "predicted" : "measured", gpu_problem);
}

Outcome Sweep::outcome(const SweepRow& row, std::size_t way) const {
  const auto beats = [&](const Spread& one, const Spread& other) {
    return std::max(one.high.total_ms, one.median.total_ms) * (is_predicted ? usual_model_error : 1) <
           std::min(other.low.total_ms, other.median.total_ms);
  };
  return beats(row.times[way], row.times[0])   ? Outcome::wins
         : beats(row.times[0], row.times[way]) ? Outcome::loses
                                               : Outcome::ties;
}

std::optional<double> Sweep::images_to_repay(const SweepRow& row, std::size_t way) const {
  if (outcome(row, way) != Outcome::wins) return std::nullopt;
  const double calls = std::ceil(row.times[way].investment_ms / (row.total_ms(0) - row.total_ms(way)));
  return static_cast<double>(batch) * std::max(1.0, calls);
}

std::string Sweep::repayment_text(const SweepRow& row, std::size_t way) const {
  if (const std::optional<double> images = images_to_repay(row, way)) return fmt::format("{:.0f}", *images);
  return way == 0 ? "" : outcome(row, way) == Outcome::ties ? "a tie" : "never";
}

std::vector<Verdict> verdicts_of(const Sweep& sweep) {
  std::vector<Verdict> verdicts;
  for (std::size_t way = 1; way < sweep.ways().size(); ++way) verdicts.push_back(verdict_of(sweep, way));
  return verdicts;
}

}  // namespace pixlane::cli
