// Keeping other people's text, such as file names, from acting on a terminal.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace pixlane::core {

/// The length of the UTF-8 character that starts `text`; 0 if it is malformed, a control, or reorders what follows.
inline std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const char32_t least = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  const bool refused = within(0xD800, 0xDFFF) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return within(least, 0x10FFFF) && !refused ? length : 0;
}

/// `text` as one line of valid UTF-8, with every other byte written as `\xNN`.
inline std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : fmt::format("\\x{:02X}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(length > 0 ? length : 1);
  }
  return result;
}

/// A name in quotes, with nothing in it that a terminal would obey.
inline std::string in_quotes(const std::string& name) { return fmt::format("'{}'", printable(name)); }

}  // namespace pixlane::core
