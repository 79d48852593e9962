// What a stage of any kind may need.
#pragma once

#include <span>
#include <string>

#include "api/language/stage.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::core {

inline Size extent_of(const Planes& image) { return {image.spec.width, image.spec.height}; }

/// The same parameter, to be given only by name.
inline ParameterInfo named(ParameterInfo parameter) {
  parameter.named_only = true;
  return parameter;
}

/// An enumerator's word; its number, which the parameter will refuse, if it is out of range.
template <class Enum>
Value word_for(Enum choice, std::span<const std::string> words) {
  const auto index = static_cast<std::size_t>(choice);
  return index < words.size() ? Value(words[index]) : Value(index);
}

}  // namespace pixlane::core
