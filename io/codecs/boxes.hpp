// The boxes that AVIF and other HEIF files are made of.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "io/source.hpp"

namespace pixlane::codecs {

/// Whether the main brand, or one that the file is compatible with, is among these.
inline bool has_brand(std::string_view start, std::initializer_list<std::string_view> brands) {
  constexpr std::size_t first_brand = 8;
  if (start.size() < first_brand || start.substr(4, 4) != "ftyp") return false;
  const std::string_view box = start.substr(0, number_from(start.substr(0, 4), true));
  for (std::size_t at = first_brand; at < box.size(); at += 4) {
    if (std::ranges::count(brands, box.substr(at, 4)) > 0) return true;
  }
  return false;
}

/// Throws unless each box at the top of the file ends within it. The libraries look only at those that they need.
inline void require_whole_boxes(Source& source) {
  for (std::uint64_t start = 0; start + 8 <= source.size();) {
    source.seek(start);
    std::uint64_t length = number_from(source.take(4), true);
    const std::string type(source.take(4));
    // Phones append data of their own.
    if (!std::ranges::all_of(type, [](char c) { return c >= 'a' && c <= 'z'; })) return;
    if (length == 1) length = number_from(source.take(8), true);
    if (length < 8) return;
    source.seek(start);
    source.require(length);
    start += length;
  }
}

}  // namespace pixlane::codecs
