// Cuts pipeline text into tokens.
#include "api/src/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string_view>

#include "api/src/call.hpp"
#include "api/src/words.hpp"

namespace pixlane::core {
namespace {

using Kind = Token::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c); }

class Lexer {
 public:
  explicit Lexer(const std::shared_ptr<const std::string>& text) : shared_(text), text_(*text) {}

  std::vector<Token> run() {
    while (position_ < text_.size()) step();
    tokens_.push_back({.kind = Kind::end_of_text, .offset = text_.find_last_not_of(" \t\r\n") + 1});
    return std::move(tokens_);
  }

 private:
  [[noreturn]] void fail(const std::string& message) const { Place{shared_, position_}.fail(message); }

  void add(Kind kind, std::size_t end, double number = 0) {
    tokens_.push_back({kind, position_, lowercase(text_.substr(position_, end - position_)), number});
    position_ = end;
  }

  void step() {
    const char c = text_[position_];
    if (c == ' ' || c == '\t') {
      ++position_;
    } else if (c == '#') {
      position_ = std::min(text_.find_first_of("\r\n", position_), text_.size());
    } else if (c == '\n' || c == '\r') {
      const bool continues = brackets_ > 0 || (!tokens_.empty() && tokens_.back().is('|'));
      add(Kind::end_of_statement, position_ + 1);
      if (continues) tokens_.pop_back();
    } else if (c == ';') {
      add(Kind::end_of_statement, position_ + 1);
    } else if (is_digit(c) || c == '.' || c == '-' || c == '+') {
      number();
    } else if (is_word_character(c)) {
      add(Kind::word, std::find_if_not(text_.begin() + position_, text_.end(), is_word_character) - text_.begin());
    } else {
      symbol(c);
    }
  }

  void number() {
    const char* end_of_text = text_.data() + text_.size();
    const char* sign = text_.data() + position_;
    const char* digits = sign + (*sign == '+' || *sign == '-' ? 1 : 0);
    if (digits == end_of_text || (!is_digit(*digits) && *digits != '.')) fail("expected a number");
    double value = 0;
    const auto [end, error] = std::from_chars(digits, end_of_text, value);
    if (error == std::errc::result_out_of_range) fail("this number is out of range");
    if (error != std::errc{} || (end != end_of_text && (is_word_character(*end) || *end == '.'))) {
      fail("this is not a number; write one as 32, -0.5, 1e-3 or 50%, and a size as [5, 3]");
    }
    const std::size_t stop = end - text_.data();
    const std::size_t next = text_.find_first_not_of(" \t", stop);
    const bool percent = next != std::string_view::npos && text_[next] == '%';
    add(percent ? Kind::percent : Kind::number, percent ? next + 1 : stop, *sign == '-' ? -value : value);
  }

  void symbol(char c) {
    if (c == '"' || c == '\'') fail("quoted strings are reserved; write the word without quotes");
    if (std::string_view("|()[],=").find(c) == std::string_view::npos) {
      fail(c > ' ' && c <= '~' ? fmt::format("unexpected '{}'", c)
                               : fmt::format("unexpected byte 0x{:02X}; outside comments, pipeline text is plain ASCII",
                                             static_cast<unsigned char>(c)));
    }
    if (c == '(' || c == '[') ++brackets_;
    if (c == ')' || c == ']') --brackets_;
    while (c == '|' && !tokens_.empty() && (tokens_.back().text == "\n" || tokens_.back().text == "\r")) {
      tokens_.pop_back();
    }
    add(Kind::symbol, position_ + 1);
  }

  std::shared_ptr<const std::string> shared_;
  std::string_view text_;
  std::size_t position_ = 0;
  int brackets_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const std::string>& text) { return Lexer(text).run(); }

}  // namespace pixlane::core
