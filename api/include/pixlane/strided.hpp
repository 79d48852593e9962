// Views of strided arrays of C++ numbers: what the headers for other libraries' arrays share.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "pixlane/error.hpp"
#include "pixlane/image.hpp"

namespace PIXLANE_PUBLIC pixlane {

template <class T>
concept Sample = std::same_as<const T, const std::uint8_t> || std::same_as<const T, const std::uint16_t> ||
                 std::same_as<const T, const std::int16_t> || std::same_as<const T, const float> ||
                 std::same_as<const T, const std::int32_t>;

template <Sample T>
constexpr SampleType sample_type_of = sizeof(T) == 1                ? SampleType::u8
                                      : std::is_floating_point_v<T> ? SampleType::f32
                                      : sizeof(T) == 4              ? SampleType::i32
                                      : std::is_signed_v<T>         ? SampleType::i16
                                                                    : SampleType::u16;

/// One dimension of an array. Its stride counts samples.
struct Dimension {
  std::ptrdiff_t length = 1;
  std::ptrdiff_t stride = 1;
};

/// The steps between the samples of an array whose sample type is known only at run time.
struct ByteStrides {
  std::ptrdiff_t row = 0;
  std::ptrdiff_t column = 0;
  std::ptrdiff_t channel = 0;
};

/// A view of an array in the layout that `spec` names.
inline ImageView view_of_bytes(void* first, const ImageSpec& spec, ByteStrides strides, Location location = {}) {
  std::array<Plane, max_channels> planes;
  for (int i = 0; first != nullptr && i < spec.format.planes(); ++i)
    planes.at(i) = {static_cast<std::byte*>(first) + i * strides.channel, strides.row, strides.column};
  return {spec, std::span(planes).first(spec.format.planes()), location};
}

/// It is interleaved if a pixel's channels are adjacent, else planar; and read-only if the samples are const.
template <Sample T>
ImageView view_of_samples(T* first, Dimension rows, Dimension columns, Dimension channels = {},
                          ColorModel color = ColorModel::gray, Location location = {}) {
  Format format{color, sample_type_of<T>, channels.stride == 1 ? Layout::interleaved : Layout::planar};
  if (format.is_bands() && channels.length <= max_channels) format.bands = static_cast<std::uint8_t>(channels.length);
  if (format.is_camera() || channels.length != format.channels()) {
    throw ImageError("an array with " + std::to_string(channels.length) + " channel(s) cannot be " +
                     std::string(to_string(color)));
  }
  if (rows.length > max_side || columns.length > max_side)
    throw ImageError("an image has at most " + std::to_string(max_side) + " pixels a side");
  constexpr auto size = static_cast<std::ptrdiff_t>(sizeof(T));
  const ImageView view = view_of_bytes(const_cast<std::remove_const_t<T>*>(first),
                                       {static_cast<int>(columns.length), static_cast<int>(rows.length), format},
                                       {rows.stride * size, columns.stride * size, channels.stride * size}, location);
  return std::is_const_v<T> ? view.read_only() : view;
}

}  // namespace PIXLANE_PUBLIC pixlane
