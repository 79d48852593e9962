// Standard error during a batch: messages from any thread and, on a terminal, a progress bar below them.
#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <map>
#include <mutex>
#include <string>

namespace pixlane::cli {

class Console {
 public:
  Console();
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  /// These make their text harmless.
  void error(const std::exception& error);
  void notice(const std::string& message);
  /// A reader's notice, as `'name': cause`. One cause is shown a few times, and then only counted until the end.
  void notice_of_file(const std::string& message);
  void line(const std::string& text);

  /// Counts `unit`s, such as files; a `total` of 0 is unknown.
  void start_progress(std::size_t total, const char* unit);
  /// What was not `worked` on, but skipped, is no guide to the time left.
  void advance(bool worked = true);
  /// How much of an input's page is done. Without a count of files or pages, that has a bar of its own.
  void advance_within(std::string_view input, double share);
  /// Removes the bar, and returns whether there was one.
  bool end_progress();

 private:
  using Clock = std::chrono::steady_clock;

  void erase();
  void draw();

  std::mutex mutex_;
  std::map<std::string, std::size_t> causes_;
  bool terminal_;
  bool shown_ = false;
  const char* unit_ = nullptr;  // Null while there is no bar.
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  std::size_t worked_ = 0;
  std::map<std::string, double, std::less<>> shares_;  // Of the pages that are under way.
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace pixlane::cli
