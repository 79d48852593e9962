// The C API's views of DLPack tensors.
#include "pixlane/dlpack.hpp"

#include "c/views.hpp"
#include "support/printable.hpp"

namespace pixlane::c {
namespace {

// The layout of a `DLTensor`, which is the same in every version of DLPack.
struct GivenTensor {
  std::byte* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t dimensions;
  dlpack::DataType type;
  const std::int64_t* shape;
  const std::int64_t* strides;  // Null where there are no gaps.
  std::uint64_t byte_offset;
};

constexpr int most_dimensions = 4;

void check_axes(std::string_view axes, int dimensions) {
  const auto count = [&](char letter) { return std::ranges::count(axes, letter); };
  if (count('h') != 1 || count('w') != 1 || count('n') > 1 || count('c') > 1 ||
      2 + count('n') + count('c') != std::ssize(axes))
    throw Error(fmt::format("the axes are '{}'; they need h and w, and may have n and c", core::printable(axes)));
  if (std::ssize(axes) != dimensions)
    throw ImageError(fmt::format("the tensor has {} dimensions, but its axes are '{}'", dimensions, axes));
}

// Sums of the products of lengths and strides must not overflow.
std::array<std::int64_t, most_dimensions> checked_strides(const GivenTensor& given) {
  constexpr std::int64_t most_samples = std::int64_t{1} << 56;
  std::array<std::int64_t, most_dimensions> strides{};
  std::int64_t samples = 1;
  for (int i = given.dimensions - 1; i >= 0; --i) {
    const std::int64_t length = given.shape[i];
    if (length < 1) throw ImageError(fmt::format("the tensor has a dimension of {}", length));
    strides.at(i) = length == 1 ? 0 : given.strides != nullptr ? given.strides[i] : samples;
    if (samples > most_samples / length || strides.at(i) > most_samples / length ||
        strides.at(i) < -most_samples / length)
      throw ImageError("the tensor is larger than any memory");
    samples *= length;
  }
  return strides;
}

Format usual_format(dlpack::DataType type, std::int64_t channels) {
  constexpr std::array colors{ColorModel::gray, ColorModel::gray_alpha, ColorModel::rgb, ColorModel::rgba};
  if (channels > max_channels)
    throw ImageError(fmt::format("the tensor has {} channels, and an image at most 4; are its axes right?", channels));
  using enum SampleType;
  for (const SampleType known : {u8, u16, i16, f32, f16, u64, f64, i32}) {
    if (dlpack::data_type_of(known) == type) return {colors.at(channels - 1), known};
  }
  throw ImageError("the tensor's samples are not uint8, uint16, int16, int32, float16 or float32");
}

pixlane_view view_of_tensor(const GivenTensor& given, const char* letters, const char* format) {
  const std::string_view axes = letters != nullptr ? letters : given.dimensions == 2 ? "hw" : "hwc";
  check_axes(axes, given.dimensions);
  const std::span shape(required(given.shape, "tensor->shape"), axes.size());
  const auto strides = checked_strides(given);
  const dlpack::Tensor tensor{required(given.data, "tensor->data") + given.byte_offset,
                              dlpack::location_of(given.device_type, given.device_id), given.type, shape, strides};
  const std::size_t channels = axes.find('c');
  const Format own = format != nullptr
                         ? format_named(format)
                         : usual_format(given.type, channels != std::string_view::npos ? shape[channels] : 1);
  const Images images = dlpack::images_of(tensor, axes, {.format = own}, true);
  if (images.size() > 1 && images.step() == 0) throw ImageError("the tensor's images are all in the same memory");

  const ImageView first = images[0];
  pixlane_view view = described(first.spec(), first.location());
  std::ranges::transform(first.planes(), view.planes, [](const Plane& plane) {
    return pixlane_plane{plane.data, plane.row_stride, plane.pixel_stride};
  });
  view.count = images.size();
  view.step = images.step();
  return view;
}

}  // namespace
}  // namespace pixlane::c

pixlane_status pixlane_view_from_dlpack(const void* tensor, const char* axes, const char* format, pixlane_view* view) {
  namespace c = pixlane::c;
  return c::guarded([&] {
    c::GivenTensor given{};
    std::memcpy(static_cast<void*>(&given), c::required(tensor, "tensor"), sizeof given);
    c::write_struct(view, c::view_of_tensor(given, axes, format), "view");
  });
}
