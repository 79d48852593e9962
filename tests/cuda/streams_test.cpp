// Runs in the caller's CUDA streams.
#include <gmock/gmock.h>

#include <chrono>
#include <future>
#include <thread>

#include "backends/cuda/runtime.hpp"
#include "tests/support/validation.hpp"

namespace pixlane::test {
namespace {

// Not ordered with the default stream, so nothing but the library's own care orders a run with it.
class LoneStream {
 public:
  LoneStream() { gpu::check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "making a stream"); }
  ~LoneStream() { cudaStreamDestroy(stream_); }
  LoneStream(const LoneStream&) = delete;
  LoneStream& operator=(const LoneStream&) = delete;

  [[nodiscard]] cudaStream_t get() const { return stream_; }
  void wait() const { gpu::check(cudaStreamSynchronize(stream_), "waiting"); }
  void delay() const {
    gpu::check(cudaLaunchHostFunc(
                   stream_, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }, nullptr),
               "delaying");
  }
  void copy(const Image& from, Image& to) const {
    gpu::check(cudaMemcpyAsync(to.bytes().data(), from.bytes().data(), from.bytes().size(), cudaMemcpyDefault, stream_),
               "copying");
  }

 private:
  cudaStream_t stream_ = nullptr;
};

class Streams : public OnEachBackend {};

TEST_P(Streams, OrderARunBetweenTheCallersOwnWork) {
  PIXLANE_NEED_GPU();
  const Pipeline pipeline = "tile_max(2) | gamma(2)";
  const Image real = support::noise({500, 300, rgb8}, 1).to({Memory::pinned});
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
  const Image host = support::noise({640, 300, gray8}, 1);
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
