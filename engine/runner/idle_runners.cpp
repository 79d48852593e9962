// The runners of an engine's recent one-off runs. What is dropped is destroyed after the lock is released, since
// freeing GPU memory can wait.
#include "engine/runner/idle_runners.hpp"

#include <algorithm>

#include "support/forks.hpp"
#include "support/resources.hpp"

namespace pixlane::engine {
namespace {

constexpr std::size_t most_runners = 8;
constexpr std::size_t most_bytes = std::size_t{128} << 20;
// A loop over one large image would spend a third of its time on fresh pages, so the latest runner may be larger.
constexpr std::size_t most_bytes_of_latest = std::size_t{1} << 30;

}  // namespace

// A parsed number takes about a hundred bytes, and at least three characters.
std::size_t IdleRunners::Entry::bytes() const { return runner.memory_held() + 32 * key.text.size(); }

IdleRunners::Taken IdleRunners::take(const Key& key) {
  Taken taken;
  Taken dropped;
  const auto lock = core::fork_safe_lock();
  if (const auto found = std::ranges::find(idle_, key, &Entry::key); found != idle_.end()) {
    taken.splice(taken.end(), idle_, found);
  } else {
    trim(0, dropped);
  }
  return taken;
}

void IdleRunners::put_back(Taken taken) {
  const std::size_t most_for_latest =
      taken.front().bytes() > most_bytes ? std::min<std::size_t>(most_bytes_of_latest, core::available_bytes() / 8) : 0;
  const auto lock = core::fork_safe_lock();
  idle_.splice(idle_.begin(), taken);
  trim(most_for_latest, taken);
}

void IdleRunners::trim(std::size_t most_for_latest, Taken& dropped) {
  std::size_t bytes = 0;
  std::size_t count = 0;
  for (auto next = idle_.begin(); next != idle_.end();) {
    const auto entry = next++;
    const bool exempt = count == 0 && entry->bytes() <= most_for_latest;
    if (exempt || (count < most_runners && bytes + entry->bytes() <= most_bytes)) {
      bytes += exempt ? 0 : entry->bytes();
      ++count;
    } else {
      dropped.splice(dropped.end(), idle_, entry);
    }
  }
}

}  // namespace pixlane::engine
