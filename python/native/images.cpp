// Arrays, as they arrive through DLPack, seen as images.
#include "python/native/images.hpp"

#include <nanobind/stl/string.h>

#include <array>
#include <cstdint>
#include <memory>

#include "pixlane/error.hpp"
#include "pixlane/table.hpp"

namespace pixlane::python {
namespace {

nb::dlpack::dtype dtype_of(SampleType type) {
  const dlpack::DataType own = dlpack::data_type_of(type);
  return {own.code, own.bits, own.lanes};
}

nb::ndarray<nb::ro> import_array(nb::handle array, bool writable) {
  if (writable) {
    if (nb::ndarray<> found; nb::try_cast(array, found, false)) return nb::ndarray<nb::ro>(found);
    throw ImageError("the output is read-only, or its samples are not in this machine's byte order");
  }
  if (nb::ndarray<nb::ro> found; nb::try_cast(array, found, false)) return found;
  throw StridesError("DLPack cannot describe the array");
}

dlpack::Tensor tensor_of(const nb::ndarray<nb::ro>& array, bool pinned) {
  Location location = dlpack::location_of(array.device_type(), array.device_id());
  if (location.memory != Memory::device) location.memory = pinned ? Memory::pinned : Memory::pageable;
  return {.data = static_cast<std::byte*>(const_cast<void*>(array.data())),
          .location = location,
          .type = {array.dtype().code, array.dtype().bits, array.dtype().lanes},
          .shape = {array.shape_ptr(), array.ndim()},
          .strides = {array.stride_ptr(), array.ndim()}};
}

}  // namespace

Arrays::Arrays(const nb::list& arrays, std::string_view axes, const ImageSpec& spec, bool writable, bool pinned) {
  arrays_.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    const nb::ndarray<nb::ro>& own = arrays_.emplace_back(import_array(array, writable));
    if (own.device_type() != arrays_[0].device_type() || own.device_id() != arrays_[0].device_id())
      throw ImageError("the arrays are not all in one place");
    stack_ = dlpack::images_of(tensor_of(own, pinned), axes, spec, writable);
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

nb::tuple shape_and_type(nb::handle array) {
  const nb::ndarray<nb::ro> own = import_array(array, false);
  nb::list shape;
  for (std::size_t i = 0; i < own.ndim(); ++i) shape.append(own.shape(i));
  constexpr std::array kinds{"int", "uint", "float", "handle", "bfloat", "complex"};
  const nb::dlpack::dtype type = own.dtype();
  const std::string kind = type.code < kinds.size() ? kinds.at(type.code) : "float";
  return nb::make_tuple(nb::tuple(shape), type == nb::dtype<bool>() ? "bool" : kind + std::to_string(type.bits));
}

nb::object empty_on_gpu(const std::vector<std::size_t>& shape, const ImageSpec& like, int gpu) {
  constexpr int row_bytes = 4096;
  double bytes = size_of(like.format.type);
  for (const std::size_t length : shape) bytes *= static_cast<double>(length);
  const int rows = static_cast<int>(std::min<double>(bytes / row_bytes + 1, max_side + 1));
  auto kept = std::make_unique<Image>(ImageSpec{row_bytes, rows, gray8}, Location{Memory::device, gpu});
  const nb::capsule owner(kept.get(), [](void* owned) noexcept { delete static_cast<Image*>(owned); });
  return nb::ndarray<nb::array_api>(kept.release()->view().address(0, 0), shape.size(), shape.data(), owner, nullptr,
                                    dtype_of(like.format.type), nb::device::cuda::value, gpu)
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
