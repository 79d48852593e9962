// Arrays, as they arrive through DLPack, seen as images.
#include "python/native/images.hpp"

#include <array>
#include <cstdint>
#include <memory>

#include "pixlane/error.hpp"
#include "pixlane/strided.hpp"
#include "pixlane/table.hpp"

namespace pixlane::python {
namespace {

struct Axis {
  std::ptrdiff_t length = 1;
  std::ptrdiff_t stride = 0;  // In bytes.
};

struct Axes {
  Axis images, down, across, channels;
};

nb::dlpack::dtype dtype_of(SampleType type) {
  using Code = nb::dlpack::dtype_code;
  const bool is_float = type == SampleType::f16 || type == SampleType::f32 || type == SampleType::f64;
  const Code code = is_float                                             ? Code::Float
                    : type == SampleType::i16 || type == SampleType::i32 ? Code::Int
                                                                         : Code::UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

nb::ndarray<nb::ro> import_array(nb::handle array, bool writable) {
  if (writable) {
    if (nb::ndarray<> found; nb::try_cast(array, found, false)) return nb::ndarray<nb::ro>(found);
    throw ImageError("the output is read-only, or its samples are not in this machine's byte order");
  }
  if (nb::ndarray<nb::ro> found; nb::try_cast(array, found, false)) return found;
  throw StridesError("DLPack cannot describe the array");
}

Location location_of(const nb::ndarray<nb::ro>& array, bool pinned) {
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return {pinned ? Memory::pinned : Memory::pageable};
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return {Memory::device, array.device_id()};
    default: throw ImageError("the array is neither in host memory nor on a CUDA GPU");
  }
}

// The stride of a dimension of length 1 may be anything, so it becomes that of a contiguous array.
Axes axes_of(const nb::ndarray<nb::ro>& array, std::string_view letters) {
  const auto sample = static_cast<std::ptrdiff_t>(array.itemsize());
  const auto axis = [&](char letter, std::ptrdiff_t usual) -> Axis {
    const std::size_t index = letters.find(letter);
    if (index == std::string_view::npos || array.shape(index) == 1) return {1, usual};
    return {static_cast<std::ptrdiff_t>(array.shape(index)), array.stride(index) * sample};
  };
  Axes axes{.images = axis('n', 0), .down = {}, .across = {}, .channels = axis('c', sample)};
  axes.across = axis('w', axes.channels.stride == sample ? sample * axes.channels.length : sample);
  axes.down = axis('h', axes.across.length * std::abs(axes.across.stride));
  return axes;
}

bool has_shape_of(const Axes& axes, const ImageSpec& spec) {
  if (axes.across.length != spec.width) return false;
  if (!spec.format.is_camera())
    return axes.down.length == spec.height && axes.channels.length == spec.format.channels();
  return static_cast<std::size_t>(axes.down.length * axes.across.length * axes.channels.length) *
             size_of(spec.format.type) ==
         spec.bytes();
}

ImageView view_of(std::byte* data, const Axes& axes, ImageSpec spec, Location location) {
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

Images images_of(const nb::ndarray<nb::ro>& array, std::string_view axes, ImageSpec spec, bool writable, bool pinned) {
  const bool fits = array.ndim() == axes.size() && array.dtype() == dtype_of(spec.format.type);
  const Axes found = fits ? axes_of(array, axes) : Axes{};
  const auto side = [](std::ptrdiff_t length) {
    return static_cast<int>(std::min<std::ptrdiff_t>(length, max_side + 1));
  };
  const bool stacks_planes = spec.format.is_camera() && spec.format.planes() > 1;
  spec.width = side(found.across.length);
  const int sharing = spec.format.column_unit() * spec.format.row_unit();
  spec.height = side(stacks_planes ? found.down.length * sharing / (sharing + 2) : found.down.length);
  if (!fits || !has_shape_of(found, spec)) throw ImageError("the array does not hold images of " + spec.format.name());
  if (found.images.length == 0) return {};
  const ImageView first =
      view_of(static_cast<std::byte*>(const_cast<void*>(array.data())), found, spec, location_of(array, pinned));
  return Images::stack(writable ? first : first.read_only(), found.images.length, found.images.stride);
}

}  // namespace

Arrays::Arrays(const nb::list& arrays, std::string_view axes, const ImageSpec& spec, bool writable, bool pinned) {
  arrays_.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    const nb::ndarray<nb::ro>& own = arrays_.emplace_back(import_array(array, writable));
    if (own.device_type() != arrays_[0].device_type() || own.device_id() != arrays_[0].device_id())
      throw ImageError("the arrays are not all in one place");
    stack_ = images_of(own, axes, spec, writable, pinned);
    for (std::size_t i = 0; i < stack_.size() && arrays.size() > 1; ++i) views_.push_back(stack_[i]);
  }
}

ImageView Arrays::only() const {
  if (images().size() != 1) throw ImageError("one image is needed here, not " + std::to_string(images().size()));
  return images()[0];
}

std::vector<NamedImage> views_of(const NamedArrays& further) {
  std::vector<NamedImage> views;
  views.reserve(further.size());
  for (const auto& [name, arrays] : further) views.push_back({name, arrays->only()});
  return views;
}

std::vector<ImageView> joined(const std::vector<const Arrays*>& arrays) {
  std::vector<ImageView> views;
  for (const Arrays* each : arrays) {
    const Images images = each->images();
    for (std::size_t i = 0; i < images.size(); ++i) views.push_back(images[i]);
  }
  return views;
}

nb::object to_numpy(Image image) {
  const Format format = image.format();
  const std::array<std::size_t, 3> shape{static_cast<std::size_t>(image.height()),
                                         static_cast<std::size_t>(image.width()),
                                         static_cast<std::size_t>(format.channels())};
  void* data = image.bytes().data();
  auto kept = std::make_unique<Image>(std::move(image));
  const nb::capsule owner(kept.get(), [](void* owned) noexcept { delete static_cast<Image*>(owned); });
  std::ignore = kept.release();
  return nb::ndarray<nb::numpy>(data, format.channels() == 1 ? 2 : 3, shape.data(), owner, nullptr,
                                dtype_of(format.type))
      .cast();
}

nb::dict to_python(Tables tables) {
  nb::dict by_name;
  for (auto& [name, images] : tables) {
    nb::list all;
    for (Image& image : images) {
      auto kept = std::make_unique<Table>(std::move(image));
      const nb::capsule owner(kept.get(), [](void* owned) noexcept { delete static_cast<Table*>(owned); });
      const Table& table = *kept.release();
      nb::dict columns;
      for (int index = 0; index < table.columns(); ++index) {
        const std::string title = table.column_name(index);
        const std::span<const double> cells = table.column(title);
        columns[title.c_str()] =
            nb::ndarray<nb::numpy, double>(const_cast<double*>(cells.data()), {cells.size()}, owner).cast();
      }
      all.append(columns);
    }
    by_name[name.c_str()] = all;
  }
  return by_name;
}

}  // namespace pixlane::python
