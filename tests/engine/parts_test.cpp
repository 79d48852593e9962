// Running a plan on parts of an image. The cross-validation suite does so for every stage, on random regions.
#include <gmock/gmock.h>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

Plan plan_of(const char* text, const std::vector<NamedSpec>& with = {}) {
  return Engine({.backend = Backend::cpu}).prepare(text, {1000, 800, gray8}, with);
}

TEST(InputRegions, AreWhatTheStagesReachAndNoMore) {
  EXPECT_EQ(plan_of("invert").input_region({10, 20, 30, 40}), (Rect{10, 20, 30, 40}));
  EXPECT_EQ(plan_of("box(5) | dilate([7, 3])").input_region({10, 20, 30, 40}), (Rect{5, 17, 40, 46}));
  EXPECT_EQ(plan_of("box(5)").input_region({0, 790, 10, 10}), (Rect{0, 788, 12, 12}));
  EXPECT_EQ(plan_of("tile_median(32)").input_region({2, 1, 3, 1}), (Rect{64, 32, 96, 32}));
  EXPECT_EQ(plan_of("resize(scale=0.25, filter=area)").input_region({5, 5, 10, 10}), (Rect{20, 20, 40, 40}));
  const Plan two = plan_of("soft = dark | box(3); subtract(soft)", {{"dark", {1000, 800, gray8}}});
  EXPECT_EQ(two.input_region({10, 20, 30, 40}, "dark"), (Rect{9, 19, 32, 42}));
}

TEST(InputRegions, RefuseWhatDoesNotExist) {
  Plan plan = plan_of("box(3)");
  EXPECT_THAT(message_of<ImageError>([&] { return plan.input_region({0, 0, 1, 1}, "dark"); }), HasSubstr("'dark'"));
  EXPECT_THROW(std::ignore = plan.input_region({999, 0, 2, 1}), ImageError);
  const Image part = flat({10, 10, gray8}, 0);
  const Image output(part.spec());
  EXPECT_THAT(message_of<ImageError>([&] { plan.run_part(part, {5, 5, 10, 10}, output); }), HasSubstr("12x12"));
}

TEST(WholeImageStages, AreNamed) {
  for (const char* name : {"equalize", "otsu", "clahe", "histogram", "statistics"})
    EXPECT_EQ(plan_of(name).whole_image_stage(), name);
  EXPECT_EQ(plan_of("invert | canny(10, 20) | box(3)").whole_image_stage(), "canny");
  EXPECT_EQ(plan_of("box(3, border=wrap)").whole_image_stage(), "box(border=wrap)");
  EXPECT_EQ(plan_of("median(9) | rotate(5) | resize(width=9) | tile_max(2)").whole_image_stage(), "");
}

class Parts : public OnEachBackend {};

TEST_P(Parts, GiveTheBytesOfTheWholeImage) {
  const Pipeline pipeline = "gaussian(1.5) | resize(width=70) | tile_mean(3)";
  const Image whole = apps::noise({150, 90, rgb8}, 1);
  Plan plan = engine().prepare(pipeline, whole.spec());
  const Rect region{5, 4, 11, 6};
  const ImageView needed = whole.view().region(plan.input_region(region));
  const Image part(needed.spec());
  copy(needed, part);
  const Image output({region.width, region.height, rgb8});
  plan.run_part(part, region, output);
  EXPECT_TRUE(same(reference_engine().run(pipeline, whole).view().region(region), output));
}

PIXLANE_ON_EACH_BACKEND(Parts);

}  // namespace
}  // namespace pixlane::test
