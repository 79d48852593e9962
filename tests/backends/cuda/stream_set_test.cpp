// The real GPU under strain: little memory, shared work, failures and forks.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "backends/cuda/device/current_device.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

const Engine& cpu() { return settings_of(Backend::cpu)[0].engine; }

// By it, the GPU is always worth starting.
Profile slow_cpu() { return {.costs = {{"cpu.byte", 1e6}, {"hybrid.call", 1e12}}}; }

TEST(LimitedGpuMemory, GivesTheSameBytes) {
  PIXLANE_NEED_GPU();
  const int side = small_cases_only() ? 700 : 2501;
  const std::vector<std::pair<const char*, ImageSpec>> cases{
      {"gaussian(2) | invert", {side, side, rgb8p}},
      {"gaussian(9) | tile_median(5)", {side, side, gray16}},
      {"box(5, border=wrap) | invert", {side, side, rgb8}},
      {"equalize", {side, side, gray8}},
      {"clahe | canny(90, 200)", {side, side, gray8}},
      {"histogram", {side, side, rgb8}},
      {"rotate(30) | resize(scale=0.6) | color(nv12)", {side, side, rgb8}},
      {"gaussian(1) | add(1)", {side * side, 1, gray32f}}};
  const Engine engine({.backend = Backend::cuda, .compile = Compile::cached, .gpu_memory = 1 << 20});
  for (const auto& [text, spec] : cases) {
    const Image input = apps::noise(spec, 1);
    const Image expected = cpu().run(text, input);
    for (const Memory memory : {Memory::pageable, Memory::pinned, Memory::device})
      EXPECT_TRUE(same(expected, engine.run(text, input.to({memory})).to({}))) << text << " in " << to_string(memory);
  }
}

TEST(LimitedGpuMemory, SpillsBuffersThatWouldPassIt) {
  PIXLANE_NEED_GPU();
  const gpu::CurrentDevice current(0);
  gpu::Pool pool(0, 3 << 20);
  const gpu::Stream stream;
  std::array buffers{gpu::Buffer(pool, stream), gpu::Buffer(pool, stream)};
  const auto type_of = [](const void* pointer) {
    cudaPointerAttributes where{};
    gpu::check(cudaPointerGetAttributes(&where, pointer), "asking");
    return where.type;
  };
  EXPECT_EQ(type_of(buffers[0].reserve(2 << 20)), cudaMemoryTypeDevice);
  EXPECT_EQ(type_of(buffers[1].reserve(2 << 20)), cudaMemoryTypeHost);
  EXPECT_LE(pool.used(), 3U << 20);
}

TEST(FreeGpuMemory, IsReadAgainOnceSomethingElseHasTakenSome) {
  PIXLANE_NEED_GPU();
  const gpu::CurrentDevice current(0);
  gpu::Pool pool(0);
  const std::size_t before = pool.limit(1);
  const Image other({1 << 20, static_cast<int>(before >> 21), gray8}, {Memory::device});
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(pool.limit(1), before / 4 * 3);
}

TEST(RealHybrid, GivesTheSameBytesFromEveryKindOfMemory) {
  PIXLANE_NEED_GPU();
  const Engine engine({.backend = Backend::hybrid, .compile = Compile::cached});
  const Image input = apps::noise({small_cases_only() ? 500 : 6001, 3001, rgb8}, 1);
  for (const char* text : {"gray | tile_median(32)", "gaussian(3) | invert"}) {
    const Image expected = cpu().run(text, input);
    for (const Memory memory : {Memory::pageable, Memory::pinned, Memory::device}) {
      const Image source = input.to({memory});
      Timings timings;
      for (int tries = 0; tries < 20 && (tries < 2 || (memory != Memory::device && timings.upload_ms == 0)); ++tries) {
        for (const Image& output : engine.run(text, std::vector<ImageView>(2, source), {.timings = &timings}))
          EXPECT_TRUE(same(expected, output.to({}))) << text << " in " << to_string(memory);
      }
      EXPECT_EQ(timings.backend, memory == Memory::device ? Backend::cuda : Backend::hybrid);
      EXPECT_EQ(timings.upload_ms > 0, memory != Memory::device);
    }
  }
}

// Each of a run's calls of CUDA fails in turn, from the engine's first use of the GPU to the last wait.
TEST(InjectedFailures, ReachTheCallerOfCudaAndAreWorkedRoundByAuto) {
  PIXLANE_NEED_GPU();
  const Pipeline pipeline = "gaussian(1) | tile_max(2) | gamma(2)";
  const Image host = apps::noise({small_cases_only() ? 90 : 900, 1000, rgb8}, 1);
  const Image expected = cpu().run(pipeline, host);
  const Image output(expected.spec());
  for (const Memory memory : {Memory::pageable, Memory::device}) {
    const Image input = host.to({memory});
    int failures = 0;
    for (bool reached = true; reached; failures += small_cases_only() ? 7 : 1) {
      const Engine cuda({.backend = Backend::cuda, .compile = Compile::never});
      gpu::inject_failure(failures);
      const std::string message = message_of<BackendError>([&] { cuda.run(pipeline, input, output); });
      reached = !gpu::inject_failure(-1);
      EXPECT_THAT(message, HasSubstr(reached ? "out of memory" : "nothing was thrown")) << failures;
      ASSERT_TRUE(same(expected, cuda.run(pipeline, input).to({}))) << failures;

      const Engine automatic({.compile = Compile::never, .expected_images = 100, .profile = slow_cpu()});
      copy(flat(expected.spec(), 0), output);
      Timings timings;
      gpu::inject_failure(failures);
      automatic.run(pipeline, input, output, {.timings = &timings});
      const bool failed = !gpu::inject_failure(-1);
      ASSERT_TRUE(same(expected, output)) << failures;
      EXPECT_EQ(timings.backend, failed ? Backend::cpu : Backend::cuda) << failures;
      EXPECT_EQ(automatic.notices().size(), failed ? 1U : 0U) << failures;
    }
    EXPECT_GT(failures, 10);
  }
}

TEST(AForkedChild, IsRefusedTheGpuAndKeepsTheCpu) {
  PIXLANE_NEED_GPU();
  const Image input = apps::noise({300, 200, gray8}, 1);
  const Image expected = cpu().run("box(3)", input);
  std::optional<Engine> cuda = Engine({.backend = Backend::cuda, .compile = Compile::never});
  std::optional<Engine> automatic = Engine({.compile = Compile::never, .expected_images = 100, .profile = slow_cpu()});
  std::optional<Plan> plan = cuda->prepare("box(3)", input.spec());
  std::optional<Image> on_gpu = input.to({Memory::device});
  const Image output(expected.spec());
  plan->run(input, output);
  automatic->run("box(3)", input, output);
  const auto refused = [](const auto& action) {
    return message_of<BackendError>(action).find("forked") != std::string::npos;
  };
  for (int i = 0; i < (small_cases_only() ? 2 : 1000); ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      const bool right = refused([&] { plan->run(input, output); }) &&
                         refused([&] { cuda->run("invert", input, output); }) &&
                         refused([&] { automatic->run("invert", *on_gpu, output); }) &&
                         refused([] { return Engine({.backend = Backend::hybrid}); }) &&
                         same(expected, automatic->run("box(3)", input));
      plan.reset();
      on_gpu.reset();
      cuda.reset();
      automatic.reset();
      _exit(right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << i;
  }
  EXPECT_TRUE(same(expected, cuda->run("box(3)", input)));
}

}  // namespace
}  // namespace pixlane::test
