// The figures of `pixlane crossover`, and what they show.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::cli {

/// A backend, and where its images are.
struct Way {
  Backend backend;
  Memory memory;
  std::string_view name;
};
constexpr std::array<Way, 4> ways{{{Backend::cpu, Memory::pageable, "cpu"},
                                   {Backend::cuda, Memory::pageable, "cuda, pageable"},
                                   {Backend::cuda, Memory::pinned, "cuda, pinned"},
                                   {Backend::cuda, Memory::device, "cuda, device"}}};

struct Part {
  double Timings::* time;
  std::string_view name;
};
constexpr std::array<Part, 4> parts{{{&Timings::upload_ms, "upload"},
                                     {&Timings::compute_ms, "compute"},
                                     {&Timings::download_ms, "download"},
                                     {&Timings::total_ms, "total"}}};

/// Eight runs in ten lie between `low` and `high`.
struct Spread {
  Timings median;
  Timings low;
  Timings high;
};

struct SweepRow {
  int width = 0;
  int height = 0;
  std::vector<Spread> times{};  ///< For each of `ways`, or only for the CPU.

  [[nodiscard]] double pixels() const { return static_cast<double>(width) * height; }
  [[nodiscard]] double total_ms(std::size_t way) const { return times[way].median.total_ms; }
  [[nodiscard]] std::string size() const;
};

struct Sweep {
  std::string pipeline;
  std::string format;
  Machine machine{};
  std::string gpu_problem{};  ///< Why only the CPU was measured; else empty.
  double startup_ms = 0;
  std::vector<SweepRow> rows{};  ///< From the smallest; never empty.

  [[nodiscard]] std::size_t way_count() const { return gpu_problem.empty() ? ways.size() : 1; }
  /// How many images of a row's size repay starting CUDA; nothing if that way is no faster than the CPU.
  [[nodiscard]] std::optional<double> images_to_repay(const SweepRow& row, std::size_t way) const;
};

struct Verdict {
  std::size_t way = 0;
  /// The first row from which it wins at every size, and where between that row and the one before the times cross.
  std::optional<std::size_t> first_win{};
  double crossing_pixels = 0;
  std::string text{};
};

/// One for each way through CUDA.
std::vector<Verdict> verdicts_of(const Sweep& sweep);

/// JSON, with a format version.
std::string json_of(const Sweep& sweep);
/// Reads what `json_of` wrote, in this release or an earlier one. Throws `Error` with the reason.
Sweep parse_sweep(std::string_view text);
std::string csv_of(const Sweep& sweep);

/// An SVG drawing: time against size, both logarithmic.
std::string plot_of(const Sweep& sweep);
/// An HTML page that needs no other file.
std::string report_of(const Sweep& sweep);

}  // namespace pixlane::cli
