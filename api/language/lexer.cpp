// Cuts pipeline text into tokens.
#include "api/language/lexer.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string_view>

#include "pixlane/error.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane::core {
namespace {

using namespace std::string_view_literals;
using Kind = Token::Kind;

constexpr std::string_view byte_order_mark = "\uFEFF";

// Web pages, word processors, joined files and DOS leave the rarer ones, and none of them shows.
constexpr std::array blanks{" "sv,      "\t"sv,     "\f"sv,     "\x1A"sv,   "\u00A0"sv,
                            "\u2009"sv, "\u200B"sv, "\u202F"sv, "\u3000"sv, byte_order_mark};

std::string to_utf8(std::string_view saved, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  std::string text(2 * saved.size(), '\0');
  char* from = const_cast<char*>(saved.data());
  char* to = text.data();
  std::size_t unread = saved.size();
  std::size_t room = text.size();
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread > 0) {
    throw PipelineError(
        fmt::format("the pipeline's text starts as {}, but cannot be read as that from byte {}; save "
                    "it as UTF-8",
                    encoding, saved.size() - unread));
  }
  text.resize(text.size() - room);
  return text;
}

// Why the character that starts `rest` has no place in a pipeline.
std::string complaint_about(std::string_view rest) {
  const std::size_t length = printable_length(rest);
  const std::string_view character = rest.substr(0, std::max<std::size_t>(length, 1));
  const auto is_among = [&](std::string_view set) {
    return length > 0 && set.find(character) != std::string_view::npos;
  };
  if (is_among("\"'\u2018\u2019\u201C\u201D")) return "quoted strings are reserved; write the word without quotes";
  if (rest[0] == '\0') return "unexpected NUL byte, as in UTF-16 without a byte-order mark; save the text as UTF-8";
  if (rest.starts_with("//")) return "unexpected '//'; a comment starts with '#'";
  if (rest[0] == '\\') return "unexpected '\\'; a line goes on by itself after a '|' or inside brackets";
  if (is_among("*/<>^&!")) return fmt::format("unexpected '{}'; {}", character, arithmetic_hint);
  if (length == 1) return fmt::format("unexpected '{}'", character);
  return fmt::format("unexpected '{}'; outside comments, pipeline text is plain ASCII{}", printable(character),
                     is_among("\u2212\u2013\u2014") ? ", and a minus is '-'"
                                                    : (is_among("\u00D7\u00B7") ? ", and a product takes '*'" : ""));
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c); }

class Lexer {
 public:
  Lexer(const std::shared_ptr<const std::string>& text, Tokens::Grammar grammar) : shared_(text), text_(*text) {
    // An expression by itself reads as if it stood between a formula's brackets, which nothing closes.
    if (grammar == Tokens::Grammar::expression) brackets_ = std::numeric_limits<int>::max() / 2, formula_brackets_ = 0;
  }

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

  [[nodiscard]] std::size_t after_blanks(std::size_t at) const {
    while (true) {
      const auto* blank = std::ranges::find_if(blanks, [&](auto kind) { return text_.substr(at).starts_with(kind); });
      if (blank == blanks.end()) return at;
      at += blank->size();
    }
  }

  [[nodiscard]] bool comma_joins_digits(std::size_t at) const {
    return at > 0 && at + 1 < text_.size() && text_[at] == ',' && is_digit(text_[at - 1]) && is_digit(text_[at + 1]);
  }

  // Of the number from `start` to `stop`. Three or more in a row, as in [1,2,1], are plainly a list.
  [[nodiscard]] std::optional<double> with_decimal_comma(std::size_t start, std::size_t stop) const {
    if (!comma_joins_digits(stop) || (start > 0 && comma_joins_digits(start - 1))) return std::nullopt;
    const std::size_t end = std::min(text_.find_first_not_of("0123456789.", stop + 1), text_.size());
    std::string joined(text_.substr(start, end - start));
    if (comma_joins_digits(end) || joined.find_first_of(".eE") != std::string::npos) return std::nullopt;
    joined[stop - start] = '.';
    double value = 0;
    std::from_chars(joined.data() + (joined[0] == '+' ? 1 : 0), joined.data() + joined.size(), value);
    return value;
  }

  [[nodiscard]] std::size_t end_of_word(std::size_t at) const {
    return std::find_if_not(text_.begin() + at, text_.end(), is_word_character) - text_.begin();
  }

  void step() {
    const char c = text_[position_];
    if (const std::size_t next = after_blanks(position_); next > position_) {
      position_ = next;
    } else if (c == '#') {
      position_ = std::min(text_.find_first_of("\r\n", position_), text_.size());
    } else if (c == '\n' || c == '\r') {
      const bool continues = brackets_ > 0 || (!tokens_.empty() && tokens_.back().is('|'));
      add(Kind::end_of_statement, position_ + 1);
      if (continues) tokens_.pop_back();
    } else if (c == ';') {
      add(Kind::end_of_statement, position_ + 1);
    } else if (formula_brackets_ && operator_length() > 0) {
      add(Kind::symbol, position_ + operator_length());
    } else if (is_digit(c) || c == '.' || c == '-' || c == '+') {
      number();
    } else if (is_word_character(c)) {
      add(Kind::word, end_of_word(position_));
    } else if (c == '$') {
      const std::size_t end = end_of_word(position_ + 1);
      if (end == position_ + 1 || is_digit(text_[position_ + 1])) fail("a variable is a '$' and a name, as in $gain");
      add(Kind::variable, end);
    } else {
      symbol(c);
    }
  }

  // The parser has something to say even of those that a formula lacks. 0 if there is none here.
  [[nodiscard]] std::size_t operator_length() const {
    const std::string_view rest = text_.substr(position_);
    constexpr std::array pairs{"<="sv, ">="sv, "=="sv, "!="sv, "**"sv, "//"sv, "&&"sv, "||"sv};
    if (std::ranges::count(pairs, rest.substr(0, 2)) != 0) return 2;
    if (rest[0] == '.') return rest.size() > 1 && is_digit(rest[1]) ? 0 : 1;
    return "+-*/<>%^&|!~?:"sv.find(rest[0]) != std::string_view::npos ? 1 : 0;
  }

  void number() {
    const char* end_of_text = text_.data() + text_.size();
    const char* sign = text_.data() + position_;
    const char* digits = sign + (*sign == '+' || *sign == '-' ? 1 : 0);
    if (digits != end_of_text && *digits == '$') fail("a variable takes no sign; give it the value that you want");
    if (digits == end_of_text || (!is_digit(*digits) && *digits != '.'))
      fail(fmt::format("expected a number; {}", arithmetic_hint));
    double value = 0;
    const auto [end, error] = std::from_chars(digits, end_of_text, value);
    if (error == std::errc::result_out_of_range) fail("this number is out of range");
    if (error != std::errc{} || (end != end_of_text && (is_word_character(*end) || *end == '.'))) {
      fail(fmt::format("this is not a number; write one as 32, -0.5, 1e-3 or 50%, and {}",
                       formula_brackets_ ? "a product as 2 * v" : "a size as [5, 3]"));
    }
    const std::size_t stop = end - text_.data();
    const std::size_t next = after_blanks(stop);
    const bool percent = text_.substr(next).starts_with('%');
    const std::optional<double> other_reading = with_decimal_comma(position_, stop);
    add(percent ? Kind::percent : Kind::number, percent ? next + 1 : stop, *sign == '-' ? -value : value);
    tokens_.back().with_decimal_comma = other_reading;
  }

  void symbol(char c) {
    if ("|()[],="sv.find(c) == std::string_view::npos) fail(complaint_about(text_.substr(position_)));
    if (c == '(' && !formula_brackets_ && !tokens_.empty() && tokens_.back().text == "formula")
      formula_brackets_ = brackets_;
    if (c == '(' || c == '[') ++brackets_;
    if (c == ')' || c == ']') --brackets_;
    if (formula_brackets_ == brackets_) formula_brackets_.reset();
    while (c == '|' && !tokens_.empty() && (tokens_.back().text == "\n" || tokens_.back().text == "\r")) {
      tokens_.pop_back();
    }
    add(Kind::symbol, position_ + 1);
  }

  std::shared_ptr<const std::string> shared_;
  std::string_view text_;
  std::size_t position_ = 0;
  int brackets_ = 0;
  std::optional<int> formula_brackets_;  // Inside a formula: how many are open outside it.
  std::vector<Token> tokens_;
};

// The text as UTF-8 without a byte-order mark, with LF for each lone CR.
std::string as_plain_text(std::string_view saved) {
  // Room for four 16-bit tables.
  constexpr std::size_t max_text_bytes = std::size_t{4} << 20;
  if (saved.size() > max_text_bytes)
    throw PipelineError(fmt::format("the pipeline's text is too long; the limit is {} bytes", max_text_bytes));
  std::string text;
  if (saved.starts_with("\xFF\xFE\0\0"sv) || saved.starts_with("\0\0\xFE\xFF"sv)) {
    text = to_utf8(saved, "UTF-32");
  } else if (saved.starts_with("\xFF\xFE") || saved.starts_with("\xFE\xFF")) {
    text = to_utf8(saved, "UTF-16");
  } else {
    text = saved.substr(saved.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  }
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

}  // namespace

Tokens::Tokens(std::string_view saved, Grammar grammar)
    : text_(std::make_shared<const std::string>(as_plain_text(saved))), tokens_(Lexer(text_, grammar).run()) {}

bool Tokens::accept(char symbol) {
  const bool found = next().is(symbol);
  if (found) take();
  return found;
}

const Token& Tokens::word(std::string_view what) {
  if (next().kind != Kind::word) expected(what);
  return take();
}

void Tokens::expected(std::string_view what) const {
  const bool ended = next().kind == Kind::end_of_text || next().kind == Kind::end_of_statement;
  fail(next(), ended ? fmt::format("expected {} here", what) : fmt::format("expected {}, not '{}'", what, next().text));
}

}  // namespace pixlane::core
