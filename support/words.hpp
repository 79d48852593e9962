// Small helpers for names and messages.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/lasting.hpp"

namespace pixlane::core {

std::string lowercase(std::string_view text);
/// Whatever their case.
bool same_name(std::string_view a, std::string_view b);

/// "a, b or c".
std::string one_of(std::span<const std::string> words);

/// "; did you mean 'x'?" for the candidate that `word` most likely misspells, or nothing if none is near.
std::string suggestion(std::string_view word, std::span<const std::string> candidates);

/// The position of `word` in `words`, whatever its case. Throws `Error`, naming `what` was wanted.
int index_of(std::string_view word, std::span<const std::string> words, std::string_view what);

/// Whether a value is one of the enumerators that `names` lists.
template <class Enum>
bool is_named(Enum value, const std::vector<std::string>& names) {
  return static_cast<std::size_t>(value) < names.size();
}

/// The names of some of an enumeration's values.
template <class Enum>
std::vector<std::string> names_of(std::initializer_list<Enum> values, const std::vector<std::string>& names) {
  std::vector<std::string> chosen;
  for (const Enum value : values) chosen.push_back(names.at(static_cast<std::size_t>(value)));
  return chosen;
}

}  // namespace pixlane::core
