// Errors and notices on standard error.
#include "apps/cli/messages.hpp"

#include <cstdio>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>

#include "support/printable.hpp"

namespace pixlane::cli {
namespace {

void print_message(const char* kind, std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s: %s\n", kind, printable_lines(message).c_str());
}

}  // namespace

std::string printable_lines(std::string_view text) {
  std::string result;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    result += core::printable(text.substr(0, end)) + '\n';
  return result + core::printable(text);
}

// The standard library quotes a file's name as it is, line breaks included.
void report(const std::exception& error) {
  const bool quotes_names = dynamic_cast<const std::filesystem::filesystem_error*>(&error) != nullptr;
  print_message("error", quotes_names ? core::printable(error.what()) : error.what());
}

void notice(std::string_view message) { print_message("notice", message); }

std::function<void(std::string_view)> once_each(std::function<void(std::string_view)> listener) {
  struct Told {
    std::mutex mutex;
    std::set<std::string> notices;
  };
  return [listener = std::move(listener), told = std::make_shared<Told>()](std::string_view message) {
    const std::scoped_lock lock(told->mutex);
    if (told->notices.emplace(message).second) listener(message);
  };
}

}  // namespace pixlane::cli
