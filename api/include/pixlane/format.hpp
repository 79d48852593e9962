// What an image's pixels are: sample type, colour model and layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace pixlane {

enum class SampleType : std::uint8_t { u8, u16, i16, f32 };
enum class ColorModel : std::uint8_t { gray, gray_alpha, rgb, rgba, bgr, bgra, ycbcr, hsv };
enum class Layout : std::uint8_t { interleaved, planar };

constexpr int max_channels = 4;

/// Bytes in one sample.
constexpr int size_of(SampleType type) { return type == SampleType::u8 ? 1 : type == SampleType::f32 ? 4 : 2; }

/// The value of white: 255, 65535, 32767 or 1.
constexpr double full_scale(SampleType type) {
  return type == SampleType::u8 ? 255 : type == SampleType::u16 ? 65535 : type == SampleType::i16 ? 32767 : 1;
}

struct Format {
  ColorModel color = ColorModel::gray;
  SampleType type = SampleType::u8;
  Layout layout = Layout::interleaved;

  /// Reads a name such as `gray8`, `rgb16`, `gray16s`, `rgb32f` or the planar `rgb8p`.
  static Format parse(std::string_view name);
  [[nodiscard]] std::string name() const;

  /// Alpha is always the last channel.
  [[nodiscard]] constexpr bool has_alpha() const {
    return color == ColorModel::gray_alpha || color == ColorModel::rgba || color == ColorModel::bgra;
  }
  [[nodiscard]] constexpr int channels() const {
    return (color == ColorModel::gray || color == ColorModel::gray_alpha ? 1 : 3) + (has_alpha() ? 1 : 0);
  }
  [[nodiscard]] constexpr int planes() const { return layout == Layout::planar ? channels() : 1; }
  /// Bytes that one pixel takes in one plane.
  [[nodiscard]] constexpr int plane_pixel_bytes() const { return size_of(type) * channels() / planes(); }

  /// With one channel, the two layouts are the same.
  friend constexpr bool operator==(Format a, Format b) {
    return a.color == b.color && a.type == b.type && a.planes() == b.planes();
  }
};

constexpr Format gray8{ColorModel::gray, SampleType::u8};
constexpr Format gray16{ColorModel::gray, SampleType::u16};
constexpr Format gray32f{ColorModel::gray, SampleType::f32};
constexpr Format rgb8{ColorModel::rgb, SampleType::u8};
constexpr Format rgb8p{ColorModel::rgb, SampleType::u8, Layout::planar};
constexpr Format bgr8{ColorModel::bgr, SampleType::u8};
constexpr Format rgba8{ColorModel::rgba, SampleType::u8};
constexpr Format bgra8{ColorModel::bgra, SampleType::u8};

/// The longest side of an image, in pixels.
constexpr int max_side = 1 << 29;

/// The size and format of an image.
struct ImageSpec {
  int width = 0;
  int height = 0;
  Format format{};

  /// Bytes of samples, without padding.
  [[nodiscard]] constexpr std::size_t bytes() const {
    return static_cast<std::size_t>(width) * height * format.channels() * size_of(format.type);
  }
  /// For example `640x480 rgb8`.
  [[nodiscard]] std::string name() const;

  friend constexpr bool operator==(const ImageSpec&, const ImageSpec&) = default;
};

/// A rectangle of pixels.
struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  [[nodiscard]] constexpr int right() const { return x + width; }
  [[nodiscard]] constexpr int bottom() const { return y + height; }
  [[nodiscard]] constexpr bool empty() const { return width <= 0 || height <= 0; }

  friend constexpr bool operator==(const Rect&, const Rect&) = default;
};

std::string_view to_string(SampleType type);
std::string_view to_string(ColorModel color);

}  // namespace pixlane
