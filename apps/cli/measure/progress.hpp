// One line on a terminal that says how far a measurement has come.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

namespace pixlane::cli {

/// It writes nothing unless stderr is a terminal, and wipes its line at the end.
class Progress {
 public:
  Progress() = default;
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// `share` is from 0 to 1.
  void show(double share, std::string_view doing) const {
    constexpr int width = 24;
    const int filled = std::clamp(static_cast<int>(share * width), 0, width);
    if (on_terminal_) fmt::print(stderr, "\r[{:#<{}}{:<{}}] {}\x1b[K", "", filled, "", width - filled, doing);
  }

  void clear() const {
    if (on_terminal_) std::fputs("\r\x1b[K", stderr);
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace pixlane::cli
