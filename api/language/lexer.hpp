// Cuts pipeline text into tokens.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/language/call.hpp"

namespace pixlane::core {

struct Token {
  enum class Kind : std::uint8_t { word, variable, number, percent, symbol, end_of_statement, end_of_text };

  Kind kind = Kind::end_of_text;
  std::size_t offset = 0;
  std::string text{};  ///< A word in lower case, or what was written.
  double number = 0;
  /// For the `1` of a lone `1,5`: its value if that is a decimal comma.
  std::optional<double> with_decimal_comma{};

  [[nodiscard]] bool is(char symbol) const { return is(std::string_view(&symbol, 1)); }
  [[nodiscard]] bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
};

/// What is said of an operator outside a formula.
constexpr std::string_view arithmetic_hint =
    "arithmetic belongs in a formula, as in formula((nir - red) / (nir + red))";

/// The tokens of a text, and a place among them.
///
/// The last token is `end_of_text`. A line break ends a statement, except inside brackets or beside a `|`. Between the
/// brackets of `formula`, operators are symbols, and so are signs.
class Tokens {
 public:
  enum class Grammar : std::uint8_t { pipeline, expression };

  /// `saved` is UTF-8, or starts with a byte-order mark.
  Tokens(std::string_view saved, Grammar grammar);

  [[nodiscard]] const Token& next(std::size_t ahead = 0) const {
    return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[std::min(position_++, tokens_.size() - 1)]; }
  bool accept(char symbol);
  const Token& word(std::string_view what);

  [[nodiscard]] Place place(const Token& token) const { return {text_, token.offset}; }
  [[noreturn]] void fail(const Token& token, const std::string& message) const { place(token).fail(message); }
  [[noreturn]] void expected(std::string_view what) const;

 protected:
  std::shared_ptr<const std::string> text_;
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
};

}  // namespace pixlane::core
