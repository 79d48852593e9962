// Times and sizes as people read them.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace pixlane::core {

/// Three significant digits, and no exponent.
inline std::string rounded(double value, std::string_view unit) {
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

/// "4.20 us", "17.3 ms" or "1.32 s".
inline std::string time_text(double milliseconds) {
  if (milliseconds == 0) return "0";
  if (milliseconds < 0.9995) return rounded(milliseconds * 1e3, "us");
  return milliseconds < 999.5 ? rounded(milliseconds, "ms") : rounded(milliseconds / 1e3, "s");
}

/// "640 B", "99.5 MB".
inline std::string size_text(std::size_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1e3;
  for (const char* unit : {"kB", "MB", "GB"}) {
    if (value < 999.5) return rounded(value, unit);
    value /= 1e3;
  }
  return rounded(value, "TB");
}

/// "1 image", "3 images".
inline std::string counted(double count, std::string_view noun) {
  return fmt::format("{:.0f} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace pixlane::core
