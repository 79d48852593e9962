// Decoding and encoding one page on several threads. A call starts its own, which its milliseconds of work repay, and
// which leaves nothing for a fork or the end of the process to trip over.
#include "io/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "pixlane/stop.hpp"
#include "support/resources.hpp"

namespace pixlane::codecs {
namespace {

std::atomic<int> helpers_at_work{0};

}  // namespace

int thread_count(int asked) {
  static const int processors = core::available_processors();
  return asked > 0 ? std::min(asked, processors) : processors;
}

void in_parallel(int threads, std::size_t tasks, const std::function<void(std::size_t task, int slot)>& body) {
  std::atomic<std::size_t> next{0};
  std::mutex mutex;
  std::size_t first_failed = tasks;
  std::exception_ptr failure;
  const auto work = [&, stop = StopScope::flag()](int slot) {
    const StopScope scope(stop);
    for (std::size_t task = next++; task < tasks; task = next++) {
      try {
        throw_if_stopped();
        body(task, slot);
      } catch (...) {
        next = tasks;
        const std::scoped_lock lock(mutex);
        if (task < first_failed) first_failed = task, failure = std::current_exception();
      }
    }
  };
  // There are enough for one decoder and one encoder. The files of a batch keep the processors busy without more.
  const int most_helpers = 2 * (thread_count(0) - 1);
  const std::size_t team = std::min<std::size_t>(thread_count(threads), tasks);
  std::vector<std::jthread> helpers;
  helpers.reserve(team);
  try {
    for (; helpers.size() + 1 < team && helpers_at_work < most_helpers; ++helpers_at_work)
      helpers.emplace_back(work, static_cast<int>(helpers.size()) + 1);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): those that have started do the work.
  }
  work(0);
  helpers_at_work -= static_cast<int>(helpers.size());
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pixlane::codecs
