// Reading and printing tables. They live with the engine since they may have to be copied from a GPU.
#include "pixlane/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "pixlane/error.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

const std::vector<std::string>& row_names(Format format) {
  static const auto& measured = core::lasting_words({"value"});
  static const auto& statistics = core::lasting_words({"minimum", "maximum", "mean", "deviation"});
  return format.type == SampleType::f32 ? measured : statistics;
}

}  // namespace

bool Table::fits(const ImageSpec& spec) {
  if (spec.height != 1) return false;
  return spec.format.type == SampleType::u64 || ((spec.format.is_table() || spec.format.type == SampleType::f32) &&
                                                 spec.width == std::ssize(row_names(spec.format)));
}

Table::Table(const ImageView& result) : format_(result.format()) {
  format_.layout = Layout::interleaved;
  if (!fits(result.spec())) {
    throw ImageError(
        fmt::format("an image of {} is no table; end the pipeline with histogram or statistics", result.spec().name()));
  }
  cells_.resize(static_cast<std::size_t>(result.width()) * columns());
  if (format_.is_table()) {
    copy(result, ImageView(std::span(cells_), {result.width(), 1, format_}));
    return;
  }
  std::vector<float> values(cells_.size());
  copy(result, ImageView(std::span(values), {1, 1, format_}));
  std::ranges::transform(values, cells_.begin(), [](double value) { return std::bit_cast<std::uint64_t>(value); });
}

std::string Table::row_name(int row) const {
  static_cast<void>(cell(row, 0));
  return is_histogram() ? std::to_string(row) : row_names(format_)[row];
}

std::string Table::column_name(int column) const {
  static_cast<void>(cell(0, column));
  using Names = std::array<const char*, max_channels>;
  switch (format_.color) {
    case ColorModel::rgb:
    case ColorModel::rgba: return Names{"red", "green", "blue", "alpha"}[column];
    case ColorModel::bgr:
    case ColorModel::bgra: return Names{"blue", "green", "red", "alpha"}[column];
    case ColorModel::ycbcr: return Names{"y", "cb", "cr"}[column];
    case ColorModel::hsv: return Names{"hue", "saturation", "value"}[column];
    case ColorModel::bands: return fmt::format("band{}", column);
    default: return Names{"gray", "alpha"}[column];
  }
}

std::uint64_t Table::cell(int row, int column) const {
  if (row < 0 || row >= rows() || column < 0 || column >= columns()) {
    throw Error(
        fmt::format("a table of {} row(s) and {} column(s) has no row {}, column {}", rows(), columns(), row, column));
  }
  return cells_[static_cast<std::size_t>(row) * columns() + column];
}

double Table::at(int row, int column) const {
  return is_histogram() ? static_cast<double>(cell(row, column)) : std::bit_cast<double>(cell(row, column));
}

double Table::at(std::string_view row, int column) const {
  if (is_histogram()) throw Error(fmt::format("a histogram has numbered bins, and no row '{}'", row));
  return at(core::index_of(row, row_names(format_), "statistic"), column);
}

std::uint64_t Table::count(int bin, int column) const {
  if (!is_histogram()) throw Error("statistics are not counts; read them with `at`");
  return cell(bin, column);
}

std::string Table::text(int row, int column) const {
  if (is_histogram()) return std::to_string(count(row, column));
  const double value = at(row, column);
  if (std::isnan(value)) return "nan";
  return format_.type == SampleType::f32 ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

std::string Table::csv() const {
  std::string lines = is_histogram() ? "bin" : "statistic";
  for (int column = 0; column < columns(); ++column) lines += fmt::format(",{}", column_name(column));
  for (int row = 0; row < rows(); ++row) {
    lines += fmt::format("\n{}", row_name(row));
    for (int column = 0; column < columns(); ++column) lines += fmt::format(",{}", text(row, column));
  }
  return lines + "\n";
}

std::string Table::json() const {
  std::string members;
  for (int column = 0; column < columns(); ++column) {
    std::string items;
    for (int row = 0; row < rows(); ++row) {
      if (row > 0) items += ", ";
      if (!is_histogram()) items += fmt::format("\"{}\": ", row_name(row));
      items += std::isfinite(at(row, column)) ? text(row, column) : "null";
    }
    const std::string value = is_histogram() ? fmt::format("[{}]", items) : fmt::format("{{{}}}", items);
    members += fmt::format("{}\n  \"{}\": {}", column > 0 ? "," : "", column_name(column), value);
  }
  return fmt::format("{{{}\n}}\n", members);
}

}  // namespace pixlane
