// Small helpers for names and messages.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::core {

std::string lowercase(std::string_view text);

/// "a, b or c".
std::string one_of(std::span<const std::string> words);

/// "; did you mean 'x'?" for the candidate that `word` most likely misspells, or nothing if none is near.
std::string suggestion(std::string_view word, std::span<const std::string> candidates);

/// The position of `word` in `words`, whatever its case. Throws `Error`, naming `what` was wanted.
int index_of(std::string_view word, std::span<const std::string> words, std::string_view what);

/// The names of the public enumerations, in their order.
const std::vector<std::string>& sample_type_names();
const std::vector<std::string>& color_model_names();
const std::vector<std::string>& yuv_matrix_names();
const std::vector<std::string>& yuv_range_names();

/// The names up to and including that of `last`.
template <class Enum>
std::vector<std::string> names_through(Enum last, const std::vector<std::string>& names) {
  return {names.begin(), names.begin() + static_cast<int>(last) + 1};
}

}  // namespace pixlane::core
