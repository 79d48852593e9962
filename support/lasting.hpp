// Constants that are never destroyed. A global engine's destructor, or a thread that is still running, can use the
// library after static objects have gone.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace pixlane::core {

// GCC takes the result for a reference to the argument.
#pragma GCC diagnostic push
#if __GNUC__ >= 13
#pragma GCC diagnostic ignored "-Wdangling-reference"
#endif

/// For initialising a static reference.
template <class T>
const T& lasting(T value) {
  return *new T(std::move(value));
}

inline const std::vector<std::string>& lasting_words(std::initializer_list<std::string> words) {
  return lasting(std::vector(words));
}

#pragma GCC diagnostic pop

}  // namespace pixlane::core
