// Sharing out short tasks among the host's threads.
#include "backends/interface/workers.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <stdexcept>
#include <vector>

namespace pixlane::test {
namespace {

TEST(Workers, RunEachTaskAtHomeOnceAndNeverShareASlot) {
  for (const int threads : {1, 2, 5, 64}) {
    const core::Workers workers(threads);
    for (const std::size_t tasks : {0, 1, 2, 3, 17, 10'000}) {
      std::vector<int> runs(tasks);
      std::vector<std::atomic<int>> users(workers.slots());
      workers.run_at_home(tasks, [&](std::size_t task, int slot) {
        EXPECT_EQ(users.at(slot)++, 0);
        ++runs.at(task);
        --users.at(slot);
      });
      EXPECT_THAT(runs, testing::Each(1)) << threads << " threads";
    }
  }
}

TEST(Workers, PassOnWhatATaskAtHomeThrows) {
  const auto body = [](std::size_t task, int /*slot*/) {
    if (task == 77) throw std::range_error("77");
  };
  EXPECT_THROW(core::Workers(0).run_at_home(100, body), std::range_error);
}

}  // namespace
}  // namespace pixlane::test
