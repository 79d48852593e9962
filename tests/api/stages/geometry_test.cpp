// Geometry: the sizes that stages give, what they refuse, positions far outside, and the hardware sampler.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "api/language/lowering.hpp"
#include "api/planner/regions.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using apps::sample_at;
using testing::HasSubstr;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

TEST(Sizes, FollowFromOneSideOrFromAFit) {
  const std::vector<std::pair<const char*, const char*>> cases{{"resize(width=100)", "100x67"},
                                                               {"resize(height=3)", "5x3"},
                                                               {"resize(shorter=3)", "4x3"},
                                                               {"resize(scale=0.001)", "1x1"},
                                                               {"resize(90, 90, fit=inside)", "90x60"},
                                                               {"resize(90, 90, fit=cover)", "135x90"},
                                                               {"resize(width=900, enlarge=false)", "300x200"},
                                                               {"a = transpose; resize(like=a)", "200x300"},
                                                               {"rotate(30, expand=true)", "360x324"},
                                                               {"pad(5)", "310x210"},
                                                               {"pad(left=5)", "305x200"}};
  for (const auto& [text, size] : cases) {
    const Pipeline pipeline = text;
    EXPECT_EQ(pipeline.output_spec({300, 200, rgb8}).name(), size + std::string(" rgb8")) << text;
    EXPECT_EQ(Pipeline(pipeline.text()).output_spec({300, 200, rgb8}), pipeline.output_spec({300, 200, rgb8})) << text;
  }
}

TEST(Checking, RefusesWhatCannotBeDoneAndGivesTheNumbers) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"resize(256)", "say width=256, height=256 or shorter=256"},
      {"resize(width=5, scale=2)", "just one of"},
      {"resize(0, 5)", "width=0"},
      {"resize(scale=0)", "no pixels"},
      {"resize(scale=1e7)", "3000000000x2000000000 is too large"},
      {"pad(300000)", "600300x600200 is too large"},
      {"crop(100, 0, 201, 5)", "reaches to (301, 5), outside an image of 300x200"},
      {"center_crop(201)", "201x201 does not fit in an image of 300x200"},
      {"warp_affine([[1, 2, 0], [2, 4, 7]])", "singular (its determinant is 0)"},
      {"warp_affine([[0.1, 0.3, 0], [0.7, 2.1, 7]])", "singular"},
      {"warp_affine([[1, 0, 0], [0, 1, 0], [0.5, 0, 1]])", "[0.5, 0, 1], not [0, 0, 1]; use warp_perspective"},
      {"warp_perspective([[1, 0], [0, 1]])", "2 row(s) of 2"},
      {"warp_affine(source=[[0, 0], [1, 1], [2, 2]], target=[[0, 0], [1, 0], [0, 1]])", "on one line"},
      {"warp_perspective(source=[[0, 0], [1, 0], [1, 1], [0, 1]], target=[[0, 0], [1, 1], [2, 2], [0, 1]])",
       "on one line"},
      {"rotate(5, filter=cubic, sampler=hardware)", "no cubic filter"},
      {"remap(input)", "the map is 300x200 rgb8"},
      {"small = resize(30, 20); add(small)", "300x200 here, and the other is 30x20"},
      {"tile_min(7) | untile(8, like=input)", "has 38x25 such tiles, but the input is 43x29"},
      {"convert(f32) | canny(1, 2)", "put gray | convert(u8) before it"},
      {"median(4097)", "the window has 16785409 pixels"},
      {"histogram(low=9, high=9)", "low is 9 and high is 9"},
      {"histogram | invert", "can only come last"},
      {"color(nv12) | rotate(4)", "put color(rgb) or gray before it"},
      {"half = convert(f16); add(half)", "put convert(f32) on the other image"}};
  for (const auto& [text, words] : cases)
    EXPECT_THAT(message_of<PipelineError>([text = text] { return Pipeline(text).output_spec({300, 200, rgb8}); }),
                HasSubstr(words));
  for (const double bad : {nan, infinity}) {
    EXPECT_THAT(message_of<PipelineError>([&] { return warp_affine({.matrix = {{1, 0, bad}, {0, 1, 0}}}); }),
                HasSubstr(std::isnan(bad) ? "nan" : "inf"));
  }
}

TEST(Functions, MakeTheSamePipelinesAsText) {
  const Value points{{0, 0}, {9, 0}, {9, 9}, {0, 9}};
  EXPECT_EQ(
      resize({.shorter = 9, .enlarge = false, .filter = Filter::area}) | crop({1, 2, 3, 4}) | center_crop({2}) |
          pad({.top = 3, .fill = 7}),
      Pipeline(
          "resize(shorter=9, enlarge=false, filter=area) | crop(1, 2, 3, 4) | center_crop(2) | pad(top=3, fill=7)"));
  EXPECT_EQ(
      letterbox({8, 9, Filter::cubic, 114}) | flip(Axis::y) | transpose() |
          rotate({.degrees = 5, .expand = true, .sampler = Sampler::hardware}),
      Pipeline(
          "letterbox(8, 9, filter=cubic, fill=114) | flip(y) | transpose | rotate(5, expand=true, sampler=hardware)"));
  EXPECT_EQ(warp_perspective({.source = points, .target = points}) | remap(input("map"), {.alpha = Alpha::independent}),
            Pipeline("warp_perspective(source=[[0, 0], [9, 0], [9, 9], [0, 9]], target=[[0, 0], [9, 0], [9, 9], [0, "
                     "9]]) | remap(map, alpha=independent)"));
  EXPECT_EQ(
      demosaic(Bayer::gbrg) | bilateral({2, Percent{5}}) | canny({10, 20}) | clahe({3, 4}) | equalize() | otsu() |
          untile({4, input()}) | color(ColorModel::nv12, {YuvMatrix::bt709, YuvRange::full}) |
          histogram({.bins = 9, .high = 5}) | statistics(),
      Pipeline("demosaic(gbrg) | bilateral(2, 5%) | canny(10, 20) | clahe(3, 4) | equalize | otsu | untile(4, input) | "
               "color(nv12, matrix=bt709, range=full) | histogram(9, high=5) | statistics"));
}

TEST(Crops, LetTheStagesBeforeThemReadOnlyWhatIsKept) {
  const core::Program program =
      core::lower("invert | resize(shorter=256) | center_crop(224, 224) | normalize(0.5, 0.2)", {4096, 1024, rgb8});
  const core::Schedule schedule = core::make_schedule(program, true, [](auto, auto) { return true; });
  core::Regions regions(schedule);
  regions.update({0, 0, 224, 224});
  EXPECT_EQ(schedule.buffers, 0);
  EXPECT_EQ(regions.input(0), (Rect{1598, 62, 900, 900}));
}

class Positions : public OnEachBackend {};

TEST_P(Positions, ThatAreNotFiniteGiveTheFillAndFarOnesTheBorder) {
  const Image image = image_of("gray8", {{10, 20}, {30, 40}});
  const Image map = image_of("graya32f", {{nan, 1, 1, infinity, -infinity, nan, 3e38, 0.5, -3e38, 4e9, 1, 1}});
  for (const Setting& setting : settings_of(GetParam())) {
    const auto remapped = [&](const Pipeline& pipeline) {
      const Image output({6, 1, gray8});
      setting.engine.prepare(pipeline, image.spec(), {{"map", map.spec()}})
          .run(image, output, {.with = {{"map", map}}});
      return output.to({});
    };
    EXPECT_TRUE(same(image_of("gray8", {{7, 7, 7, 7, 7, 25}}), remapped("remap(map, fill=7)"))) << setting.name;
    EXPECT_TRUE(
        same(image_of("gray8", {{0, 0, 0, 20, 30, 25}}), remapped("remap(map, border=replicate, filter=cubic)")))
        << setting.name;
  }
}

TEST_P(Positions, BeyondTheHorizonOrHugeMatchTheReference) {
  Random random(4);
  for (const char* text : {"warp_perspective([[1, 0, 0], [0, 1, 0], [0.0625, 0.03125, 1.046875]], border=wrap)",
                           "warp_affine([[1e-30, 0, 0], [0, 1e-9, 5]], border=symmetric)",
                           "warp_affine([[1, 0, 536870912], [0, -1, -536870912]], border=reflect101)",
                           "warp_affine([[1e30, 0, 3e38], [0, 2, 0]], filter=cubic)"})
    EXPECT_TRUE(matches_reference(text, {150, 70, gray16}, settings_of(GetParam()), random));
}

// In floats, this position would be off by a thousandth of a pixel, which here is 30 levels.
TEST_P(Positions, KeepTheirPrecisionFarFromTheOrigin) {
  const Image stripes = generate({7680, 1, gray16}, [](int x, int, int) { return x % 2 * 65535; });
  const Image shifted = engine().run("warp_affine([[1, 0, 0.3001], [0, 1, 0]])", stripes);
  EXPECT_EQ(sample_at(shifted, 7678, 0, 0), std::round(0.3001 * 65535));
}

TEST_P(Positions, OfPointPairsMeet) {
  const Image ramps = generate({64, 48, {ColorModel::gray_alpha, SampleType::f32}},
                               [](int x, int y, int c) { return (c == 0 ? x : y) + 0.5; });
  const Image found = engine().run(
      "warp_perspective(source=[[5, 3], [55, 6], [50, 44], [2, 40]], target=[[0.5, 0.5], [30.5, 0.5], [30.5, 20.5], "
      "[0.5, 20.5]], alpha=independent)",
      ramps);
  EXPECT_NEAR(sample_at(found, 30, 20, 0), 50, 1e-4);
  EXPECT_NEAR(sample_at(found, 30, 20, 1), 44, 1e-4);
  EXPECT_NEAR(sample_at(found, 0, 0, 0), 5, 1e-4);
}

PIXLANE_ON_EACH_BACKEND(Positions);

class HardwareSampler : public OnEachBackend {};

TEST_P(HardwareSampler, InterpolatesXPlusYWithEightBitFractions) {
  const Image sums = generate({4, 4, gray32f}, [](int x, int y, int) { return x + y; });
  const Image map = image_of("graya32f", {{1.5, 1.5, 1, 1, 2, 1.5, 1.501, 1.503}});
  EXPECT_TRUE(same(image_of("gray32f", {{2, 1, 2.5, 2 + 1.0 / 256}}),
                   engine().run("remap(map, sampler=hardware)", sums, {.with = {{"map", map}}})));
}

// A texture unit also rounds the products of its two fractions to eight bits.
TEST_P(HardwareSampler, StaysNearTheSameWeightsInSoftware) {
  for (const char* name : {"gray8", "rgb8", "rgb16", "gray16s", "gray32f"}) {
    const Image input = apps::noise({300, 200, Format::parse(name)}, 1);
    const Pipeline pipeline = "rotate(10, sampler=hardware, border=symmetric)";
    const Image expected = reference_engine().run(pipeline, input);
    const Image found = engine().run(pipeline, input);
    double worst = 0;
    for (int i = 0; i < 300 * 200; ++i)
      worst =
          std::max(worst, std::abs(sample_at(found, i % 300, i / 300, 0) - sample_at(expected, i % 300, i / 300, 0)));
    const double range = full_scale(input.format().type) * (input.format().type == SampleType::i16 ? 2 : 1);
    EXPECT_LE(worst, GetParam() == Backend::cuda ? 2.1 * range / 256 : 0) << name;
    RecordProperty(name, std::to_string(worst));
  }
}

PIXLANE_ON_EACH_BACKEND(HardwareSampler);

}  // namespace
}  // namespace pixlane::test
