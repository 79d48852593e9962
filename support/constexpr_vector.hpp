// The part of `std::vector` that selection networks need while they are compiled, which GCC 11's cannot do.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <utility>

namespace pixlane::core {

template <class T>
class ConstexprVector {
 public:
  constexpr ConstexprVector() = default;
  constexpr explicit ConstexprVector(std::size_t count, const T& value = T()) {
    while (size_ < count) push_back(value);
  }
  constexpr ConstexprVector(const T* first, const T* last) {
    for (; first != last; ++first) push_back(*first);
  }
  constexpr ConstexprVector(std::initializer_list<T> items) : ConstexprVector(items.begin(), items.end()) {}
  constexpr ConstexprVector(const ConstexprVector& other) : ConstexprVector(other.begin(), other.end()) {}
  constexpr ConstexprVector& operator=(ConstexprVector other) {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  constexpr ~ConstexprVector() { release(); }

  /// `item` must not be one of its own.
  constexpr void push_back(const T& item) {
    if (size_ == capacity_) grow();
    std::construct_at(items_ + size_++, item);
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr const T* begin() const { return items_; }
  [[nodiscard]] constexpr const T* end() const { return size_ > 0 ? items_ + size_ : items_; }
  constexpr T& operator[](std::size_t index) { return items_[index]; }
  constexpr const T& operator[](std::size_t index) const { return items_[index]; }

 private:
  constexpr void grow() {
    const std::size_t capacity = std::max<std::size_t>(2 * capacity_, 8);
    T* larger = std::allocator<T>().allocate(capacity);
    for (std::size_t i = 0; i < size_; ++i) std::construct_at(larger + i, items_[i]);
    release();
    items_ = larger;
    capacity_ = capacity;
  }

  constexpr void release() {
    if (items_ == nullptr) return;
    std::destroy_n(items_, size_);
    std::allocator<T>().deallocate(items_, capacity_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace pixlane::core
