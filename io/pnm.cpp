// PBM, PGM and PPM, as text (P1 to P3) or as bytes (P4 to P6).
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "io/codec.hpp"

namespace pixlane::codecs {
namespace {

constexpr std::string_view whitespace = " \t\r\n\v\f";

class Reader {
 public:
  explicit Reader(std::string_view content) : rest_(content) {}

  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }

  unsigned byte() {
    if (rest_.empty()) fail_truncated();
    const auto value = static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
    return value;
  }

  // With `one_digit`, as in a P1 file, numbers need no space between them.
  unsigned number(bool one_digit = false) {
    while (!rest_.empty() && (rest_[0] == '#' || whitespace.find(rest_[0]) != std::string_view::npos)) skip_separator();
    if (rest_.empty()) fail_truncated();
    unsigned value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + (one_digit ? 1 : rest_.size()), value);
    if (error != std::errc{}) throw FileError("bad PNM data: a number is missing or too large");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  // One whitespace byte, or a comment with its line break.
  void skip_separator() {
    if (byte() != '#') return;
    for (unsigned c = byte(); c != '\n' && c != '\r';) c = byte();
  }

 private:
  std::string_view rest_;
};

void read_bits(Reader& reader, bool text, Image& image) {
  for (int y = 0; y < image.height(); ++y) {
    unsigned bits = 0;
    for (int x = 0; x < image.width(); ++x) {
      bits = text ? reader.number(true) << 7 : (x % 8 == 0 ? reader.byte() : bits << 1 & 0xFF);
      if (bits > 0xFF) throw FileError("bad PNM data: a bit is neither 0 nor 1");
      *image.view().address(x, y) = (bits & 0x80) != 0 ? std::byte{0} : std::byte{255};  // A set bit is black.
    }
  }
}

// Samples are scaled from the file's maximum to full scale.
template <class T>
void read_samples(Reader& reader, bool text, unsigned maximum, Image& image) {
  const std::span<std::byte> bytes = image.bytes();
  constexpr unsigned full = std::numeric_limits<T>::max();
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(T)) {
    unsigned value = text ? reader.number() : reader.byte();
    if (!text && sizeof(T) == 2) value = value << 8 | reader.byte();
    if (value > maximum)
      throw FileError(fmt::format("bad PNM data: a sample of {} is above the maximum, {}", value, maximum));
    const auto sample = static_cast<T>(maximum == full ? value : (value * full + maximum / 2) / maximum);
    std::memcpy(&bytes[i], &sample, sizeof sample);
  }
}

Image decode(std::string_view content) {
  const int kind = (content[1] - '1') % 3;  // Bits, gray or colour.
  const bool text = content[1] <= '3';
  Reader reader(content.substr(2));
  const unsigned width = reader.number();
  const unsigned height = reader.number();
  const unsigned maximum = kind == 0 ? 1 : reader.number();
  reader.skip_separator();
  if (std::min(width, height) < 1 || std::max(width, height) > max_side || maximum < 1 || maximum > 65535) {
    throw FileError(fmt::format("bad PNM data: a size of {}x{} with a maximum of {}", width, height, maximum));
  }
  const ImageSpec spec{static_cast<int>(width), static_cast<int>(height),
                       format_with(kind == 2 ? 3 : 1, maximum > 255 ? SampleType::u16 : SampleType::u8)};
  if (reader.remaining() < spec.bytes() / (kind == 0 && !text ? 8 : 1)) fail_truncated();
  Image image(spec);
  if (kind == 0) {
    read_bits(reader, text, image);
  } else if (maximum > 255) {
    read_samples<std::uint16_t>(reader, text, maximum, image);
  } else {
    read_samples<std::uint8_t>(reader, text, maximum, image);
  }
  return image;
}

void encode(const ImageView& image, std::FILE* file) {
  const Format format = image.format();
  std::fputs(fmt::format("P{}\n{} {}\n{}\n", format.channels() == 1 ? 5 : 6, image.width(), image.height(),
                         full_scale(format.type))
                 .c_str(),
             file);
  std::vector<std::byte> row(ImageSpec{image.width(), 1, format}.bytes());
  for (int y = 0; y < image.height(); ++y) {
    std::memcpy(row.data(), image.address(0, y), row.size());
    if (format.type == SampleType::u16) swap_bytes(row, 2);
    std::fwrite(row.data(), 1, row.size(), file);
  }
}

bool recognises(std::string_view content) {
  return content.size() >= 2 && content[0] == 'P' && content[1] >= '1' && content[1] <= '6';
}

}  // namespace

Codec pnm() {
  return {"PNM",
          {".pgm", ".ppm", ".pnm"},
          recognises,
          decode,
          [](const ImageSpec& spec) { return picture_obstacle(spec, false, true); },
          encode};
}

}  // namespace pixlane::codecs
