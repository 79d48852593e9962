// What an image's pixels are: sample type, colour model and layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "pixlane/export.hpp"

namespace PIXLANE_PUBLIC pixlane {

// Enumerations grow at their ends, so their order means nothing.

/// Stages compute on `u8`, `u16`, `i16` and `f32`. Only `convert` and `layout` read `f16`; `u64` and `f64` hold a
/// `Table`. `i32` holds labels, which the stages for objects read, and those that only move or convert samples.
enum class SampleType : std::uint8_t { u8, u16, i16, f32, f16, u64, f64, i32 };
/// `nv12`, `p010`, `yuyv`, `i420`, `i422` and `i444` are camera frames, whose channels are Y, U and V. `color` and
/// `gray` read them, and the stages that crop, flip, pad, transpose and resize work on their planes.
enum class ColorModel : std::uint8_t {
  gray,
  gray_alpha,
  rgb,
  rgba,
  bgr,
  bgra,
  ycbcr,
  hsv,
  nv12,   ///< A plane of Y, and a plane of U and V pairs, one pair for each 2x2 pixels.
  i420,   ///< A plane of Y, and planes of U and of V with one sample for each 2x2 pixels.
  yuyv,   ///< One plane of Y, U, Y, V for each two pixels of a row. Its width is even.
  bands,  ///< Two to four channels that are not colours, and none of them alpha: see `Format::bands`.
  p010,   ///< As `nv12`, with ten bits at the top of each `u16`.
  i422,   ///< As `i420`, with U and V for each two pixels of a row.
  i444,   ///< As `i420`, with U and V for each pixel.
};
enum class YuvMatrix : std::uint8_t { bt601, bt709 };
/// `limited` has Y from 16 to 235, and U and V from 16 to 240. Each further bit doubles these.
enum class YuvRange : std::uint8_t { limited, full };
enum class Layout : std::uint8_t { interleaved, planar };

constexpr int max_channels = 4;

/// Bytes in one sample.
constexpr int size_of(SampleType type) {
  switch (type) {
    case SampleType::u8: return 1;
    case SampleType::u16:
    case SampleType::i16:
    case SampleType::f16: return 2;
    case SampleType::f32:
    case SampleType::i32: return 4;
    case SampleType::u64:
    case SampleType::f64: break;
  }
  return 8;
}

/// The value of white: 255, 65535, 32767 or 1. `i32` has none, and gives 0.
constexpr double full_scale(SampleType type) {
  if (type == SampleType::i32) return 0;
  return type == SampleType::u8 ? 255 : type == SampleType::u16 ? 65535 : type == SampleType::i16 ? 32767 : 1;
}

struct Format {
  ColorModel color = ColorModel::gray;
  SampleType type = SampleType::u8;
  Layout layout = Layout::interleaved;
  YuvMatrix matrix = YuvMatrix::bt601;  ///< Of a camera frame.
  YuvRange range = YuvRange::limited;   ///< Of a camera frame.
  std::uint8_t bands = 0;               ///< Of `ColorModel::bands`: how many.
  bool rgb_first = false;               ///< Of four bands: whether the first three are known to be red, green and blue.
  std::uint8_t depth = 0;               ///< Of `i420`, `i422` and `i444` in `u16`: the low 9 to 16 bits are in use.

  /// Reads a name such as `gray8`, `rgb16`, `gray16s`, `gray32s`, `rgb32f`, the planar `rgb8p`, `bands4x16`, `nv12`,
  /// `i420p10` or `i420-bt709-full`.
  static Format parse(std::string_view name);
  [[nodiscard]] std::string name() const;

  /// Alpha is always the last channel.
  [[nodiscard]] constexpr bool has_alpha() const {
    return color == ColorModel::gray_alpha || color == ColorModel::rgba || color == ColorModel::bgra;
  }
  [[nodiscard]] constexpr bool is_bands() const { return color == ColorModel::bands; }
  [[nodiscard]] constexpr int channels() const {
    if (is_bands()) return bands;
    return (color == ColorModel::gray || color == ColorModel::gray_alpha ? 1 : 3) + (has_alpha() ? 1 : 0);
  }
  [[nodiscard]] constexpr bool is_camera() const {
    return has_chroma_planes() || color == ColorModel::nv12 || color == ColorModel::p010 || color == ColorModel::yuyv;
  }
  /// Whether it is a camera frame with a plane each for U and V.
  [[nodiscard]] constexpr bool has_chroma_planes() const {
    return color == ColorModel::i420 || color == ColorModel::i422 || color == ColorModel::i444;
  }
  /// How many columns and rows of pixels share their U and V. Parts of an image start on multiples of these.
  [[nodiscard]] constexpr int column_unit() const { return is_camera() && color != ColorModel::i444 ? 2 : 1; }
  [[nodiscard]] constexpr int row_unit() const {
    return color == ColorModel::yuyv || color == ColorModel::i422 ? 1 : column_unit();
  }
  /// The bits of a camera frame's sample that are in use.
  [[nodiscard]] constexpr int bits() const {
    return type == SampleType::u8 ? 8 : color == ColorModel::p010 ? 10 : depth;
  }
  [[nodiscard]] constexpr bool is_table() const { return type == SampleType::u64 || type == SampleType::f64; }
  [[nodiscard]] constexpr int planes() const {
    if (is_camera()) return has_chroma_planes() ? 3 : color == ColorModel::yuyv ? 1 : 2;
    return layout == Layout::planar ? channels() : 1;
  }
  /// Bytes that one pixel takes in the first plane, and in the others too unless it is a camera frame.
  [[nodiscard]] constexpr int plane_pixel_bytes() const {
    if (is_camera()) return color == ColorModel::yuyv ? 2 : size_of(type);
    return size_of(type) * channels() / planes();
  }

  /// With one channel, the two layouts are the same.
  friend constexpr bool operator==(Format a, Format b) {
    return a.color == b.color && a.type == b.type && a.planes() == b.planes() &&
           (!a.is_camera() || (a.matrix == b.matrix && a.range == b.range && a.bits() == b.bits())) &&
           (!a.is_bands() || (a.bands == b.bands && a.rgb_first == b.rgb_first));
  }
};

constexpr Format gray8{ColorModel::gray, SampleType::u8};
constexpr Format gray16{ColorModel::gray, SampleType::u16};
constexpr Format gray32f{ColorModel::gray, SampleType::f32};
constexpr Format gray32s{ColorModel::gray, SampleType::i32};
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

  /// One plane, as an image of its own: gray, or with as many channels as lie side by side in it.
  [[nodiscard]] constexpr ImageSpec plane(int index) const {
    if (!format.is_camera())
      return format.planes() == 1 ? *this : ImageSpec{width, height, {ColorModel::gray, format.type}};
    const bool pairs = format.planes() == (index == 0 ? 1 : 2);
    const Format own{pairs ? ColorModel::gray_alpha : ColorModel::gray, format.type};
    if (index == 0) return {width, height, own};
    return {(width - 1) / format.column_unit() + 1, (height - 1) / format.row_unit() + 1, own};
  }
  /// Bytes of samples, without padding.
  [[nodiscard]] constexpr std::size_t bytes() const {
    std::size_t total = 0;
    for (int index = 0; index < format.planes(); ++index) {
      const ImageSpec own = plane(index);
      total += static_cast<std::size_t>(own.width) * own.height * own.format.plane_pixel_bytes();
    }
    return total;
  }
  /// Whether it holds the table of `regions`: see `Table`.
  [[nodiscard]] constexpr bool is_object_table() const { return format.type == SampleType::f64 && height > 1; }
  /// Throws `ImageError` unless the sides are from 1 to `max_side` and the format is one that exists.
  void check() const;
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

}  // namespace PIXLANE_PUBLIC pixlane
