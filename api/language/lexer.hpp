// Cuts pipeline text into tokens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::core {

struct Token {
  enum class Kind : std::uint8_t { word, variable, number, percent, symbol, end_of_statement, end_of_text };

  Kind kind = Kind::end_of_text;
  std::size_t offset = 0;
  std::string text{};  ///< A word in lower case, or what was written.
  double number = 0;
  /// For the `1` of a lone `1,5`: its value if that is a decimal comma.
  std::optional<double> with_decimal_comma{};

  [[nodiscard]] bool is(char symbol) const { return kind == Kind::symbol && text[0] == symbol; }
};

/// The text as UTF-8 without a byte-order mark, with LF for each lone CR. A mark may also announce UTF-16 or UTF-32.
std::string as_plain_text(std::string_view saved);

/// The last token is `end_of_text`. A line break ends a statement, except inside brackets or beside a `|`.
std::vector<Token> tokenize(const std::shared_ptr<const std::string>& text);

}  // namespace pixlane::core
