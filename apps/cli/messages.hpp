// Errors and notices on standard error, and text that is safe to show on a terminal.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace pixlane::cli {

/// Text whose control characters, but for the ends of its lines, are made harmless.
std::string printable_lines(std::string_view text);

/// These print to stderr, as printable lines.
void report(const std::exception& error);
void notice(std::string_view message);

/// A listener that passes each notice on once, from any thread.
std::function<void(std::string_view)> once_each(std::function<void(std::string_view)> listener);

}  // namespace pixlane::cli
