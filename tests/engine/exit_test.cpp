// A program ends cleanly wherever it keeps the library's objects, and whatever they are doing.
#include <cstdlib>
#include <thread>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

const char* const pipeline = "gray | gaussian(9) | clahe | rotate(5, sampler=hardware)";

// One of each, all used, and with frames still in the queue.
struct Objects {
  void use(Backend backend) {
    engine.emplace(EngineOptions{.backend = backend});
    host = apps::noise({600, 500, rgb8}, 1);
    input = host.to({backend == Backend::cuda ? Memory::device : Memory::pageable});
    plan = engine->prepare(pipeline, input.spec());
    output = Image(plan->output_spec(), {backend == Backend::cuda ? Memory::pinned : Memory::pageable});
    plan->run(input, output);
    engine->run(pipeline, host, output);
    queue.emplace(*engine, pipeline, FrameQueueOptions{.capacity = 64});
    for (int i = 0; i < 64; ++i) std::ignore = queue->submit(host, {});
  }

  std::optional<Engine> engine;
  Image host, input, output;
  std::optional<Plan> plan;
  std::optional<FrameQueue> queue;
};

// It is made before CUDA starts, and so destroyed after CUDA has ended.
Objects global_objects;

struct LastWords {
  ~LastWords() {
    if (engine && engine->run("color(rgb) | invert", flat({4, 4, gray8}, 5)).bytes()[0] == std::byte{250})
      std::fputs("it still runs", stderr);
  }
  std::optional<Engine> engine;
} last_words;

class Exit : public OnEachBackend {
 protected:
  Exit() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  template <class Before>
  static void expect_clean(const Before& before, const char* message = "") {
    EXPECT_EXIT((before(), std::exit(0)), testing::ExitedWithCode(0), message);
  }
};

TEST_P(Exit, IsCleanWithGlobalObjects) {
  expect_clean([] { global_objects.use(GetParam()); });
}

TEST_P(Exit, IsCleanWithStaticObjects) {
  expect_clean([] {
    static Objects filled_later;
    filled_later.use(GetParam());
    static Objects made_later;
    made_later.use(GetParam());
  });
}

TEST_P(Exit, IsCleanWithThreadLocalObjects) {
  const auto use = [] {
    thread_local Objects objects;
    objects.use(GetParam());
  };
  expect_clean([&] {
    std::thread(use).join();
    use();
  });
}

TEST_P(Exit, LetsAGlobalDestructorRunAPipeline) {
  expect_clean(
      [] {
        const Image image =
            flat({4, 4, gray8}, 5).to({GetParam() == Backend::cuda ? Memory::device : Memory::pageable});
        std::ignore = last_words.engine.emplace().run("color(rgb) | invert", image);
      },
      "it still runs");
}

INSTANTIATE_TEST_SUITE_P(On, Exit, testing::Values(Backend::cpu, Backend::cuda), testing::PrintToStringParamName());

}  // namespace
}  // namespace pixlane::test
