// Optional: arrays as DLPack describes them, seen as images. The C API and the Python package share it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "pixlane/batch.hpp"
#include "pixlane/strided.hpp"

namespace pixlane::dlpack {

/// No view can describe the array, as when its pixels overlap; a contiguous copy would serve.
class StridesError : public ImageError {
 public:
  using ImageError::ImageError;
};

/// DLPack's `DLDataType`.
struct DataType {
  enum Code : std::uint8_t { signed_integer, unsigned_integer, floating };
  std::uint8_t code = 0;
  std::uint8_t bits = 0;
  std::uint16_t lanes = 1;

  friend bool operator==(const DataType&, const DataType&) = default;
};

inline DataType data_type_of(SampleType type) {
  const bool is_float = type == SampleType::f16 || type == SampleType::f32 || type == SampleType::f64;
  const bool is_signed = type == SampleType::i16 || type == SampleType::i32;
  return {is_float    ? DataType::floating
          : is_signed ? DataType::signed_integer
                      : DataType::unsigned_integer,
          static_cast<std::uint8_t>(8 * size_of(type))};
}

/// From a `DLDevice`.
inline Location location_of(int device_type, int device_id) {
  constexpr int cpu = 1;
  constexpr int cuda = 2;
  constexpr int cuda_host = 3;
  constexpr int cuda_managed = 13;
  switch (device_type) {
    case cpu: return {Memory::pageable};
    case cuda_host: return {Memory::pinned};
    case cuda:
    case cuda_managed: return {Memory::device, device_id};
    default: throw ImageError("the array is neither in host memory nor on a CUDA GPU");
  }
}

struct Tensor {
  std::byte* data = nullptr;
  Location location;
  DataType type;
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;  ///< In samples.
};

namespace detail {

struct Axis {
  std::ptrdiff_t length = 1;
  std::ptrdiff_t stride = 0;  // In bytes.
};

struct Axes {
  Axis images, down, across, channels;
};

// The stride of a dimension of length 1 may be anything, so it becomes that of a contiguous array.
inline Axes axes_of(const Tensor& array, std::string_view letters) {
  const auto sample = std::ptrdiff_t{array.type.bits / 8};
  const auto axis = [&](char letter, std::ptrdiff_t usual) -> Axis {
    const std::size_t index = letters.find(letter);
    if (index == std::string_view::npos || array.shape[index] == 1) return {1, usual};
    return {array.shape[index], array.strides[index] * sample};
  };
  Axes axes{.images = axis('n', 0), .down = {}, .across = {}, .channels = axis('c', sample)};
  axes.across = axis('w', axes.channels.stride == sample ? sample * axes.channels.length : sample);
  axes.down = axis('h', axes.across.length * std::abs(axes.across.stride));
  return axes;
}

inline bool has_shape_of(const Axes& axes, const ImageSpec& spec) {
  if (axes.across.length != spec.width) return false;
  if (!spec.format.is_camera())
    return axes.down.length == spec.height && axes.channels.length == spec.format.channels();
  return static_cast<std::size_t>(axes.down.length * axes.across.length * axes.channels.length) *
             size_of(spec.format.type) ==
         spec.bytes();
}

inline ImageView view_of(std::byte* data, const Axes& axes, ImageSpec spec, Location location) {
  const std::ptrdiff_t sample = size_of(spec.format.type);
  const bool interleaved = axes.channels.stride == sample;
  if (spec.format.is_camera()) {
    if (!interleaved || axes.across.stride != axes.channels.length * sample ||
        axes.down.stride != axes.across.length * axes.across.stride)
      throw StridesError("a camera frame must be contiguous");
    return {data, spec, {.location = location}};
  }
  // The channels of one lone pixel are in either layout.
  const bool lone = spec.width == 1 && spec.height == 1;
  if (!interleaved) spec.format.layout = Layout::planar;
  if (interleaved && !lone) spec.format.layout = Layout::interleaved;
  try {
    return view_of_bytes(data, spec, {axes.down.stride, axes.across.stride, axes.channels.stride}, location);
  } catch (const ImageError& error) {
    throw StridesError(error.what());
  }
}

}  // namespace detail

/// `axes` has a letter for each dimension: `n` for images, `h`, `w` and `c`. One that is missing has length 1. The size
/// and layout are those of the memory, whatever `spec` says.
inline Images images_of(const Tensor& array, std::string_view axes, ImageSpec spec, bool writable) {
  const bool fits = array.shape.size() == axes.size() && array.type == data_type_of(spec.format.type);
  const detail::Axes found = fits ? detail::axes_of(array, axes) : detail::Axes{};
  const auto side = [](std::ptrdiff_t length) {
    return static_cast<int>(std::min<std::ptrdiff_t>(length, max_side + 1));
  };
  const bool stacks_planes = spec.format.is_camera() && spec.format.planes() > 1;
  spec.width = side(found.across.length);
  const int sharing = spec.format.column_unit() * spec.format.row_unit();
  spec.height = side(stacks_planes ? found.down.length * sharing / (sharing + 2) : found.down.length);
  if (!fits || !detail::has_shape_of(found, spec))
    throw ImageError("the array does not hold images of " + spec.format.name());
  if (found.images.length == 0) return {};
  const ImageView first = detail::view_of(array.data, found, spec, array.location);
  return Images::stack(writable ? first : first.read_only(), found.images.length, found.images.stride);
}

}  // namespace pixlane::dlpack
