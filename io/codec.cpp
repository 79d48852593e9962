// What the file formats share.
#include "io/codec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace pixlane::codecs {

std::string picture_obstacle(const ImageSpec& spec, bool holds_alpha, bool holds_16_bits) {
  const Format format = spec.format;
  if (format.color == ColorModel::hsv || format.color == ColorModel::ycbcr) {
    return fmt::format("{} pixels; end the pipeline with color(rgb), or write .npy", to_string(format.color));
  }
  if (format.type != SampleType::u8 && !(holds_16_bits && format.type == SampleType::u16)) {
    return fmt::format("{} samples; end the pipeline with convert(u8), or write .npy", to_string(format.type));
  }
  return format.has_alpha() && !holds_alpha ? "alpha; end the pipeline with flatten, or write .png" : "";
}

Format format_with(int channels, SampleType type) {
  constexpr std::array colors{ColorModel::gray, ColorModel::gray_alpha, ColorModel::rgb, ColorModel::rgba};
  return {colors.at(channels - 1), type};
}

void fail_truncated() { throw FileError("the file is truncated"); }

void swap_bytes(std::span<std::byte> samples, int sample_bytes) {
  for (std::size_t i = 0; i < samples.size(); i += sample_bytes) std::ranges::reverse(samples.subspan(i, sample_bytes));
}

}  // namespace pixlane::codecs
