// Engines and plans: what they refuse, and what they promise about threads, forks and floating-point modes.
#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

class Plans : public OnEachBackend {};

TEST_P(Plans, RefuseViewsThatAreNotWhatTheyExpect) {
  const Image input = flat({8, 4, rgb8}, 1);
  const Image output({4, 2, gray8});
  Plan plan = engine().prepare("gray | tile_max(2)", input.spec());
  EXPECT_EQ(plan.output_spec(), output.spec());
  const auto error = [&](const ImageView& from, const ImageView& to) {
    return message_of<ImageError>([&] { plan.run(from, to); });
  };
  EXPECT_THAT(error({}, output), HasSubstr("the input is a null view"));
  EXPECT_THAT(error(input, {}), HasSubstr("the output is a null view"));
  EXPECT_EQ(error(input, output.view().region({0, 0, 3, 2})), "the output is 3x2 gray8, but it should be 4x2 gray8");
  EXPECT_EQ(error(Image({8, 4, bgr8}), output), "the input is 8x4 bgr8, but it should be 8x4 rgb8");
  EXPECT_THAT(error(input, output.view().read_only()), HasSubstr("read-only"));
  EXPECT_THAT(message_of<ImageError>([&] { plan.run(input, {3, 0, 4, 2}, output); }), HasSubstr("not inside"));
}

TEST_P(Plans, RefuseAnOutputThatOverlapsAnInputButNotOneBesideIt) {
  const Image image = image_of("gray8", {{1, 2, 0, 0}, {3, 4, 0, 0}});
  const ImageView left = image.view().region({0, 0, 2, 2});
  const ImageView right = image.view().region({2, 0, 2, 2});
  const auto error = [&](const ImageView& output, const RunOptions& options = {}) {
    return message_of<ImageError>([&] { engine().run("invert", left, output, options); });
  };
  EXPECT_THAT(error(left), HasSubstr("overlaps an input"));
  EXPECT_THAT(error(image.view().region({1, 0, 2, 2})), HasSubstr("overlaps an input"));
  EXPECT_THAT(error(ImageView(image.view().address(1, 1), left.spec(), {.row_stride = -3})),
              HasSubstr("overlaps an input"));
  EXPECT_THAT(error(right, {.with = {{"other", right}}}), HasSubstr("overlaps an input"));
  engine().run("invert", left, right);
  EXPECT_TRUE(same(image_of("gray8", {{1, 2, 254, 253}, {3, 4, 252, 251}}), image));
}

TEST_P(Plans, TakeFurtherInputsByName) {
  const Image input = image_of("bgr8", {{10, 20, 30}});
  const Image dark = image_of("rgb16", {{1, 2, 3}});
  const Image gain = image_of("gray32f", {{2}});
  Plan plan =
      engine().prepare("subtract(dark) | multiply(gain)", input.spec(), {{"gain", gain.spec()}, {"Dark", dark.spec()}});
  const Image output(plan.output_spec());
  plan.run(input, output, {.with = {{"DARK", dark}, {"gain", gain}}});
  EXPECT_TRUE(same(image_of("bgr8", {{14, 36, 58}}), output));
  EXPECT_THAT(message_of<ImageError>([&] { plan.run(input, output, {.with = {{"gain", gain}}}); }),
              HasSubstr("an input named 'Dark'"));
  EXPECT_THAT(message_of<ImageError>([&] { plan.run(input, output, {.with = {{"gain", dark}, {"dark", dark}}}); }),
              HasSubstr("input 'gain' is 1x1 rgb16"));
}

TEST_P(Plans, RunManyImagesInOneCallAndTimeThem) {
  for (const char* text : {"gray | tile_median(8)", "tile_max(2) | invert"}) {
    Plan plan = engine().prepare(text, {301, 200, rgb8});
    std::vector<Image> inputs;
    std::vector<Image> outputs;
    for (int i = 0; i < 5; ++i) {
      inputs.push_back(apps::noise(plan.input_spec(), i));
      outputs.emplace_back(plan.output_spec());
    }
    Timings timings;
    plan.run(std::vector<ImageView>(inputs.begin(), inputs.end()),
             std::vector<ImageView>(outputs.begin(), outputs.end()), {.timings = &timings});
    for (int i = 0; i < 5; ++i) EXPECT_TRUE(same(reference_engine().run(text, inputs[i]), outputs[i]));
    EXPECT_EQ(timings.backend, GetParam());
    EXPECT_GT(timings.compute_ms, 0);
    EXPECT_GE(timings.total_ms, timings.compute_ms);
    EXPECT_EQ(timings.upload_ms > 0 && timings.download_ms > 0, GetParam() == Backend::cuda);
  }
}

TEST_P(Plans, AreNotNeededForABatchOfDifferingImages) {
  const Pipeline pipeline = "box(3) | resize(shorter=16) | gamma(2)";
  std::vector<Image> inputs(12);
  for (int i = 0; i < 12; ++i) {
    const Memory memory = GetParam() == Backend::cuda ? static_cast<Memory>(i % 3) : Memory::pageable;
    inputs[i] = apps::noise({30 + 61 * (i % 7), 200 - 19 * (i % 7), i == 5 ? gray16 : rgb8}, i).to({memory});
  }
  std::vector<ImageView> views(inputs.begin(), inputs.end());
  for (int round = 0; round < 2; ++round) {
    const std::vector<Image> outputs = engine().run(pipeline, views);
    ASSERT_EQ(outputs.size(), inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      EXPECT_TRUE(same(reference_engine().run(pipeline, inputs[i].to({})), outputs[i].to({}))) << i;
  }
  EXPECT_TRUE(engine().run(pipeline, std::vector<ImageView>()).empty());
}

TEST_P(Plans, CheckAWholeBatchBeforeAnyOfItRuns) {
  const Image small = flat({4, 4, gray8}, 1);
  const Image large = flat({8, 8, gray8}, 2);
  const Image output = flat(large.spec(), 9);
  const ImageView corner = output.view().region({4, 4, 4, 4});
  const auto error = [&](const std::vector<ImageView>& inputs, const std::vector<ImageView>& outputs) {
    return message_of<ImageError>([&] { engine().run("invert", inputs, outputs); });
  };
  EXPECT_THAT(error({large, small}, {output}), HasSubstr("2 inputs but 1 outputs"));
  EXPECT_THAT(error({large, small}, {output, corner}), HasSubstr("two outputs overlap"));
  EXPECT_THAT(error({large, corner}, {output, small}), HasSubstr("overlaps an input"));
  EXPECT_THAT(error({large, large}, {output, small}), HasSubstr("should be 8x8"));
  EXPECT_THAT(error({large, {}}, {output, small}), HasSubstr("null view"));
  EXPECT_TRUE(same(flat(large.spec(), 9), output));
}

TEST_P(Plans, AndEnginesServeManyThreadsAtOnce) {
  const Pipeline pipeline = "gray | box(3) | tile_median(4)";
  Plan shared = Engine({.backend = GetParam()}).prepare(pipeline, {400, 300, rgb8});
  std::vector<std::future<bool>> threads(4);
  int seed = 0;
  for (std::future<bool>& thread : threads) {
    Image input = apps::noise(shared.input_spec(), ++seed);
    Image expected = reference_engine().run(pipeline, input);
    thread = std::async(std::launch::async, [&, &one_engine = engine(), own = shared, input = std::move(input),
                                             expected = std::move(expected)]() mutable {
      bool right = true;
      for (int round = 0; round < 6; ++round) {
        const Image output = flat(expected.spec(), 0);
        (round % 2 == 0 ? own : shared).run(input, output);
        right = right && same(expected, output) && same(expected, one_engine.run(pipeline, input));
      }
      return right;
    });
  }
  for (std::future<bool>& thread : threads) EXPECT_TRUE(thread.get());
}

TEST_P(Plans, IgnoreTheCallersFloatingPointMode) {
  const char* text = "linear(0.3) | gaussian(1.1)";
  const Image input =
      generate({700, 300, gray32f}, [](int x, int y, int) { return (x * 7 + y) * (y % 20 < 10 ? 1e-42 : 0.37); });
  const Image expected = reference_engine().run(text, input);
  std::fenv_t usual;
  std::fegetenv(&usual);
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
  const Image output = Engine({.backend = GetParam(), .compile = Compile::never}).run(text, input);
  const int mode_after = std::fegetround();
  std::fesetenv(&usual);
  EXPECT_EQ(mode_after, FE_UPWARD);
  EXPECT_TRUE(same(expected, output));
}

TEST_P(Plans, ReadAndWriteDeviceMemory) {
  PIXLANE_NEED_GPU();
  const Image input = apps::noise({67, 40, rgb8p}, 1);
  for (const Memory memory : {Memory::pinned, Memory::device}) {
    const Image output = engine().run("invert", input.to({memory}));
    EXPECT_EQ(output.location().memory, memory);
    EXPECT_TRUE(same(reference_engine().run("invert", input), output.to({})));
  }
}

PIXLANE_ON_EACH_BACKEND(Plans);

TEST(Engines, AutomaticTakesTheCpuForSmallHostImagesAndTheGpuForDeviceImages) {
  const Image input = flat({4, 4, gray8}, 5);
  Timings timings;
  EXPECT_TRUE(same(flat(input.spec(), 250), Engine().run("invert", input, {.timings = &timings})));
  EXPECT_EQ(timings.backend, Backend::cpu);
  PIXLANE_NEED_GPU();
  EXPECT_TRUE(
      same(flat(input.spec(), 250), Engine().run("invert", input.to({Memory::device}), {.timings = &timings}).to({})));
  EXPECT_EQ(timings.backend, Backend::cuda);
}

TEST(Engines, RefuseOptionsThatTheMachineCannotMeet) {
  EXPECT_THAT(message_of<BackendError>([] { return Engine({.backend = Backend::cuda, .device = 99}); }),
              HasSubstr("CUDA is unavailable: "));
  EXPECT_THAT(message_of<BackendError>([] { return Image({1, 1, gray8}, {Memory::device, 99}); }),
              HasSubstr("CUDA is unavailable: "));
  EXPECT_THAT(message_of<BackendError>([] { return Engine({.simd = "mmx"}); }), HasSubstr("portable"));
  EXPECT_THAT(message_of<Error>([] { return Engine({.threads = -1}); }), HasSubstr("threads is -1"));
  EXPECT_THAT(message_of<Error>([] { return Engine({.gpu_memory = 512}); }), HasSubstr("gpu_memory is 512 bytes"));
  EXPECT_THAT(message_of<BackendError>([] { return Engine({.backend = Backend::hybrid, .device = 99}); }),
              HasSubstr("CUDA is unavailable: "));
}

// Whether every thread of the process but this one is waiting for something.
bool other_threads_sleep() {
  return std::ranges::all_of(std::filesystem::directory_iterator("/proc/self/task"), [](const auto& thread) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    return thread.path().filename() == std::to_string(syscall(SYS_gettid)) || status.find(") S ") != std::string::npos;
  });
}

// Another thread is in the middle of a run at most of the forks.
TEST(Engines, KeepWorkingOnTheCpuInAForkedChild) {
  const Engine engine({.backend = Backend::cpu});
  const Image input = apps::noise({400, 200, gray8}, 1);
  const Image expected = engine.run("box(3)", input);
  const Image output(expected.spec());
  Plan plan = engine.prepare("box(3)", input.spec());
  std::optional<FrameQueue> inherited(std::in_place, engine, "box(3)");
  std::atomic<bool> done{false};
  auto busy = std::async(std::launch::async, [&] {
    while (!done && !small_cases_only()) {
      plan.run(input, output);
      engine.run("box(3)", input, output);
    }
  });
  // AddressSanitizer's allocator has locks that do not survive a fork, and even a thread that starts or ends takes
  // them.
  for (int quiet = 0; small_cases_only() && quiet < 3; quiet = other_threads_sleep() ? quiet + 1 : 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const auto in_child = [&] {
    alarm(60);
    const Image own = flat(expected.spec(), 0);
    plan.run(input, own);
    const bool refused = message_of<Error>([&] { inherited->close(); }).find("before a fork") != std::string::npos;
    inherited.reset();
    FrameQueue queue(engine, "box(3)");
    return refused && same(expected, own) && queue.submit(input, {}) && same(expected, queue.next()->image);
  };
  int status = 0;
  for (int i = 0; i < (small_cases_only() ? 10 : 1000) && status == 0; ++i) {
    const pid_t child = fork();
    if (child == 0) _exit(in_child() ? 0 : 1);
    waitpid(child, &status, 0);
  }
  done = true;
  busy.get();
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace pixlane::test
