// Runs in the caller's CUDA streams.
#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "backends/cuda/compiler/compiler.hpp"
#include "backends/cuda/device/current_device.hpp"
#include "backends/cuda/device/device.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "tests/backends/cuda/streams.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

class Streams : public OnEachBackend {};

TEST_P(Streams, OrderARunBetweenTheCallersOwnWork) {
  PIXLANE_NEED_GPU();
  const Pipeline pipeline = "tile_max(2) | gamma(2)";
  const Image real = apps::noise({500, 300, rgb8}, 1).to({Memory::pinned});
  const Image expected = reference_engine().run(pipeline, real);
  Plan plan = engine().prepare(pipeline, real.spec());
  for (const Memory memory : {Memory::device, Memory::pinned}) {
    const LoneStream stream;
    const Image output(expected.spec(), {memory});
    Image input = flat(real.spec(), 0).to({memory});
    Image seen = flat(expected.spec(), 0).to({Memory::pinned});
    const Image late = real.to({Memory::device});
    plan.run(input, output);  // The first run allocates, which waits, and would hide a missing order.
    stream.delay();
    stream.copy(late, input);
    plan.run(input, output, {.stream = stream.get()});
    stream.copy(output, seen);
    stream.wait();
    EXPECT_TRUE(same(expected, seen)) << to_string(memory);
  }
}

PIXLANE_ON_EACH_BACKEND(Streams);

TEST(TwoStreams, WithDifferentKernelsNeverDisturbEachOther) {
  PIXLANE_NEED_GPU();
  const Image host = apps::noise({640, 300, gray8}, 1);
  const Image input = host.to({Memory::device});
  for (const EngineOptions& options : {EngineOptions{.backend = Backend::cuda, .variant = Variant::constant},
                                       EngineOptions{.backend = Backend::cuda, .compile = Compile::never}}) {
    const Engine engine(options);
    const auto repeat = [&](const Pipeline& pipeline) {
      const Image expected = Engine({.backend = Backend::reference}).run(pipeline, host);
      Plan plan = engine.prepare(pipeline, host.spec());
      const LoneStream stream;
      std::vector<Image> outputs;
      while (outputs.size() < (small_cases_only() ? 4U : 100U))
        outputs.emplace_back(host.spec(), Location{Memory::device});
      for (const Image& output : outputs) plan.run(input, output, {.stream = stream.get()});
      stream.wait();
      return std::ranges::all_of(outputs, [&](const Image& output) { return bool{same(expected, output.to({}))}; });
    };
    // The same compiled kernel, with other weights.
    auto first = std::async(std::launch::async, repeat, Pipeline("gaussian(1, 5)"));
    auto second = std::async(std::launch::async, repeat, Pipeline("gaussian(3, 5)"));
    EXPECT_TRUE(first.get());
    EXPECT_TRUE(second.get());
  }
}

TEST(TwoStreams, TakeTurnsWithOnePlansMemory) {
  PIXLANE_NEED_GPU();
  const Pipeline pipeline = "gaussian(9) | invert";
  Plan plan = Engine({.backend = Backend::cuda}).prepare(pipeline, {700, 300, gray8});
  const std::array<LoneStream, 2> streams;
  std::vector<Image> inputs;
  std::vector<Image> outputs;
  for (int i = 0; i < 8; ++i) {
    inputs.push_back(flat(plan.input_spec(), 10 * i).to({Memory::device}));
    outputs.emplace_back(plan.output_spec(), Location{Memory::device});
  }
  for (int i = 0; i < 8; ++i) plan.run(inputs[i], outputs[i], {.stream = streams[i % 2].get()});
  for (const LoneStream& stream : streams) stream.wait();
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(same(flat(plan.output_spec(), 255 - 10 * i), outputs[i].to({})));
}

TEST(CudaGraphs, ReplayAPlanOnNewPixels) {
  PIXLANE_NEED_GPU();
  const ImageSpec spec{300, 200, rgb8};
  for (const EngineOptions& options : {EngineOptions{}, EngineOptions{.compile = Compile::never}}) {
    for (const char* text : {"gray | tile_median(32)", "gaussian(9) | resize(width=100) | median(9)",
                             "gray | clahe | canny(50, 150) | histogram"}) {
      Plan plan = Engine(options).prepare(text, spec);
      const LoneStream stream;
      const Image input = apps::noise(spec, 0).to({Memory::device});
      const Image output(plan.output_spec(), {Memory::device});
      const auto run = [&] { plan.run(input, output, {.stream = stream.get()}); };
      run();
      const CapturedGraph graph(stream, run);
      for (int seed = 1; seed <= 3; ++seed) {
        const Image pixels = apps::noise(spec, seed);
        stream.wait();
        copy(pixels, input);
        seed == 2 ? run() : graph.launch();
        stream.wait();
        EXPECT_TRUE(same(reference_engine().run(text, pixels), output.to({}))) << text << ", run " << seed;
      }
    }
  }
}

TEST(CudaGraphs, RefuseWhatTheyCouldNotReplay) {
  PIXLANE_NEED_GPU();
  const Engine engine({.backend = Backend::cuda, .compile = Compile::never});
  const LoneStream stream;
  const Image pinned = flat({64, 64, gray8}, 5).to({Memory::pinned});
  const Image input = pinned.to({Memory::device});
  const Image output(input.spec(), {Memory::device});
  const auto refusal = [&](const Image& from) {
    const auto run = [&] { engine.run("box(3) | invert", from, output, {.stream = stream.get()}); };
    run();
    stream.wait();
    std::string message;
    const CapturedGraph still_valid(stream, [&] { message = message_of<Error>(run); });
    return message;
  };
  EXPECT_THAT(refusal(input), testing::HasSubstr("capture a plan's run instead"));
  EXPECT_THAT(refusal(pinned), testing::HasSubstr("only a run on device images"));
}

TEST(DroppedKernels, StillRunIfTheyAreWaitingInAStream) {
  PIXLANE_NEED_GPU();
  const Engine engine({.backend = Backend::cuda});
  const Image input = flat({64, 64, gray16}, 5).to({Memory::device});
  const Image output(input.spec(), {Memory::device});
  const LoneStream stream;
  const std::size_t usual = gpu::limit_unused_kernels(0);
  for (const auto& [text, value] : {std::pair{"add(2)", 7}, {"maximum(9)", 9}, {"add(2)", 7}}) {
    {
      Plan plan = engine.prepare(text, input.spec());
      plan.run(input, output, {.stream = stream.get()});
      stream.delay();
      plan.run(input, output, {.stream = stream.get()});
    }
    std::ignore = engine.prepare(std::string(text) + " | absdiff(1)", input.spec());
    stream.wait();
    EXPECT_TRUE(same(flat(input.spec(), value), output.to({})));
  }
  gpu::limit_unused_kernels(usual);
}

TEST(CurrentDevice, IsTheCallersAfterARunOnAnother) {
  PIXLANE_NEED_GPU();
  if (machine().gpus.size() < 2) GTEST_SKIP() << "it takes two GPUs";
  gpu::check(cudaSetDevice(0), "selecting the GPU");
  const Image image = flat({8, 8, gray8}, 5).to({Memory::device, 1});
  EXPECT_TRUE(same(flat(image.spec(), 250), Engine({.device = 1}).run("invert", image).to({})));
  int current = -1;
  gpu::check(cudaGetDevice(&current), "finding the current GPU");
  EXPECT_EQ(current, 0);
}

// Any call of CUDA's outside a `CurrentDevice` would give the thread GPU 0's context, whichever GPU the engine uses.
TEST(CurrentDevice, LeavesAThreadWithoutAContextAfterUsingAndFreeingEverything) {
  PIXLANE_NEED_GPU();
  const Image host = apps::noise({900, 700, gray8}, 1);
  std::thread([&] {
    {
      const Engine engine({.backend = Backend::cuda});
      const Image on_gpu = host.to({Memory::device});
      const Image pinned = host.to({Memory::pinned});
      Plan plan = engine.prepare("gaussian(9) | rotate(5, sampler=hardware)", host.spec());
      plan.run(on_gpu, pinned, {.stream = nullptr});
      Engine({.backend = Backend::cpu}).run("invert", host, pinned, {.stream = nullptr});
      EXPECT_TRUE(same(pinned, engine.run("invert", host)));
    }
    EXPECT_FALSE(gpu::thread_has_context());
    const gpu::CurrentDevice current(0);
    EXPECT_TRUE(gpu::thread_has_context());
  }).join();
}

TEST(CurrentDevice, WorksAgainAfterTheProgramResetsItsOwnContext) {
  PIXLANE_NEED_GPU();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto works = [] {
    return same(flat({8, 8, gray8}, 250), Engine({.backend = Backend::cuda}).run("invert", flat({8, 8, gray8}, 5)));
  };
  EXPECT_EXIT(
      std::exit(works() && cudaSetDevice(0) == cudaSuccess && cudaDeviceReset() == cudaSuccess && works() ? 0 : 1),
      testing::ExitedWithCode(0), "");
}

TEST(OldGpusAndDrivers, AreUnavailableWithTheReason) {
  EXPECT_EQ(gpu::no_code_text(61, "75"), "has compute capability 6.1, and pixlane needs 7.5 (Turing) or later");
  EXPECT_THAT(gpu::no_code_text(86, "90"), testing::EndsWith("is for 90; rebuild with -DCMAKE_CUDA_ARCHITECTURES=86"));
  const char* release = "75-real 80-real 90-real 100-real 120";
  for (const int capability : {75, 86, 90, 103, 121, 130})
    EXPECT_NE(gpu::code_for(capability, release), gpu::Code::none);
  EXPECT_EQ(gpu::code_for(110, release), gpu::Code::none);
  EXPECT_EQ(gpu::code_for(90, "86-real"), gpu::Code::none);
  EXPECT_EQ(gpu::code_for(100, "90a"), gpu::Code::none);
  EXPECT_EQ(gpu::code_for(120, "100f"), gpu::Code::none);
  EXPECT_NE(gpu::code_for(103, "100f"), gpu::Code::none);
  EXPECT_EQ(gpu::code_for(90, "75-virtual"), gpu::Code::ptx);
  EXPECT_EQ(gpu::code_for(90, "75-virtual 90-real"), gpu::Code::machine);
  EXPECT_EQ(gpu::code_for(121, release), gpu::Code::machine);
  EXPECT_EQ(gpu::code_for(130, release), gpu::Code::ptx);
  EXPECT_EQ(gpu::driver_problem(cudaErrorInsufficientDriver, 0), "no NVIDIA driver is installed");
  EXPECT_EQ(gpu::driver_problem(cudaErrorInsufficientDriver, 12020),
            std::string("the NVIDIA driver supports CUDA 12.2, and this build needs ") +
                (CUDART_VERSION < 13000 ? "12.4" : "13.0"));
}

TEST(DeviceViews, OfHostMemoryAreRefusedAndTheEngineStaysUsable) {
  PIXLANE_NEED_GPU();
  const Engine engine({.backend = Backend::cuda});
  const Image host = flat({8, 8, gray8}, 5);
  const ImageView mislabelled(host.bytes(), host.spec(), {.location = {Memory::device}});
  EXPECT_THAT(message_of<ImageError>([&] { return engine.run("invert", mislabelled); }),
              testing::HasSubstr("cannot reach its pointer"));
  EXPECT_TRUE(same(flat(host.spec(), 250), engine.run("invert", host)));
}

}  // namespace
}  // namespace pixlane::test
