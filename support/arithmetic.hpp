// Rounding divisions of sizes.
#pragma once

#include <type_traits>

namespace pixlane::core {

/// For `value` >= 0 and `divisor` > 0.
template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace pixlane::core
