// What the file formats share.
#include "io/codecs/codec.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "pixlane/advice.hpp"

namespace pixlane::codecs {

void Decoder::notice_if_followed_by(std::string_view signature) {
  if (source_.peek(signature.size()) == signature) notify_("another image follows the first, and is not read");
}

namespace {

bool is_picture(Format format) {
  constexpr std::array pictures{ColorModel::gray, ColorModel::gray_alpha, ColorModel::rgb,
                                ColorModel::rgba, ColorModel::bgr,        ColorModel::bgra};
  return std::ranges::count(pictures, format.color) > 0;
}

}  // namespace

const char* extension_for(Format format) {
  if (format.is_camera()) return ".y4m or .raw";
  const bool plain_samples = format.type != SampleType::f16 && !format.is_table();
  return (is_picture(format) || format.is_bands()) && plain_samples ? ".tif" : ".npy";
}

std::string picture_obstacle(const ImageSpec& spec, const Capacity& capacity) {
  const Format format = spec.format;
  std::string what;
  std::string stages;
  const auto note = [&](const std::string& problem, const std::string& stage) {
    what += what.empty() ? problem : fmt::format(" or {}", problem);
    stages = advice::chain_of({stages, stage});
  };
  if (format.is_bands() ? !capacity.bands : !is_picture(format))
    note(format.is_bands() ? "bands" : fmt::format("{} pixels", to_string(format.color)),
         advice::stages_to_rgb(format));
  if (format.has_alpha() && !capacity.alpha) note("alpha", "flatten");
  if (!what.empty()) stages = advice::chain_of({advice::stages_to_computable(format), stages});
  advice::Conversion conversion;
  if (std::ranges::count(capacity.types, format.type) == 0) {
    conversion = advice::conversion_between(format.type, capacity.types[0]);
    note(fmt::format("{} samples", to_string(format.type)), conversion.stages);
  }
  if (!what.empty()) {
    // Some programs write alpha to a TIFF without marking it.
    const bool may_be_alpha = format.is_bands() && format.rgb_first && capacity.alpha && !capacity.bands;
    return fmt::format("{}; end the pipeline with {}, or write {}{}{}", what, stages, extension_for(format),
                       may_be_alpha ? "; if the fourth band is alpha, color(rgba) keeps it" : "", conversion.caveat);
  }
  if (std::max(spec.width, spec.height) > capacity.longest_side) {
    return fmt::format("a side longer than {0}; end the pipeline with resize({0}, {0}, fit=inside), or write .png",
                       capacity.longest_side);
  }
  return {};
}

std::string advice_for_bitmap(Format format) {
  return "end the pipeline with " +
         advice::chain_of({advice::stages_to_computable(format),
                           format.channels() > 1 ? advice::stages_to_gray(format) : "", "threshold(50%)",
                           format.type != SampleType::u8 ? "convert(u8)" : ""});
}

int compression_level(const WriteOptions& options) {
  if (options.compression == "none") return 0;
  return options.compression.size() == 1 ? options.compression[0] - '0' : 6;
}

Format format_with(int channels, SampleType type) {
  constexpr std::array colors{ColorModel::gray, ColorModel::gray_alpha, ColorModel::rgb, ColorModel::rgba};
  return {colors.at(channels - 1), type};
}

std::span<std::byte> row_of(const ImageView& image, int y) {
  return {image.address(0, y), ImageSpec{image.width(), 1, image.format()}.bytes()};
}

void put(std::FILE* file, std::span<const std::byte> bytes) {
  constexpr std::size_t between_stops = std::size_t{16} << 20;
  for (std::size_t count = 0; !bytes.empty(); bytes = bytes.subspan(count)) {
    throw_if_stopped();
    count = std::min(bytes.size(), between_stops);
    if (std::fwrite(bytes.data(), 1, count, file) < count) fail_system();
  }
}

bool is_unpadded(const ImageView& image) { return image.planes()[0].row_stride == std::ssize(row_of(image, 0)); }

void put_rows(std::FILE* file, const ImageView& image) {
  if (is_unpadded(image)) return put(file, bytes_of(image));
  for (int y = 0; y < image.height(); ++y) put(file, row_of(image, y));
}

double dpi_from_metric(std::uint32_t pixels_per_metre) {
  const double dpi = pixels_per_metre / inches_in_a_metre;
  return std::abs(std::round(dpi) * inches_in_a_metre - pixels_per_metre) < 1 ? std::round(dpi) : dpi;
}

}  // namespace pixlane::codecs
