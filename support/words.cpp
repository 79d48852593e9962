// Small helpers for names and messages.
#include "support/words.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "pixlane/error.hpp"

namespace pixlane::core {
namespace {

// The fewest insertions, deletions, changes and swaps of neighbours that turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string one_of(std::span<const std::string> words) {
  std::string result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) result += i + 1 == words.size() ? " or " : ", ";
    result += words[i];
  }
  return result;
}

std::string suggestion(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t longest_word = 64;
  if (word.size() > longest_word) return {};
  // One slip in a short word, and one more for every four letters. Two would turn `blur` into `lut`.
  const std::size_t most_slips = std::max<std::size_t>((word.size() + 2) / 4, 1);
  std::size_t best = longest_word;
  std::string result;
  for (const std::string& candidate : candidates) {
    const bool contains = std::min(word.size(), candidate.size()) >= 4 &&
                          (candidate.find(word) != std::string::npos || word.find(candidate) != std::string::npos);
    const std::size_t slips = edit_distance(word, candidate);
    const std::size_t distance = contains ? std::min<std::size_t>(slips, 2) : slips;
    if ((contains || slips <= most_slips) && distance < best && distance < word.size()) {
      best = distance;
      result = fmt::format("; did you mean '{}'?", candidate);
    }
  }
  return result;
}

bool same_name(std::string_view a, std::string_view b) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

int index_of(std::string_view word, std::span<const std::string> words, std::string_view what) {
  const auto found = std::ranges::find(words, lowercase(word));
  if (found == words.end()) throw Error(fmt::format("unknown {} '{}'; use {}", what, word, one_of(words)));
  return static_cast<int>(found - words.begin());
}

}  // namespace pixlane::core
