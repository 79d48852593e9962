// What the plot and the report of `pixlane crossover` share.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "apps/cli/messages.hpp"

namespace pixlane::cli {

/// For each of a sweep's ways; they stay apart for the colour-blind.
constexpr std::array<std::string_view, 4> way_colors{"#333b45", "#d55e00", "#0072b2", "#009e73"};

/// Text that stays text in HTML and SVG, in an element or in a quoted attribute.
inline std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable_lines(text)) {
    const std::size_t special = std::string_view("&<>\"'").find(c);
    constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    result += special == std::string_view::npos ? std::string_view(&c, 1) : entities.at(special);
  }
  return result;
}

}  // namespace pixlane::cli
