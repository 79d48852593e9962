// A program ends cleanly wherever it keeps the library's objects, and whatever they are doing.
#include <unistd.h>

#include <chrono>
#include <cstdio>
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

// CUDA and NVRTC take from a third of a second to several to start.
TEST_P(Exit, IsCleanWhileAnotherThreadStartsTheBackend) {
  const auto work = [backend = GetParam()] {
    try {
      for (Engine engine({.backend = backend});;) std::ignore = engine.run(pipeline, apps::noise({60, 50, rgb8}, 1));
    } catch (const BackendError&) {
      pause();
    }
  };
  for (const int milliseconds : {1, 30, 100, 200, 400, 800}) {
    EXPECT_EXIT((std::thread(work).detach(), std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)),
                 std::exit(0)),
                testing::ExitedWithCode(0), "");
  }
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

// Streams are flushed after the static objects of all libraries have gone, so this is as late as a thread can come.
TEST(ExitOnTheCpu, IsCleanWhenThreadsAreFirstWantedAfterOneTbbHasEnded) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [](void* /*cookie*/, const char* /*bytes*/, std::size_t count) {
    const Image result = Engine({.backend = Backend::cpu, .threads = 2}).run("invert", flat({1000, 1000, gray8}, 5));
    if (result.bytes()[999] == std::byte{250}) std::ignore = ::write(STDERR_FILENO, "it still runs", 13);
    return static_cast<ssize_t>(count);
  };
  const cookie_io_functions_t functions{.read = nullptr, .write = run, .seek = nullptr, .close = nullptr};
  EXPECT_EXIT((std::fputc('x', fopencookie(nullptr, "w", functions)), std::exit(0)), testing::ExitedWithCode(0),
              "it still runs");
}

INSTANTIATE_TEST_SUITE_P(On, Exit, testing::Values(Backend::cpu, Backend::cuda), testing::PrintToStringParamName());

}  // namespace
}  // namespace pixlane::test
