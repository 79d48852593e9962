// Many images in one call, and the values that differ between them.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "pixlane/export.hpp"
#include "pixlane/image.hpp"
#include "pixlane/pipeline.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// One image, a list of views, or a stack. It owns nothing, so a list must outlive it.
class Images {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a call takes any of them as it is.
  Images() = default;
  Images(const ImageView& image) : first_(image), size_(1) {}
  Images(const Image& image) : Images(image.view()) {}
  Images(std::span<const ImageView> list) : list_(list.data()), size_(list.size()) {}
  Images(const std::vector<ImageView>& list) : Images(std::span(list)) {}
  // NOLINTEND(google-explicit-constructor)

  /// `count` images like `first`, each `step` bytes after the one before. A call's own work on a stack does not grow
  /// with `count`. With a step of 0, one input serves every image of the call.
  static Images stack(const ImageView& first, std::size_t count, std::ptrdiff_t step);
  /// The same for images that follow one another without a gap.
  static Images stack(const ImageView& first, std::size_t count);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool is_stack() const { return list_ == nullptr; }
  [[nodiscard]] std::ptrdiff_t step() const { return step_; }

  /// Unchecked.
  [[nodiscard]] ImageView operator[](std::size_t index) const {
    if (list_ != nullptr) return list_[index];
    ImageView view = first_;
    for (Plane& plane : view.planes_) {
      if (plane.data != nullptr)
        plane.data = static_cast<std::byte*>(plane.data) + static_cast<std::ptrdiff_t>(index) * step_;
    }
    return view;
  }
  /// Throws `ImageError` unless they are all there.
  [[nodiscard]] Images slice(std::size_t first, std::size_t count) const;
  /// The same images as a stack, if they are one; else as they are.
  [[nodiscard]] Images stacked() const;

 private:
  const ImageView* list_ = nullptr;
  ImageView first_;
  std::size_t size_ = 0;
  std::ptrdiff_t step_ = 0;
};

/// Where one of several results goes. Its name must outlive the call.
struct NamedImages {
  std::string_view name;
  Images images;
};

/// For each image of a call, a variable's value or a further input.
class Each {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Each(std::string name, const std::vector<T>& numbers)
      : Each(std::move(name), std::vector<double>(numbers.begin(), numbers.end()), {numbers.size()}) {}
  /// An array, row after row. Its first axis counts the images; a second makes lists, and a third matrices.
  Each(std::string name, std::vector<double> numbers, std::vector<std::size_t> shape);
  Each(std::string name, std::vector<Value> values);
  Each(std::string name, std::initializer_list<Value> values) : Each(std::move(name), std::vector<Value>(values)) {}
  Each(std::string name, const Images& images);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Null if it holds values.
  [[nodiscard]] const Images* images() const { return holds_images_ ? &images_ : nullptr; }
  /// Unchecked.
  [[nodiscard]] Value value(std::size_t index) const;
  /// Throws `Error` unless they are all there.
  [[nodiscard]] Each slice(std::size_t first, std::size_t count) const;

 private:
  std::string name_;
  std::size_t size_ = 0;
  std::vector<double> numbers_;
  std::vector<std::size_t> shape_;
  std::vector<Value> values_;
  Images images_;
  bool holds_images_ = false;
};

}  // namespace PIXLANE_PUBLIC pixlane
