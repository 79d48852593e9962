// Arrays, as they arrive through DLPack, seen as images.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pixlane/engine.hpp"

namespace pixlane::python {

namespace nb = nanobind;

/// No view can describe the array, as when its pixels overlap; a contiguous copy would serve.
class StridesError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A view for each image of an array, which it keeps alive. Their layout is that of the memory, whatever `spec` says.
class Images {
 public:
  /// `axes` has a letter for each dimension: `n` for images, `h`, `w` and `c`. One that is missing has length 1.
  Images(nb::handle array, std::string_view axes, const ImageSpec& spec, bool writable, bool pinned);

  [[nodiscard]] std::span<const ImageView> views() const { return views_; }
  /// Throws `ImageError` unless there is exactly one.
  [[nodiscard]] const ImageView& only() const;

 private:
  nb::ndarray<nb::ro> array_;
  std::vector<ImageView> views_;
};

/// Further inputs, by name.
using NamedImages = std::vector<std::pair<std::string, const Images*>>;
std::vector<NamedImage> views_of(const NamedImages& further);

/// The images of all the arrays, in order.
std::vector<ImageView> joined(const std::vector<const Images*>& arrays);

/// A pageable, interleaved image as a NumPy array of (H, W) or (H, W, C), which takes over its memory.
nb::object to_numpy(Image image);

}  // namespace pixlane::python
