// Reading and printing tables. They live with the engine since they may have to be copied from a GPU.
#include "pixlane/table.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "api/image/object_table.hpp"
#include "pixlane/error.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

const std::vector<std::string>& row_names(Format format) {
  static const auto& measured = core::lasting_words({"value"});
  static const auto& statistics = core::lasting_words({"minimum", "maximum", "mean", "deviation"});
  return format.type == SampleType::f32 ? measured : statistics;
}

std::string channel_name(ColorModel color, int channel) {
  using Names = std::array<const char*, max_channels>;
  switch (color) {
    case ColorModel::rgb:
    case ColorModel::rgba: return Names{"red", "green", "blue", "alpha"}[channel];
    case ColorModel::bgr:
    case ColorModel::bgra: return Names{"blue", "green", "red", "alpha"}[channel];
    case ColorModel::ycbcr: return Names{"y", "cb", "cr", "alpha"}[channel];
    case ColorModel::hsv: return Names{"hue", "saturation", "value", "alpha"}[channel];
    case ColorModel::gray:
    case ColorModel::gray_alpha: return channel == 0 ? "gray" : "alpha";
    default: return fmt::format("band{}", channel);
  }
}

// As a formula names it, where it can.
std::string channel_suffix(ColorModel color, int channel) {
  const std::string name = channel_name(color, channel);
  if (name.starts_with("band")) return fmt::format("_c{}", channel);
  return "_" + (color == ColorModel::ycbcr || name == "gray" ? name : name.substr(0, 1));
}

std::vector<std::string> object_columns(ColorModel color, int channels) {
  std::vector<std::string> names{"label",    "area",     "x",     "y",     "width", "height",
                                 "center_x", "center_y", "major", "minor", "angle"};
  for (const char* measure : {"mean", "min", "max", "sum"}) {
    for (int channel = 0; channel < channels; ++channel)
      names.push_back(measure + (channels > 1 ? channel_suffix(color, channel) : ""));
  }
  return names;
}

[[noreturn]] void refuse_image(const ImageSpec& spec) {
  throw ImageError(
      fmt::format("an image of {} is no table; end the pipeline with histogram or statistics", spec.name()));
}

Image on_host(const ImageView& result) {
  if (!Table::fits(result.spec())) refuse_image(result.spec());
  ImageSpec spec = result.spec();
  spec.format.layout = Layout::interleaved;
  Image image(spec);
  copy(result, image);
  return image;
}

}  // namespace

bool Table::fits(const ImageSpec& spec) {
  for (int channels = 0; channels <= max_channels; ++channels) {
    if (spec == core::object_table_spec(spec.width - 1, channels)) return true;
  }
  if (spec.height != 1) return false;
  return spec.format.type == SampleType::u64 || ((spec.format.is_table() || spec.format.type == SampleType::f32) &&
                                                 spec.width == std::ssize(row_names(spec.format)));
}

Table::Table(const ImageView& result) : Table(on_host(result)) {}

Table::Table(Image&& result)
    : image_(std::make_shared<const Image>(
          result.location().memory != Memory::device && fits(result.spec()) ? std::move(result) : on_host(result))),
      rows_(image_->width()),
      has_objects_(image_->spec().is_object_table()) {
  const Format format = image_->format();
  if (!has_objects_) {
    for (int channel = 0; channel < format.channels(); ++channel) names_.push_back(channel_name(format.color, channel));
    return;
  }
  const auto head = [&](core::TableHead::Cell which) {
    return *reinterpret_cast<const double*>(image_->view().address(0, which));
  };
  const double objects = head(core::TableHead::objects_cell);
  const double color = head(core::TableHead::color_cell);
  if (!(objects >= 0 && objects < rows_ && color >= 0 && color <= UINT8_MAX)) refuse_image(image_->spec());
  if (const double sure_room = head(core::TableHead::room_cell); sure_room != 0) {
    throw ImageError(
        fmt::format("the table has room for {} objects, and there are more; give it an output {} wide, or leave it "
                    "out of run_into's outputs, which then returns it whole",
                    rows_ - 1, sure_room + 1));
  }
  rows_ = static_cast<int>(objects);
  names_ = object_columns(static_cast<ColorModel>(color),
                          (image_->height() - core::shape_columns) / core::intensity_columns);
}

Table::Table(std::vector<std::string> names, std::span<const double> cells)
    : names_(std::move(names)), has_objects_(true) {
  if (names_.empty() || cells.size() % names_.size() != 0 || cells.size() / names_.size() >= max_side)
    throw Error(fmt::format("{} cell(s) make no table of {} column(s)", cells.size(), names_.size()));
  for (const std::string& name : names_) {
    if (name.empty() ||
        !std::ranges::all_of(name, [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); }))
      throw Error(fmt::format("a column's name is letters, digits and _, not {}", core::in_quotes(name)));
  }
  rows_ = static_cast<int>(cells.size() / names_.size());
  image_ = std::make_shared<const Image>(ImageSpec{rows_ + 1, columns(), {ColorModel::gray, SampleType::f64}});
  for (int y = 0; y < columns(); ++y)
    std::ranges::copy(cells.subspan(y * std::size_t{1} * rows_, rows_),
                      reinterpret_cast<double*>(image_->view().address(1, y)));
}

std::string_view Table::row_kind() const { return has_objects_ ? "" : is_histogram() ? "bin" : "statistic"; }

template <class T>
T Table::cell(int row, int column) const {
  if (row < 0 || row >= rows() || column < 0 || column >= columns()) {
    throw Error(
        fmt::format("a table of {} row(s) and {} column(s) has no row {}, column {}", rows(), columns(), row, column));
  }
  T value;
  std::memcpy(&value, has_objects_ ? image_->view().address(row + 1, column) : image_->view().address(row, 0, column),
              sizeof value);
  return value;
}

std::string Table::row_name(int row) const {
  std::string first = text(row, 0);
  return has_objects_ ? std::move(first) : is_histogram() ? std::to_string(row) : row_names(image_->format())[row];
}

std::string Table::column_name(int column) const {
  if (column < 0 || column >= columns()) static_cast<void>(at(0, column));
  return names_[column];
}

double Table::at(int row, int column) const {
  if (is_histogram()) return static_cast<double>(count(row, column));
  return image_->format().type == SampleType::f32 ? cell<float>(row, column) : cell<double>(row, column);
}

double Table::at(std::string_view row, int column) const {
  if (is_histogram()) throw Error(fmt::format("a histogram has numbered bins, and no row '{}'", row));
  if (has_objects_) throw Error(fmt::format("a table of objects has no row '{}'; `column` takes a name", row));
  return at(core::index_of(row, row_names(image_->format()), "statistic"), column);
}

std::uint64_t Table::count(int bin, int column) const {
  if (!is_histogram()) throw Error("statistics are not counts; read them with `at`");
  return cell<std::uint64_t>(bin, column);
}

std::span<const double> Table::column(std::string_view name) const {
  if (!has_objects_) throw Error("only a table of objects has its columns in a row; read this one with `at`");
  const auto* first =
      reinterpret_cast<const double*>(image_->view().address(1, core::index_of(name, names_, "column")));
  return {first, static_cast<std::size_t>(rows_)};
}

std::string Table::text(int row, int column) const {
  if (is_histogram()) return std::to_string(count(row, column));
  const double value = at(row, column);
  if (std::isnan(value)) return "nan";
  return image_->format().type == SampleType::f32 ? fmt::format("{}", static_cast<float>(value))
                                                  : fmt::format(FMT_COMPILE("{}"), value);
}

std::string Table::csv() const {
  std::string lines = fmt::format("{}{}{}", row_kind(), has_objects_ ? "" : ",", fmt::join(names_, ","));
  for (int row = 0; row < rows(); ++row) {
    (lines += '\n') += row_name(row);
    for (int column = has_objects_ ? 1 : 0; column < columns(); ++column) (lines += ',') += text(row, column);
  }
  lines += '\n';
  return lines;
}

std::string Table::json() const {
  const bool has_lists = is_histogram() || has_objects_;
  std::string members = "{";
  for (int column = 0; column < columns(); ++column) {
    members += fmt::format("{}\n  \"{}\": {}", column > 0 ? "," : "", column_name(column), has_lists ? '[' : '{');
    for (int row = 0; row < rows(); ++row) {
      if (row > 0) members += ", ";
      if (!has_lists) members += fmt::format("\"{}\": ", row_name(row));
      members += std::isfinite(at(row, column)) ? text(row, column) : "null";
    }
    members += has_lists ? ']' : '}';
  }
  members += "\n}\n";
  return members;
}

}  // namespace pixlane
