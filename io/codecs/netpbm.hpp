// The text that starts PNM, PAM and PFM files: words, between spaces and comments.
#pragma once

#include <charconv>
#include <string>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

inline bool is_separator(char c) { return c == ' ' || (c >= '\t' && c <= '\r') || c == '#'; }

/// Whether a file starts with a P, one of `kinds`, and a separator.
inline bool has_netpbm_signature(std::string_view start, std::string_view kinds) {
  return start.size() >= 2 && start[0] == 'P' && kinds.find(start[1]) != std::string_view::npos &&
         (start.size() == 2 || is_separator(start[2]));
}

class Words {
 public:
  Words(Source& source, std::string_view format) : source_(source), format_(format) {}

  /// One whitespace byte, or a comment with its line break.
  void skip_separator() {
    if (source_.byte() == '#') skip_line();
  }

  void skip_line() {
    for (unsigned c = source_.byte(); c != '\n' && c != '\r';) c = source_.byte();
  }

  /// The next word, cut after `longest` bytes. It lasts until the source is next used.
  std::string_view word(std::size_t longest = 40) {
    while (source_.remaining() == 0 || is_separator(source_.peek(1)[0])) skip_separator();
    const std::string_view ahead = source_.peek(longest);
    std::size_t length = 1;
    while (length < ahead.size() && !is_separator(ahead[length])) ++length;
    return source_.take(length);
  }

  template <class T = std::uint32_t>
  T number() {
    const std::string_view text = word();
    T value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error == std::errc{} && end == text.end()) return value;
    if (source_.remaining() == 0 && text == "-") fail_truncated();
    fail_damaged(format_, fmt::format("'{}' is not a number, or is too large", text));
  }

  /// Passes the one separator between the header and `bytes` of samples. Some writers on Windows make it CR LF.
  void end_header(std::uint64_t bytes) {
    if (source_.peek(2) == "\r\n" && source_.remaining() == bytes + 2) source_.byte();
    skip_separator();
  }

 private:
  Source& source_;
  std::string_view format_;
};

}  // namespace pixlane::codecs
