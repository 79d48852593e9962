// The values, or further inputs, that differ between the images of a call.
#include <fmt/core.h>

#include <numeric>

#include "pixlane/batch.hpp"
#include "pixlane/error.hpp"
#include "support/printable.hpp"

namespace pixlane {
namespace {

Value nested(std::span<const double> numbers, std::span<const std::size_t> shape) {
  if (shape.empty()) return numbers[0];
  std::vector<Value> items;
  items.reserve(shape[0]);
  for (std::size_t i = 0; i < shape[0]; ++i) {
    const std::size_t length = numbers.size() / shape[0];
    items.push_back(nested(numbers.subspan(i * length, length), shape.subspan(1)));
  }
  return items;
}

}  // namespace

Each::Each(std::string name, std::vector<double> numbers, std::vector<std::size_t> shape)
    : name_(std::move(name)), numbers_(std::move(numbers)), shape_(std::move(shape)) {
  const double count = std::accumulate(shape_.begin(), shape_.end(), 1.0, [](double all, std::size_t length) {
    return all * static_cast<double>(length);
  });
  if (shape_.empty() || shape_.size() > 3 || count != static_cast<double>(numbers_.size()) ||
      (count == 0 && shape_[0] != 0)) {
    throw PipelineError(
        fmt::format("the array for ${} must have a number, a list or a matrix for each image", core::printable(name_)));
  }
  size_ = shape_[0];
}

Each::Each(std::string name, std::vector<Value> values)
    : name_(std::move(name)), size_(values.size()), values_(std::move(values)) {}

Each::Each(std::string name, const Images& images)
    : name_(std::move(name)), size_(images.size()), images_(images), holds_images_(true) {}

Value Each::value(std::size_t index) const {
  if (shape_.empty()) return values_[index];
  if (shape_.size() == 1) return numbers_[index];
  const std::size_t length = numbers_.size() / size_;
  return nested(std::span(numbers_).subspan(index * length, length), std::span(shape_).subspan(1));
}

Each Each::slice(std::size_t first, std::size_t count) const {
  if (first > size_ || count > size_ - first)
    throw Error(
        fmt::format("'{}' has {} values, and not {} from number {} on", core::printable(name_), size_, count, first));
  if (holds_images_) return {name_, images_.slice(first, count)};
  const auto part = [&](const auto& all) {
    const auto items = std::span(all).subspan(size_ == 0 ? 0 : all.size() / size_ * first,
                                              size_ == 0 ? 0 : all.size() / size_ * count);
    return std::vector(items.begin(), items.end());
  };
  if (shape_.empty()) return {name_, part(values_)};
  std::vector<std::size_t> shape = shape_;
  shape[0] = count;
  return {name_, part(numbers_), shape};
}

}  // namespace pixlane
