// NumPy's .npy: a Python dictionary that describes the array, and then its samples.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "io/codec.hpp"

namespace pixlane::codecs {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
// In the order of `SampleType`.
constexpr std::array<std::string_view, 4> type_codes{"u1", "u2", "i2", "f4"};

// The header, from the start of a key's value.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of("'\": ", std::min(header.find(key), header.size()) + key.size());
  if (start == std::string_view::npos) throw FileError(fmt::format("bad NPY data: the header has no '{}'", key));
  return header.substr(start);
}

std::vector<int> shape_of(std::string_view header) {
  std::string_view rest = value_of(header, "shape");
  const std::string_view whole = rest = rest.substr(0, rest.find(')'));
  std::vector<int> shape;
  for (std::size_t start = 0; (start = rest.find_first_not_of("(, L")) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(rest.data() + start, rest.data() + rest.size(), shape.emplace_back());
    if (error != std::errc{}) throw FileError("bad NPY data: the shape is not a list of sizes");
    rest.remove_prefix(end - rest.data());
  }
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3 || shape[2] > max_channels || std::ranges::min(shape) < 1 ||
      std::ranges::max(shape) > max_side) {
    throw FileError(
        fmt::format("unsupported format: an array of shape {}); an image is (H, W) or (H, W, C) with 1 to 4 channels",
                    whole.substr(0, 80)));
  }
  return shape;
}

Image decode(std::string_view content) {
  constexpr std::size_t length_offset = 8;
  if (content.size() < length_offset + 4) fail_truncated();
  const std::size_t length_bytes = content[magic.size()] == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, &content[length_offset], length_bytes);
  content.remove_prefix(length_offset + length_bytes);
  if (content.size() < length) fail_truncated();
  const std::string_view header = content.substr(0, length);
  content.remove_prefix(length);

  std::string_view code = value_of(header, "descr");
  code = code.substr(0, std::min<std::size_t>(code.find_first_of("'\""), 16));
  const auto* type = std::ranges::find(type_codes, code.substr(code.find_first_of("<>|=") == 0 ? 1 : 0));
  if (type == type_codes.end()) {
    throw FileError(
        fmt::format("unsupported format: samples of NumPy type '{}'; save uint8, uint16, int16 or float32", code));
  }
  const std::vector<int> shape = shape_of(header);
  const ImageSpec spec{shape[1], shape[0], format_with(shape[2], static_cast<SampleType>(type - type_codes.begin()))};
  if (content.size() < spec.bytes()) fail_truncated();

  Image image(spec);
  const std::ptrdiff_t sample = size_of(spec.format.type);
  if (value_of(header, "fortran_order").starts_with("True")) {
    std::vector<Plane> planes;
    for (std::size_t start = 0; start < spec.bytes(); start += spec.bytes() / shape[2])
      planes.push_back({const_cast<char*>(&content[start]), sample, sample * spec.height});
    copy(ImageView({spec.width, spec.height, {spec.format.color, spec.format.type, Layout::planar}}, planes), image);
  } else {
    std::memcpy(image.bytes().data(), content.data(), spec.bytes());
  }
  if (code[0] == '>') swap_bytes(image.bytes(), static_cast<int>(sample));
  return image;
}

void encode(const ImageView& image, std::FILE* file) {
  const Format format = image.format();
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}, {}{}), }}",
                  format.type == SampleType::u8 ? '|' : '<', type_codes.at(static_cast<int>(format.type)),
                  image.height(), image.width(), format.channels() > 1 ? fmt::format(", {}", format.channels()) : "");
  // The samples start at a multiple of 64 bytes, after the magic, the version, the length and this header.
  constexpr std::size_t length = 128 - 10;
  header.resize(length - 1, ' ');
  header = std::string(magic) + std::string{1, 0, length, 0} + header + '\n';
  std::fwrite(header.data(), 1, header.size(), file);
  for (int y = 0; y < image.height(); ++y)
    std::fwrite(image.address(0, y), format.plane_pixel_bytes(), image.width(), file);
}

}  // namespace

Codec npy() {
  return {"NPY",
          {".npy"},
          [](std::string_view content) { return content.starts_with(magic); },
          decode,
          [](const ImageSpec&) { return std::string(); },
          encode,
          true};
}

}  // namespace pixlane::codecs
