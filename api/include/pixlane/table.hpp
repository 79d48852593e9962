// Tables: what `histogram`, `statistics`, `measure` and `regions` give.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/image.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// A column for each channel, and a row for each bin or statistic; or a row for each object.
///
/// A run returns a table as an image one pixel high, with a pixel for each row, and of `u64` counts or `f64`
/// statistics. So it can stay on the GPU and take its place in a stream like any result, and converts when wanted:
///
///     const px::Table table = engine.run(px::statistics(), image);
///     const double mean = table.at("mean");
///
/// One pixel of `f32`, as `measure` gives it, converts too. Its one row is named `value`.
///
/// A table of objects is an image of `f64` with a row of pixels for each column. The first pixel of each is the
/// library's own, so an output for it has room for one object less than its width. Any width will do.
class Table {
 public:
  /// Whether such an image converts.
  static bool fits(const ImageSpec& spec);

  /// Copies it from any kind of memory. Throws `ImageError` if the image holds no table, or had too little room for its
  /// objects.
  // NOLINTBEGIN(google-explicit-constructor)
  Table(const ImageView& result);
  Table(const Image& result) : Table(result.view()) {}
  /// The same, without a copy of an image in host memory.
  Table(Image&& result);
  // NOLINTEND(google-explicit-constructor)
  /// A table of objects with these columns, whose names are letters, digits and `_`. The cells come column after
  /// column.
  Table(std::vector<std::string> names, std::span<const double> cells);

  /// Whether it holds counts, rather than statistics.
  [[nodiscard]] bool is_histogram() const { return image_->format().type == SampleType::u64; }
  [[nodiscard]] bool has_objects() const { return has_objects_; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return static_cast<int>(names_.size()); }
  /// What its rows are: `bin` or `statistic`, or nothing for objects, whose label is a column.
  [[nodiscard]] std::string_view row_kind() const;
  /// A bin's number, or `minimum`, `maximum`, `mean`, `deviation` or `value`; an object's label.
  [[nodiscard]] std::string row_name(int row) const;
  /// The channel: `gray`, `red`, `alpha` and so on. Of objects, `label`, `area` and so on.
  [[nodiscard]] std::string column_name(int column) const;

  /// These throw `Error` for a cell that does not exist.
  [[nodiscard]] double at(int row, int column = 0) const;
  [[nodiscard]] double at(std::string_view row, int column = 0) const;
  [[nodiscard]] std::uint64_t count(int bin, int column = 0) const;
  /// The shortest text that reads back as the same number.
  [[nodiscard]] std::string text(int row, int column) const;
  /// Of a table of objects, such as `area`. It lasts as long as the table or a copy of it.
  [[nodiscard]] std::span<const double> column(std::string_view name) const;

  /// A line of column names, then a line for each row, which starts with its name.
  [[nodiscard]] std::string csv() const;
  /// An object with a member for each column: a list of its cells, or an object of statistics. What is not finite is
  /// `null`.
  [[nodiscard]] std::string json() const;

 private:
  template <class T>
  [[nodiscard]] PIXLANE_PRIVATE T cell(int row, int column) const;

  std::shared_ptr<const Image> image_;
  std::vector<std::string> names_;
  int rows_ = 0;
  bool has_objects_ = false;
};

}  // namespace PIXLANE_PUBLIC pixlane
