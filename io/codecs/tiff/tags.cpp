// `Metadata` as a TIFF's tags.
#include "io/codecs/tiff/tags.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/codecs/tiff/dialects.hpp"

namespace pixlane::codecs {
namespace {

// A file may count its positions from the centre of the first pixel, and not from its corner.
double origin_of(const Place& place) {
  constexpr std::uint16_t raster_type_key = 1025;
  constexpr std::uint16_t pixel_is_point = 2;
  for (std::size_t i = 4; i + 4 <= place.keys.size(); i += 4) {
    if (place.keys[i] == raster_type_key && place.keys[i + 3] == pixel_is_point) return 0.5;
  }
  return 0;
}

// The same matrix for positions that are greater by `shift`.
std::array<double, 6> for_positions_plus(double shift, std::array<double, 6> matrix) {
  for (const int row : {0, 3}) matrix[row + 2] -= shift * (matrix[row] + matrix[row + 1]);
  return matrix;
}

std::optional<Place> read_place(const TiffFile& tiff) {
  Place place{.keys = tiff.numbers<std::uint16_t>(geo_keys),
              .key_numbers = tiff.numbers<double>(geo_key_numbers),
              .key_text = std::string(tiff.text(geo_key_text))};
  const std::vector<double> scale = tiff.numbers<double>(model_pixel_scale);
  const std::vector<double> ties = tiff.numbers<double>(model_tie_points);
  const std::vector<double> matrix = tiff.numbers<double>(model_transformation);
  const double origin = origin_of(place);
  if (scale.size() >= 2 && ties.size() >= 6 && scale[0] != 0 && scale[1] != 0) {
    place.to_map = for_positions_plus(
        origin, {scale[0], 0, ties[3] - ties[0] * scale[0], 0, -scale[1], ties[4] + ties[1] * scale[1]});
  } else if (matrix.size() == 16) {
    place.to_map = for_positions_plus(origin, {matrix[0], matrix[1], matrix[3], matrix[4], matrix[5], matrix[7]});
  }
  for (std::size_t i = 0; !place.to_map && i + 6 <= ties.size(); i += 6)
    place.points.push_back({ties[i] + origin, ties[i + 1] + origin, ties[i + 3], ties[i + 4], ties[i + 5]});
  return place == Place{} ? std::nullopt : std::optional(std::move(place));
}

// A map with north at the top has the form that every reader knows.
void write_place(TiffFile& tiff, const Place& place) {
  const double origin = origin_of(place);
  std::vector<double> ties;
  if (place.to_map) {
    const auto [a, b, x, c, d, y] = for_positions_plus(-origin, *place.to_map);
    if (b == 0 && c == 0 && a > 0 && d < 0) {
      tiff.set_numbers<double>(model_pixel_scale, {a, -d, 0});
      ties = {0, 0, 0, x, y, 0};
    } else {
      tiff.set_numbers<double>(model_transformation, {a, b, 0, x, c, d, 0, y, 0, 0, 0, 0, 0, 0, 0, 1});
    }
  } else {
    for (const auto& [column, row, x, y, z] : place.points)
      ties.insert(ties.end(), {column - origin, row - origin, 0, x, y, z});
  }
  tiff.set_numbers(model_tie_points, ties);
  tiff.set_numbers(geo_keys, place.keys);
  tiff.set_numbers(geo_key_numbers, place.key_numbers);
  tiff.set_text(geo_key_text, place.key_text);
}

std::optional<double> read_no_data(const TiffFile& tiff) {
  std::string_view text = tiff.text(gdal_no_data);
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  double value = 0;
  return std::from_chars(text.begin(), text.end(), value).ec == std::errc{} ? std::optional(value) : std::nullopt;
}

// ImageJ's resolution counts pixels in its own unit.
void write_resolution(TiffFile& tiff, const Metadata& metadata) {
  const PhysicalScale scale = metadata.scale.value_or(PhysicalScale{});
  const bool is_scaled = scale.pixel_width > 0 && scale.pixel_height > 0;
  if (!is_scaled && metadata.x_dpi <= 0) return;
  tiff.set(TIFFTAG_XRESOLUTION, is_scaled ? 1 / scale.pixel_width : metadata.x_dpi);
  tiff.set(TIFFTAG_YRESOLUTION, is_scaled ? 1 / scale.pixel_height : metadata.y_dpi);
  tiff.set(TIFFTAG_RESOLUTIONUNIT, !is_scaled || scale.unit == "inch" ? RESUNIT_INCH
                                   : scale.unit == "cm"               ? RESUNIT_CENTIMETER
                                                                      : RESUNIT_NONE);
}

}  // namespace

ImagejStack::ImagejStack(const TiffFile& tiff) {
  const Description description(tiff);
  if (!description.is_imagej()) return;
  const StackAxes named{description.imagej_count("channels"), description.imagej_count("slices"),
                        description.imagej_count("frames")};
  names_axes = named != StackAxes{};
  axes = names_axes ? named : StackAxes{.slices = description.imagej_count("images")};
  PhysicalScale own{.unit = std::string(description.imagej_text("unit")),
                    .slice_spacing = description.imagej_number("spacing"),
                    .slice_unit = std::string(description.imagej_text("zunit")),
                    .frame_interval = description.imagej_number("finterval"),
                    .time_unit = std::string(description.imagej_text("tunit"))};
  const double across = tiff.field<float>(TIFFTAG_XRESOLUTION);
  const double down = tiff.field<float>(TIFFTAG_YRESOLUTION);
  if (across > 0 && down > 0 &&
      (!own.unit.empty() || tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT) == RESUNIT_NONE))
    own.pixel_width = 1 / across, own.pixel_height = 1 / down;
  if (own != PhysicalScale{} && own != PhysicalScale{.pixel_width = 1, .pixel_height = 1}) scale = own;
}

Metadata read_tags(const TiffFile& tiff) {
  Metadata metadata{.place = read_place(tiff), .no_data = read_no_data(tiff)};
  std::uint32_t bytes = 0;
  void* profile = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_ICCPROFILE, &bytes, &profile) != 0)
    metadata.icc_profile = bytes_from(profile, bytes);
  const int unit = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT);
  const double to_inches = unit == RESUNIT_INCH ? 1 : unit == RESUNIT_CENTIMETER ? 2.54 : 0;
  metadata.x_dpi = tiff.field<float>(TIFFTAG_XRESOLUTION) * to_inches;
  metadata.y_dpi = tiff.field<float>(TIFFTAG_YRESOLUTION) * to_inches;
  return metadata;
}

void write_tags(TiffFile& tiff, const Metadata& metadata) {
  if (!metadata.icc_profile.empty())
    tiff.set(TIFFTAG_ICCPROFILE, static_cast<std::uint32_t>(metadata.icc_profile.size()), metadata.icc_profile.data());
  write_resolution(tiff, metadata);
  if (metadata.place) write_place(tiff, *metadata.place);
  if (metadata.no_data)
    tiff.set_text(gdal_no_data, std::isnan(*metadata.no_data) ? "nan" : fmt::format("{}", *metadata.no_data));
}

void write_imagej_description(TiffFile& tiff, const Metadata& metadata, int pages, bool is_compressed) {
  if (!metadata.axes && !metadata.scale) return;
  const StackAxes axes = metadata.axes.value_or(StackAxes{});
  const PhysicalScale scale = metadata.scale.value_or(PhysicalScale{});
  std::string text = "ImageJ=1.11a\n";
  const auto add = [&](std::string_view key, const auto& value, bool is_known) {
    if (!is_known) return;
    const std::string written = fmt::format("{}", value);
    text += fmt::format("{}={}\n", key, written.substr(0, written.find_first_of(std::string_view("\r\n\0", 3))));
  };
  add("images", pages, is_compressed);
  add("channels", axes.channels, axes.channels > 1);
  add("slices", axes.slices, axes.slices > 1);
  add("frames", axes.frames, axes.frames > 1);
  add("hyperstack", "true", metadata.axes.has_value());
  add("mode", "grayscale", axes.channels > 1);
  add("unit", scale.unit, !scale.unit.empty());
  add("zunit", scale.slice_unit, !scale.slice_unit.empty());
  add("spacing", scale.slice_spacing, scale.slice_spacing != 0);
  add("finterval", scale.frame_interval, scale.frame_interval != 0);
  add("tunit", scale.time_unit, !scale.time_unit.empty());
  tiff.set(TIFFTAG_IMAGEDESCRIPTION, text.c_str());
}

}  // namespace pixlane::codecs
