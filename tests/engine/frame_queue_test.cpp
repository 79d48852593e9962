// The frame queue: order, bounds, failures and shutdown. These also run under ThreadSanitizer.
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <map>
#include <thread>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Status = FrameResult::Status;

Image small_frame(int value = 0) { return flat({8, 8, gray8}, value); }

// With `slow_pipeline` on the reference backend, it runs thousands of times as long as submitting takes.
const Image& slow_frame() {
  static const Image frame = apps::noise({400, 400, gray8}, 1);
  return frame;
}
constexpr const char* slow_pipeline = "gaussian(8)";

std::vector<FrameResult> drain(FrameQueue& queue) {
  queue.close();
  std::vector<FrameResult> results;
  while (std::optional<FrameResult> result = queue.next()) results.push_back(std::move(*result));
  return results;
}

template <class Member>
auto each(const std::vector<FrameResult>& results, Member FrameResult::* member) {
  std::vector<Member> values;
  values.reserve(results.size());
  for (const FrameResult& result : results) values.push_back(result.*member);
  return values;
}

class Frames : public OnEachBackend {};

TEST_P(Frames, FromManyThreadsComeBackInOrderToASlowConsumer) {
  constexpr int producers = 3;
  constexpr int frames_each = 20;
  const Pipeline pipeline = "box(3) | invert";
  const auto frame_for = [](int seed) { return apps::noise({seed % 3 == 0 ? 400 : 9 + seed, 200, gray8}, seed); };
  FrameQueue queue(engine(), pipeline, {.capacity = 4, .concurrency = 3, .timings = true});
  std::vector<std::future<std::map<std::uint64_t, int>>> threads(producers);
  for (int p = 0; p < producers; ++p) {
    threads[p] = std::async(std::launch::async, [&, p] {
      std::map<std::uint64_t, int> seeds;
      for (int seed = p * frames_each; seed < (p + 1) * frames_each; ++seed)
        seeds[queue.submit(frame_for(seed)).value()] = seed;
      return seeds;
    });
  }
  std::vector<FrameResult> results;
  while (results.size() < std::size_t{producers} * frames_each) {
    results.push_back(queue.next().value());
    if (results.size() % 8 == 0) std::this_thread::sleep_for(3ms);
  }
  std::map<std::uint64_t, int> seeds;
  for (auto& thread : threads) seeds.merge(thread.get());
  for (std::size_t i = 0; i < results.size(); ++i) {
    ASSERT_EQ(results[i].id, i);
    EXPECT_EQ(results[i].timings.backend, GetParam());
    EXPECT_TRUE(same(frame_for(seeds.at(i)), results[i].input));
    EXPECT_TRUE(same(reference_engine().run(pipeline, results[i].input), results[i].image));
  }
  EXPECT_FALSE(queue.next(1ms));
}

TEST_P(Frames, ThatFailReportTheirOwnErrorsAndTheRestGoOn) {
  const Image dark = small_frame(3);
  const Image input = small_frame(10);
  const Image output = small_frame();
  FrameQueue queue(engine(), "subtract(dark)", {.with = {{std::string("dark"), dark}}});
  ASSERT_TRUE(queue.submit(flat({9, 9, gray8}, 1)));
  ASSERT_TRUE(queue.submit(input, output));
  ASSERT_TRUE(queue.submit(Image()));
  ASSERT_TRUE(queue.submit(input, {}));
  const std::vector<FrameResult> results = drain(queue);
  ASSERT_THAT(each(results, &FrameResult::status),
              ElementsAre(Status::failed, Status::done, Status::failed, Status::done));
  EXPECT_THAT(message_of<PipelineError>([&] { std::rethrow_exception(results[0].error); }), HasSubstr("9x9"));
  EXPECT_THAT(message_of<ImageError>([&] { std::rethrow_exception(results[2].error); }), HasSubstr("null view"));
  EXPECT_TRUE(same(small_frame(7), output));
  EXPECT_TRUE(same(small_frame(7), results[3].image));
}

PIXLANE_ON_EACH_BACKEND(Frames);

TEST(AFullQueue, RefusesAndLeavesTheFrameWithItsOwner) {
  FrameQueue queue(reference_engine(), "invert", {.capacity = 2, .when_full = WhenFull::refuse});
  ASSERT_TRUE(queue.submit(small_frame()) && queue.submit(small_frame()));
  Image frame = small_frame(5);
  EXPECT_FALSE(queue.submit(std::move(frame)));
  EXPECT_EQ(queue.next()->id, 0U);
  EXPECT_EQ(queue.submit(std::move(frame)), 2U);  // NOLINT(bugprone-use-after-move): it was refused.
  EXPECT_TRUE(same(small_frame(250), drain(queue).back().image));
}

TEST(AFullQueue, BlocksUntilAResultIsTakenOrItCloses) {
  FrameQueue queue(reference_engine(), "invert", {.capacity = 1});
  ASSERT_TRUE(queue.submit(small_frame()));
  const auto submit = [&] { return queue.submit(small_frame()); };
  auto second = std::async(std::launch::async, submit);
  EXPECT_EQ(second.wait_for(30ms), std::future_status::timeout);
  EXPECT_EQ(queue.next()->id, 0U);
  EXPECT_EQ(second.get(), 1U);
  auto third = std::async(std::launch::async, submit);
  EXPECT_EQ(third.wait_for(30ms), std::future_status::timeout);
  queue.close();
  EXPECT_FALSE(third.get());
  EXPECT_THAT(each(drain(queue), &FrameResult::status), ElementsAre(Status::done));
}

TEST(AFullQueue, DropsTheOldestAndSaysWhich) {
  FrameQueue queue(reference_engine(), "invert", {.capacity = 3, .when_full = WhenFull::drop_oldest, .concurrency = 1});
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(queue.submit(small_frame(i)));
  const std::vector<FrameResult> results = drain(queue);
  ASSERT_EQ(results.size(), 50U);
  EXPECT_EQ(std::ranges::count(results, Status::dropped, &FrameResult::status), 47);
  for (std::size_t i = 0; i < results.size(); ++i) EXPECT_EQ(results[i].id, i);
  // One older frame may have been running when its turn to be dropped came.
  for (const int kept : {48, 49}) EXPECT_TRUE(same(small_frame(255 - kept), results[kept].image));
}

TEST(AFullQueue, NeverDropsAnUrgentFrameForABackgroundOne) {
  FrameQueue queue(reference_engine(), "invert", {.capacity = 1, .when_full = WhenFull::drop_oldest});
  ASSERT_TRUE(queue.submit(small_frame()) && queue.submit(small_frame(), Priority::urgent));
  EXPECT_FALSE(queue.submit(small_frame()));
  EXPECT_THAT(each(drain(queue), &FrameResult::status), testing::UnorderedElementsAre(Status::done, Status::dropped));
}

TEST(AnUrgentFrame, OvertakesTheBackgroundFramesThatWait) {
  FrameQueue queue(reference_engine(), slow_pipeline, {.concurrency = 1});
  for (int i = 0; i < 4; ++i) ASSERT_TRUE(queue.submit(slow_frame(), {}));
  ASSERT_EQ(queue.submit(small_frame(), Priority::urgent), 4U);
  ASSERT_EQ(queue.submit(small_frame(), Priority::urgent), 5U);
  std::vector<std::uint64_t> order = each(drain(queue), &FrameResult::id);
  EXPECT_EQ(order.back(), 3U);
  std::ranges::stable_partition(order, [](std::uint64_t id) { return id < 4; });
  EXPECT_THAT(order, ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST(Cancelling, SparesTheFramesThatRunAndHandsBackTheRest) {
  FrameQueue queue(reference_engine(), slow_pipeline, {.concurrency = 1});
  for (int i = 0; i < 6; ++i) ASSERT_TRUE(queue.submit(slow_frame().to({})));
  queue.cancel();
  EXPECT_FALSE(queue.submit(small_frame()));
  const std::vector<FrameResult> results = drain(queue);
  EXPECT_THAT(each(results, &FrameResult::id), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(results.back().status, Status::cancelled);
  EXPECT_TRUE(same(slow_frame(), results.back().input));
}

TEST(ShutdownUnderLoad, AccountsForEveryFrameOnce) {
  const Engine engine({.backend = Backend::cpu});
  const Image frame = apps::noise({300, 250, gray8}, 1);
  for (int round = 0; round < 36; ++round) {
    FrameQueue queue(engine, "box(3)", {.capacity = 1U + round % 4, .when_full = static_cast<WhenFull>(round % 3)});
    std::atomic<bool> stopped{false};
    std::atomic<std::uint64_t> accepted{0};
    const auto produce = [&](Priority priority) {
      for (int i = 0; !stopped; ++i, std::this_thread::yield())
        accepted += queue.submit(i % 5 == 0 ? ImageView() : frame.view(), {}, priority) ? 1 : 0;
    };
    const auto consume = [&] {
      std::vector<std::uint64_t> ids;
      while (const std::optional<FrameResult> result = queue.next()) ids.push_back(result->id);
      return ids;
    };
    std::array producers{std::thread(produce, Priority::background), std::thread(produce, Priority::urgent)};
    std::array consumers{std::async(std::launch::async, consume), std::async(std::launch::async, consume)};
    while (accepted < 10) std::this_thread::yield();
    round % 2 == 0 ? queue.close() : queue.cancel();
    stopped = true;
    for (std::thread& producer : producers) producer.join();
    std::vector<std::uint64_t> ids = consumers[0].get();
    std::ranges::copy(consumers[1].get(), std::back_inserter(ids));
    std::ranges::sort(ids);
    ASSERT_EQ(ids.size(), accepted);
    for (std::size_t i = 0; i < ids.size(); ++i) ASSERT_EQ(ids[i], i);
  }
}

TEST(ShutdownUnderLoad, ByTheDestructorLeavesTheOutputsAlone) {
  const Image output = flat(slow_frame().spec(), 0);
  {
    FrameQueue queue(reference_engine(), slow_pipeline, {.concurrency = 1});
    for (int i = 0; i < 6; ++i) ASSERT_TRUE(queue.submit(slow_frame(), i == 5 ? output.view() : ImageView()));
  }
  EXPECT_TRUE(same(flat(output.spec(), 0), output));
}

TEST(AFrameQueue, RefusesImpossibleOptions) {
  EXPECT_THAT(message_of<Error>([] { FrameQueue(reference_engine(), "invert", {.capacity = 0}); }),
              HasSubstr("capacity is 0"));
  EXPECT_THAT(message_of<Error>([] { FrameQueue(reference_engine(), "invert", {.concurrency = 0}); }),
              HasSubstr("concurrency 0"));
}

}  // namespace
}  // namespace pixlane::test
