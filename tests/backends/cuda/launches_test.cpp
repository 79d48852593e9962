// What a batch or a new value costs on the GPU: launches and kernels.
#include <gmock/gmock.h>

#include "api/language/lowering.hpp"
#include "backends/cuda/launch/kernel_classes.hpp"
#include "tests/backends/cuda/streams.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

// Crops of one image, each of its own size.
class Crops {
 public:
  Crops(Plan& plan, const ImageView& image, int count) : inputs_(Images::stack(image, count, 0)) {
    std::vector<int> widths;
    for (int i = 0; i < count; ++i) {
      widths.push_back(70 + i % 29);
      outputs_.push_back(memory_.emplace_back(plan.output_spec({{"w", widths.back()}}), Location{Memory::device}));
    }
    options_.each = {{"w", widths}};
  }

  void run(Plan& plan, const LoneStream& stream) {
    options_.stream = stream.get();
    plan.run_batch(inputs_, outputs_, options_);
  }
  [[nodiscard]] const Image& last() const { return memory_.back(); }

 private:
  Images inputs_;
  std::vector<Image> memory_;
  std::vector<ImageView> outputs_;
  RunOptions options_;
};

TEST(Launches, AreAsManyForAnyNumberOfImagesSizesAndValues) {
  PIXLANE_NEED_GPU();
  const Image host = apps::noise({100, 80, rgb8}, 1);
  const Image image = host.to({Memory::device});
  for (const Compile compile : {Compile::automatic, Compile::never}) {
    const Engine engine({.backend = Backend::cuda, .compile = compile});
    for (const char* rest :
         {"resize(32, 32) | normalize(0.4, 0.2) | layout(planar)", "gaussian(1) | linear($w)", "median(3)",
          "median(15)", "histogram", "statistics", "gray | otsu", "gray | equalize", "tile_median(8)", "tile_mean(16)",
          "rotate(10)", "gray | clahe", "gray | canny(50, 150)"}) {
      const Pipeline pipeline = std::string("crop(1, 1, $w, 70) | ") + rest;
      Plan plan = engine.prepare(pipeline, image.spec());
      const LoneStream stream;
      std::vector<std::size_t> steps;
      for (const int count : {29, small_cases_only() ? 30 : 290}) {
        Crops crops(plan, image, count);
        crops.run(plan, stream);
        stream.wait();
        Image zeros(crops.last().spec());
        std::ranges::fill(zeros.bytes(), std::byte{0});
        copy(zeros, crops.last());
        const CapturedGraph graph(stream, [&] { crops.run(plan, stream); });
        graph.launch();
        stream.wait();
        steps.push_back(graph.steps());
        EXPECT_TRUE(same(reference_engine().run(pipeline, host, {.values = {{"w", 70 + (count - 1) % 29}}}),
                         crops.last().to({})))
            << rest;
      }
      EXPECT_EQ(steps[0], steps[1]) << rest;
      EXPECT_LE(steps[0], 12U) << rest;
    }
  }
}

TEST(CudaGraphs, KeepTheValuesThatTheyWereCapturedWith) {
  PIXLANE_NEED_GPU();
  const Image host = apps::noise({300, 200, rgb8}, 1);
  const Image input = host.to({Memory::device});
  for (const Compile compile : {Compile::automatic, Compile::never}) {
    for (const char* text : {"linear($v)", "gaussian($v)", "gamma($v)", "rotate($v)",
                             "resize(scale=$v, filter=lanczos) | crop(0, 0, 300, 200)"}) {
      Plan plan = Engine({.backend = Backend::cuda, .compile = compile}).prepare(text, host.spec());
      const LoneStream stream;
      const Image output(host.spec(), {Memory::device});
      const auto run = [&](double value) {
        plan.run(input, output, {.stream = stream.get(), .values = {{"v", value}}});
      };
      const auto holds = [&](double value) {
        stream.wait();
        return same(reference_engine().run(text, host, {.values = {{"v", value}}}), output.to({}));
      };
      run(1.5);
      const CapturedGraph first(stream, [&] { run(1.5); });
      const CapturedGraph second(stream, [&] { run(1.45); });
      run(1.4);
      EXPECT_TRUE(holds(1.4)) << text;
      first.launch();
      EXPECT_TRUE(holds(1.5)) << text;
      second.launch();
      EXPECT_TRUE(holds(1.45)) << text;
    }
  }
}

TEST(KernelClasses, StayTheSameForNewSizesAndValues) {
  const auto class_of = [](const char* text, const ImageSpec& spec, double value) {
    core::Structure structure;
    gpu::KernelClasses::describe(core::lower(Pipeline(text).with_values({{"v", value}}), spec), {.has_variables = true},
                                 structure);
    return structure.key();
  };
  for (const char* text : {"linear($v)", "linear(2, $v)", "gamma($v)", "gaussian($v, 7)", "rotate($v)", "threshold($v)",
                           "resize(scale=$v)", "unsharp(amount=$v)", "normalize($v, $v)", "bilateral(1, $v)",
                           "correlate([1, $v, 1])", "warp_affine([[$v, 0, 1], [0, 1, $v]])"})
    EXPECT_EQ(class_of(text, {640, 480, rgb8}, 1.3), class_of(text, {333, 517, rgb8}, 1.7)) << text;
  EXPECT_NE(class_of("median($v)", {640, 480, rgb8}, 3), class_of("median($v)", {640, 480, rgb8}, 5));
}

}  // namespace
}  // namespace pixlane::test
