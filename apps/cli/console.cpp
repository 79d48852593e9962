// Standard error during a batch.
#include "apps/cli/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <utility>

#include "apps/cli/messages.hpp"
#include "support/printable.hpp"

namespace pixlane::cli {
namespace {

constexpr std::size_t notices_of_a_kind = 3;
constexpr std::size_t bar_width = 24;
constexpr std::chrono::milliseconds redraw_interval{100};

std::string clock_time(double seconds) {
  const long long whole = std::llround(seconds);
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

// A line that wrapped could not be erased.
std::size_t usable_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

}  // namespace

Console::Console() : terminal_(isatty(STDERR_FILENO) != 0) {}

Console::~Console() {
  erase();
  for (const auto& [cause, count] : causes_) {
    if (count > notices_of_a_kind)
      std::fprintf(stderr, "notice: %zu more file(s)%s\n", count - notices_of_a_kind, cause.c_str());
  }
}

void Console::error(const std::exception& error) {
  const std::scoped_lock lock(mutex_);
  erase();
  report(error);
  draw();
}

void Console::notice(const std::string& message) { line(fmt::format("notice: {}", message)); }

void Console::notice_of_file(const std::string& message) {
  std::unique_lock lock(mutex_);
  if (++causes_[message.substr(message.rfind("': ") + 1)] > notices_of_a_kind) return;
  lock.unlock();
  notice(message);
}

void Console::line(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  erase();
  std::fprintf(stderr, "%s\n", core::printable(text).c_str());
  draw();
}

void Console::start_progress(std::size_t total, const char* unit) {
  const std::scoped_lock lock(mutex_);
  if (!terminal_) return;
  unit_ = unit;
  total_ = total;
  start_ = Clock::now();
  draw();
}

void Console::advance(bool worked) {
  const std::scoped_lock lock(mutex_);
  ++done_;
  worked_ += worked ? 1 : 0;
  if (Clock::now() - drawn_ >= redraw_interval || done_ == total_) draw();
}

void Console::advance_within(std::string_view input, double share) {
  const std::scoped_lock lock(mutex_);
  if (!terminal_) return;
  if (share >= 1) {
    shares_.erase(std::string(input));
    return;
  }
  shares_[std::string(input)] = share;
  if (unit_ == nullptr) unit_ = "pages", total_ = 1;
  if (Clock::now() - drawn_ >= redraw_interval) draw();
}

bool Console::end_progress() {
  const std::scoped_lock lock(mutex_);
  erase();
  return std::exchange(unit_, nullptr) != nullptr;
}

void Console::erase() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1B[K", stderr);
}

void Console::draw() {
  if (unit_ == nullptr) return;
  drawn_ = Clock::now();
  double within = 0;
  for (const auto& [input, share] : shares_) within += share;
  const double done = static_cast<double>(done_) + within;
  const auto total = static_cast<double>(total_);
  std::string text = fmt::format("{} {}", done_, unit_);
  if (total_ > 0) {
    text = fmt::format("[{:<{}}] {}", std::string(static_cast<std::size_t>(bar_width * done / total), '#'), bar_width,
                       total_ > 1 ? fmt::format("{}/{} {}", done_, total_, unit_) : "");
  }
  if (within > 0) text += fmt::format("{}{:.0f}%", total_ > 1 ? ", " : "", std::floor(100 * done / total));
  if (worked_ > 0 || within > 0) {
    const double rate =
        (static_cast<double>(worked_) + within) / std::chrono::duration<double>(drawn_ - start_).count();
    if (within == 0) text += fmt::format(", {:.{}f}/s", rate, rate < 1 ? 2 : 1);
    if (total_ > 0) text += fmt::format(", {} left", clock_time((total - done) / rate));
  }
  std::fprintf(stderr, "\r%s\x1B[K", text.substr(0, usable_columns()).c_str());
  shown_ = true;
}

}  // namespace pixlane::cli
