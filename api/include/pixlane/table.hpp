// Tables: what `histogram`, `statistics` and `measure` give.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/image.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A column for each channel, and a row for each bin or statistic.
///
/// A run returns a table as an image one pixel high, with a pixel for each row, and of `u64` counts or `f64`
/// statistics. So it can stay on the GPU and take its place in a stream like any result, and converts when wanted:
///
///     const px::Table table = engine.run(px::statistics(), image);
///     const double mean = table.at("mean");
///
/// One pixel of `f32`, as `measure` gives it, converts too. Its one row is named `value`.
class Table {
 public:
  /// Whether such an image converts.
  static bool fits(const ImageSpec& spec);

  /// Copies it from any kind of memory. Throws `ImageError` if the image holds no table.
  Table(const ImageView& result);                       // NOLINT(google-explicit-constructor)
  Table(const Image& result) : Table(result.view()) {}  // NOLINT(google-explicit-constructor)

  /// Whether it holds counts, rather than statistics.
  [[nodiscard]] bool is_histogram() const { return format_.type == SampleType::u64; }
  [[nodiscard]] int rows() const { return static_cast<int>(cells_.size()) / columns(); }
  [[nodiscard]] int columns() const { return format_.channels(); }
  /// A bin's number, or `minimum`, `maximum`, `mean`, `deviation` or `value`.
  [[nodiscard]] std::string row_name(int row) const;
  /// The channel: `gray`, `red`, `alpha` and so on.
  [[nodiscard]] std::string column_name(int column) const;

  /// These throw `Error` for a cell that does not exist.
  [[nodiscard]] double at(int row, int column = 0) const;
  [[nodiscard]] double at(std::string_view row, int column = 0) const;
  [[nodiscard]] std::uint64_t count(int bin, int column = 0) const;

  /// A line of column names, then a line for each row, which starts with its name.
  [[nodiscard]] std::string csv() const;
  /// An object with a member for each channel: a list of counts, or an object of statistics. What is not finite is
  /// `null`.
  [[nodiscard]] std::string json() const;

 private:
  [[nodiscard]] std::uint64_t cell(int row, int column) const;
  [[nodiscard]] std::string text(int row, int column) const;

  Format format_;
  std::vector<std::uint64_t> cells_;  // Row after row; the bits of doubles, for statistics.
};

}  // namespace PIXLANE_PUBLIC pixlane
