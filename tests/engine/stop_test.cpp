// Stopping long calls.
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

// Each of these would take minutes, so one that cannot be stopped fails by not throwing.
TEST(StopScope, EndsALongRunOfEachKindOfKernelAndLeavesTheEngineUsable) {
  const Image image = apps::noise({700, 700, gray32f}, 1);
  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    for (const int threads : {1, 4}) {
      const Engine engine({.backend = backend, .threads = threads});
      for (const char* text :
           {"bilateral(200, 25)", "dilate(601, disk, 2000)", "median(1201) | median(1201) | median(1201)"}) {
        std::atomic<bool> stop{false};
        const std::jthread stopper([&] {
          std::this_thread::sleep_for(std::chrono::milliseconds(30));
          stop = true;
        });
        const StopScope scope(&stop);
        EXPECT_THROW(std::ignore = engine.run(text, image), Stopped) << text;
      }
      EXPECT_TRUE(same(image, engine.run("flip(x) | flip(x)", image)));
    }
  }
}

class StoppedPlans : public OnEachBackend {};

TEST_P(StoppedPlans, RunAgain) {
  const Image image = apps::noise({300, 200, rgb8}, 1);
  Plan plan = engine().prepare("gray | box(3)", image.spec());
  const Image result(plan.output_spec());
  std::atomic<bool> stop{true};
  const StopScope scope(&stop);
  EXPECT_THROW(plan.run(image, result), Stopped);
  stop = false;
  plan.run(image, result);
  EXPECT_TRUE(same(reference_engine().run("gray | box(3)", image), result));
}

PIXLANE_ON_EACH_BACKEND(StoppedPlans);

TEST(StopScope, EndsReadingAndWritingAndLeavesTheFileAsItWas) {
  const Scratch folder;
  for (const char* name : {"a.png", "a.jpg", "a.tif", "a.ppm", "a.npy", "a.bmp", "a.webp"}) {
    write(folder / name, apps::noise({64, 64, rgb8}, 1));
    const std::string before = content_of(folder / name);
    const std::atomic<bool> stop{true};
    const StopScope scope(&stop);
    EXPECT_THROW(write(folder / name, apps::noise({64, 64, rgb8}, 2)), Stopped) << name;
    EXPECT_THROW(read(folder / name), Stopped) << name;
    EXPECT_EQ(content_of(folder / name), before) << name;
  }
}

}  // namespace
}  // namespace pixlane::test
