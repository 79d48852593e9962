// A small image takes little time and memory, whatever the pipeline. These count work, and time nothing.
#include <fmt/core.h>

#include "api/language/lowering.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "backends/cpu/executor/segments.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

// The pixels that the CPU's groups compute for one block of the whole image, over all their nodes.
double pixels_computed(const Pipeline& pipeline, const ImageSpec& spec, bool fusion) {
  const core::Program program = core::lower(pipeline, spec);
  double pixels = 0;
  for (const core::Group& group : cpu::schedule_for(program, fusion).groups) {
    for (const core::Node& node : group.nodes) {
      const core::Reach& reach = group.reach.at(node.outputs[0]);
      pixels += (spec.width + 2.0 * reach.x) * (spec.height + 2.0 * reach.y);
    }
  }
  return pixels;
}

TEST(Fusion, NeverComputesMuchMoreThanUnfusedStages) {
  for (const char* text : {"dilate(255, disk, 32, border=wrap)", "gaussian(40) | gaussian(40) | gaussian(40)",
                           "gamma(2) | box(4001, border=wrap)", "jacobi(200, border=wrap)"}) {
    for (const ImageSpec& spec : {ImageSpec{64, 64, gray8}, ImageSpec{1920, 1080, gray32f}})
      EXPECT_LT(pixels_computed(text, spec, true), 1.5 * pixels_computed(text, spec, false)) << text;
  }
}

Pipeline diamonds(int count) {
  Pipeline image;
  for (int i = 0; i < count; ++i)
    image = image | crop({0, 0, 99 - i, 9}) | blend(image | crop({1, 0, 99 - i, 9})) | add(i % 3);
  return image;
}

TEST(Crops, ThatPartAndMeetAgainCostOperationsInProportion) {
  EXPECT_LT(core::lower(diamonds(60), {100, 9, gray8}).nodes.size(), 400U);
}

TEST(Crops, ThatPartAndMeetAgainGiveWhatEachStepGivesAlone) {
  Image expected = apps::noise({100, 9, gray8}, 1);
  const Image result = settings_of(Backend::cpu)[0].engine.run(diamonds(12), expected);
  for (int i = 0; i < 12; ++i) {
    const ImageView whole = expected;
    expected = reference_engine().run(blend(input("right")) | add(i % 3), whole.region({0, 0, 99 - i, 9}),
                                      {.with = {{"right", whole.region({1, 0, 99 - i, 9})}}});
  }
  EXPECT_TRUE(same(expected, result));
}

TEST(Fusion, NeverHasOneBlockComputeAWholeImageAgain) {
  const auto segments_of = [](const char* text) {
    const core::Program program = core::lower(text, {7680, 4320, gray8});
    core::Schedule schedule = cpu::schedule_for(program, true);
    return cpu::make_segments(schedule, true, 16).list.size();
  };
  EXPECT_EQ(segments_of("median(5) | roll(1001, 333)"), 2U);
  EXPECT_EQ(segments_of("median(5) | roll(y=333)"), 2U);
  // A slanted block's source is up to twice its size.
  EXPECT_EQ(segments_of("invert | rotate(10)"), 2U);
  for (const char* text : {"median(5) | flip(y)", "invert | rotate(2)", "gamma(2) | resize(scale=0.25) | box(3)"})
    EXPECT_EQ(segments_of(text), 1U) << text;
}

TEST(Fusion, StillJoinsOrdinaryStencils) {
  const core::Program program = core::lower("gray | gaussian(2) | dilate(15) | box(5) | invert", {3840, 2160, rgb8});
  EXPECT_EQ(cpu::schedule_for(program, true).groups.size(), 1U);
}

}  // namespace
}  // namespace pixlane::test
