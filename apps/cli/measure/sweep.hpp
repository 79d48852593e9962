// The figures of `pixlane crossover`, and what they show.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::cli {

/// A backend, and where its inputs are.
struct Way {
  Backend backend;
  Memory memory;
  std::string_view name;
};

struct Part {
  double Timings::* time;
  std::string_view name;
};

/// Eight runs in ten lie between `low` and `high`.
struct Spread {
  Timings median;
  Timings low;
  Timings high;
  double investment_ms = 0;  ///< As in `Forecast`.
};

struct SweepRow {
  int width = 0;
  int height = 0;
  std::vector<Spread> times{};  ///< For each of the sweep's ways.

  [[nodiscard]] double pixels() const { return static_cast<double>(width) * height; }
  [[nodiscard]] double total_ms(std::size_t way) const { return times[way].median.total_ms; }
  [[nodiscard]] std::string size() const;
};

struct Sweep {
  enum class Outcome : std::uint8_t { loses, ties, wins };

  std::string pipeline;
  std::string format{};
  Machine machine{};
  std::string gpu_problem{};  ///< Why there are times only for the CPU; else empty.
  double startup_ms = 0;
  std::vector<SweepRow> rows{};     ///< From the smallest; never empty once it is made.
  std::size_t batch = 1;            ///< The images of each call that is timed.
  std::optional<Memory> results{};  ///< Set if they are not where the inputs are.
  bool is_jpeg = false;
  bool is_predicted = false;
  bool was_busy = false;

  /// The CPU comes first.
  [[nodiscard]] std::span<const Way> ways() const;
  /// The total comes last.
  [[nodiscard]] std::span<const Part> parts() const;
  /// A way's name for its inputs: a kind of memory, or `jpeg`.
  [[nodiscard]] std::string_view data_of(std::size_t way) const;
  /// Such as `rgb8 from JPEG, in batches of 8`.
  [[nodiscard]] std::string subject() const;
  /// Sentences on how far the figures can be trusted.
  [[nodiscard]] std::vector<std::string> caveats() const;
  [[nodiscard]] std::string why_only_cpu() const;

  /// Against the CPU. A difference within the spread of the runs, or within the model's error, is a tie.
  [[nodiscard]] Outcome outcome(const SweepRow& row, std::size_t way) const;
  /// How many images of a row's size repay starting CUDA; nothing unless that way wins.
  [[nodiscard]] std::optional<double> images_to_repay(const SweepRow& row, std::size_t way) const;
  /// That number, `a tie` or `never`; empty for the CPU.
  [[nodiscard]] std::string repayment_text(const SweepRow& row, std::size_t way) const;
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
