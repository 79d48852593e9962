// Arrays, as they arrive through DLPack, seen as images.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pixlane/batch.hpp"
#include "pixlane/dlpack.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::python {

namespace nb = nanobind;

using dlpack::StridesError;

/// The images of some arrays, which it keeps alive. Their size and layout are those of the memory, whatever `spec`
/// says.
class Arrays {
 public:
  /// `axes` has a letter for each dimension: `n` for images, `h`, `w` and `c`. One that is missing has length 1. The
  /// arrays must all be in one place.
  Arrays(const nb::list& arrays, std::string_view axes, const ImageSpec& spec, bool writable, bool pinned);

  [[nodiscard]] Images images() const { return arrays_.size() == 1 ? stack_ : Images(views_); }
  /// Throws `ImageError` unless there is exactly one.
  [[nodiscard]] ImageView only() const;

 private:
  std::vector<nb::ndarray<nb::ro>> arrays_;
  Images stack_;
  std::vector<ImageView> views_;
};

/// Further inputs, by name.
using NamedArrays = std::vector<std::pair<std::string, const Arrays*>>;
std::vector<NamedImage> views_of(const NamedArrays& further);

/// The images of all the arrays, in order.
std::vector<ImageView> joined(const std::vector<const Arrays*>& arrays);

/// A pageable, interleaved image as a NumPy array of (H, W) or (H, W, C), which takes over its memory.
nb::object to_numpy(Image image);
/// The shape of a DLPack producer's array, and NumPy's name for its type.
nb::tuple shape_and_type(nb::handle array);
/// A producer of an array on a GPU, whose samples are unset.
nb::object empty_on_gpu(const std::vector<std::size_t>& shape, const ImageSpec& like, int gpu);
/// For each name a list, with a dict of columns for each image.
nb::dict to_python(Tables tables);

}  // namespace pixlane::python
