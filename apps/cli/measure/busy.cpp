// The load average lags, and in a container it is the whole host's. So every processor is asked for, to see what comes.
#include "apps/cli/measure/busy.hpp"

#include <fmt/core.h>

#include <ctime>
#include <thread>
#include <vector>

#include "apps/cli/messages.hpp"
#include "support/resources.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::cli {
namespace {

double share_of_processors() {
  constexpr double spin_ms = 100;
  const int processors = core::available_processors();
  const std::clock_t before = std::clock();
  const core::Stopwatch stopwatch;
  {
    std::vector<std::jthread> threads(processors);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        while (stopwatch.milliseconds() < spin_ms) continue;
      });
    }
  }
  return 1e3 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / (spin_ms * processors);
}

}  // namespace

bool warn_if_busy() {
  constexpr double enough = 0.85;
  // New threads can share a processor for a while, so an idle machine gets a second try.
  if (share_of_processors() >= enough) return false;
  const double share = share_of_processors();
  if (share >= enough) return false;
  notice(fmt::format(
      "this machine is busy: other work takes {:.0f}% of its processors' time, so the times will be too long",
      100 * (1 - share)));
  return true;
}

}  // namespace pixlane::cli
