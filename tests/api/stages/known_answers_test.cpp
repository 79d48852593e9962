// Worked examples, on every backend. None of these answers comes from pixlane's own arithmetic.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

class KnownAnswers : public OnEachBackend {
 protected:
  static void check(const Pipeline& pipeline, const Image& input, const Image& expected) {
    for (const Setting& setting : settings_of(GetParam())) {
      const Image output(expected.spec());
      setting.engine.prepare(pipeline, input.spec()).run(input, output);
      EXPECT_TRUE(same(expected, output)) << pipeline.text() << ", " << setting.name;
    }
  }
  static void check(const Pipeline& pipeline, const char* format, const Rows& input, const Rows& expected) {
    check(pipeline, image_of(format, input), image_of(format, expected));
  }
  static void check_unchanged(const Pipeline& pipeline, const ImageSpec& spec, double value) {
    const Image image = flat(spec, value);
    check(pipeline, image, image);
  }
};

TEST_P(KnownAnswers, GrayOfThePrimariesWhiteAndANeutral) {
  const Rows colors{{255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255, 37, 37, 37}};
  check("gray", image_of("rgb8", colors), image_of("gray8", {{76, 150, 29, 255, 37}}));
  check("gray", image_of("bgr8p", colors), image_of("gray8", {{29, 150, 76, 255, 37}}));
  check("gray", image_of("rgba16", {{65535, 65535, 65535, 0}}), image_of("gray16", {{65535}}));
  check("gray", image_of("rgb16s", {{-32768, -32768, -32768, -100, 0, 0}}), image_of("gray16s", {{-32768, -30}}));
  check("gray", image_of("graya8", {{9, 200}}), image_of("gray8", {{9}}));
}

TEST_P(KnownAnswers, TheMedianOf1024SamplesIsElement512) {
  check("tile_median(32)", generate({32, 32, gray16}, [](int x, int y, int) { return 1023 - 32 * y - x; }),
        flat({1, 1, gray16}, 512));
  for (const int dark : {512, 513}) {
    check("tile_median(32)", generate({32, 32, gray8}, [&](int x, int y, int) { return 32 * x + y < dark ? 10 : 200; }),
          flat({1, 1, gray8}, dark == 512 ? 200 : 10));
  }
}

TEST_P(KnownAnswers, EdgeTileUsesOnlyItsOwnPixels) {
  const Rows input{{1, 9, 200}, {5, 3, 100}, {7, 8, 50}};
  check("tile_median(2)", "gray8", input, {{5, 200}, {8, 50}});
  check("tile_min(2)", "gray8", input, {{1, 100}, {7, 50}});
  check("tile_max(2)", "gray8", input, {{9, 200}, {8, 50}});
  check("tile_mean(2)", "gray8", input, {{5, 150}, {8, 50}});
}

TEST_P(KnownAnswers, ATileMayBeLargerThanTheImage) { check("tile_median(32)", "gray8", {{4, 1, 3}}, {{3}}); }

TEST_P(KnownAnswers, NegativeSamplesSortBelowPositiveOnes) {
  check("tile_median(2)", "gray16s", {{-5, -300}, {7, -1}}, {{-1}});
}

TEST_P(KnownAnswers, AMeanHalfwayBetweenTwoLevelsRoundsUpward) {
  check("tile_mean(2)", "gray16s", {{-2, -3, 2, 3}}, {{-2, 3}});
}

TEST_P(KnownAnswers, APercentileIsTheElementAtItsShareRoundedDown) {
  const Image ramp = generate({40, 25, gray16}, [](int x, int y, int) { return 40 * y + x; });
  for (const auto& [percent, element] : {std::pair{0.0, 0}, {32.3, 323}, {57.0, 570}, {99.99, 999}, {100.0, 999}}) {
    check(tile_percentile({.size = 40, .percent = percent}), ramp, flat({1, 1, gray16}, element));
  }
}

TEST_P(KnownAnswers, RanksOrderFloatsTotally) {
  check("tile_min(2)", "gray32f", {{0.0, -0.0, -nan, infinity}}, {{-0.0, infinity}});
  check("tile_max(2)", "gray32f", {{-0.0, 0.0, -nan, infinity}}, {{0.0, nan}});
  check("tile_median(3)", "gray32f", {{nan, -infinity, 2}}, {{2}});
  check("dilate([3, 1])", "gray32f", {{1, 2, nan, 4, 5}}, {{2, nan, nan, nan, 5}});
  check("erode([3, 1])", "gray32f", {{1, 2, nan, 4, 5}}, {{1, 1, 2, 4, 4}});
}

TEST_P(KnownAnswers, ConvertingMapsFullScaleToFullScale) {
  check("convert(u8)", image_of("gray16", {{0, 257, 32896, 65535}}), image_of("gray8", {{0, 1, 128, 255}}));
  check("convert(u16)", image_of("gray8", {{0, 1, 255}}), image_of("gray16", {{0, 257, 65535}}));
  check("convert(f32)", image_of("gray8", {{0, 51, 255}}), image_of("gray32f", {{0, 0.2, 1}}));
}

TEST_P(KnownAnswers, IntegersRoundTiesUpwardSaturateAndTakeNanAsZero) {
  const Image input = image_of("gray32f", {{0.5, 1.5, 2.5, -0.5, -1.5, -1.75, 1e9, -infinity, nan}});
  check("convert(i16, scale=1)", input, image_of("gray16s", {{1, 2, 3, 0, -1, -2, 32767, -32768, 0}}));
  check("convert(u8, scale=1)", input, image_of("gray8", {{1, 2, 3, 0, 0, 0, 255, 0, 0}}));
  check("convert(u16, scale=1)", input, image_of("gray16", {{1, 2, 3, 0, 0, 0, 65535, 0, 0}}));
}

TEST_P(KnownAnswers, ToneStagesLeaveAlphaAlone) {
  check("invert", "rgba8", {{0, 100, 255, 7}}, {{255, 155, 0, 7}});
  check("threshold(99.5)", "rgba8", {{99, 100, 255, 7}}, {{0, 255, 255, 7}});
  check("add([1, 2, 3])", "rgba8", {{10, 10, 254, 7}}, {{11, 12, 255, 7}});
}

TEST_P(KnownAnswers, ChannelsMoveWithoutChanging) {
  check("color(bgra)", image_of("rgb16", {{1, 2, 3}}), image_of("bgra16", {{3, 2, 1, 65535}}));
  check("color(rgb) | layout(planar)", image_of("graya8", {{5, 6, 7, 8}}), image_of("rgb8p", {{5, 5, 5, 7, 7, 7}}));
  check("channel(3)", image_of("rgba8", {{1, 2, 3, 4}}), image_of("gray8", {{4}}));
  check("tile_max(2) | color(bgr)", image_of("rgb8", {{1, 9, 3, 4, 5, 6}}), image_of("bgr8", {{6, 9, 4}}));
}

TEST_P(KnownAnswers, ColourModelsOfThePrimaries) {
  const Image colors = image_of("rgb8", {{255, 0, 0, 0, 255, 0, 0, 0, 255, 90, 90, 90}});
  check("color(hsv)", colors, image_of("hsv8", {{0, 255, 255, 85, 255, 255, 170, 255, 255, 0, 0, 90}}));
  check("color(hsv) | color(rgb)", colors, colors);
  check("color(ycbcr)", colors, image_of("ycbcr8", {{76, 85, 255, 150, 44, 21, 29, 255, 107, 90, 128, 128}}));
}

TEST_P(KnownAnswers, AnIntegerDividedByZeroIsZero) {
  check("zero = multiply(0); divide(zero)", "gray8", {{0, 7}}, {{0, 0}});
  check("zero = multiply(0); divide(zero)", "gray32f", {{0, 7}}, {{nan, infinity}});
}

TEST_P(KnownAnswers, EachBorderThreePixelsOut) {
  const std::vector<std::pair<Border, std::vector<double>>> cases{{Border::replicate, {1, 1, 1, 1}},
                                                                  {Border::reflect101, {4, 3, 2, 1}},
                                                                  {Border::symmetric, {3, 2, 1, 1}},
                                                                  {Border::wrap, {2, 3, 4, 1}},
                                                                  {Border::constant, {0, 0, 0, 1}}};
  for (const auto& [border, row] : cases)
    check(correlate({1, 0, 0, 0, 0, 0, 0}, {.border = border}), "gray8", {{1, 2, 3, 4}}, {row});
  check("correlate([[1], [0], [0]], fill=[7, 100%])", "graya8", {{1, 2}, {3, 4}}, {{7, 255}, {1, 2}});
}

TEST_P(KnownAnswers, EachStageOfAChainAppliesItsBorderToItsOwnInput) {
  check("invert | correlate([1, 0, 0], fill=9) | add(1) | correlate([1, 0, 0], border=reflect101)", "gray8",
        {{1, 2, 3, 4}}, {{255, 10, 255, 254}});
}

TEST_P(KnownAnswers, ConvolveFlipsItsKernel) { check("convolve([1, 0, 0])", "gray8", {{1, 2, 3, 4}}, {{2, 3, 4, 4}}); }

TEST_P(KnownAnswers, SobelIsSigned) {
  check("sobel(x)", image_of("gray8", {{255, 255, 0, 0}}), image_of("gray16s", {{0, -1020, -1020, 0}}));
}

TEST_P(KnownAnswers, AWindowMayBeLargerThanTheImage) {
  check_unchanged("gaussian(2, 9, border=reflect101)", {1, 1, gray8}, 255);
  check_unchanged("box(9, border=wrap)", {12, 3, gray8}, 255);
}

TEST_P(KnownAnswers, WhiteStaysWhiteUnderAWideBlur) { check_unchanged("gaussian(6.5, 41)", {64, 64, gray8}, 255); }

TEST_P(KnownAnswers, ABlurMayBeTooWideForSharedMemory) {
  const int side = small_cases_only() ? 100 : 1024;
  check_unchanged("gaussian(30)", {side, side, gray16}, 65535);
}

TEST_P(KnownAnswers, AnImageMayHaveMoreRowsThanAGridHasBlocks) {
  check_unchanged("box(3)", {3, small_cases_only() ? 100 : 2'100'000, gray8}, 9);
}

TEST_P(KnownAnswers, IterationsRepeatTheStage) {
  const auto diamond = [](int radius) {
    return generate({7, 7, gray8},
                    [radius](int x, int y, int) { return std::abs(x - 3) + std::abs(y - 3) <= radius ? 255 : 0; });
  };
  check("dilate(3, cross, 2)", diamond(0), diamond(2));
}

TEST(Iterations, OfARectangleEqualTheStageRepeatedUnderEveryBorder) {
  Random random(1);
  for (const char* border : {"replicate", "reflect101", "symmetric", "wrap", "constant, fill=60%"}) {
    for (const ImageSpec& spec : {ImageSpec{23, 17, gray8}, {5, 2, gray32f}, {1, 9, gray16}}) {
      const Image image = random.image(spec);
      const Pipeline erode = fmt::format("erode([5, 3], border={})", border);
      const Pipeline dilate = fmt::format("dilate([5, 3], border={})", border);
      const Pipeline open = fmt::format("open([5, 3], iterations=3, border={})", border);
      const Engine& engine = reference_engine();
      EXPECT_TRUE(same(engine.run(erode | erode | erode | dilate | dilate | dilate, image), engine.run(open, image)))
          << border << " on " << spec.name();
    }
  }
}

TEST(Iterations, OfTheWidestRectangleReachTheWholeRow) {
  const Image row = generate({12000, 1, gray8}, [](int x, int /*y*/, int /*c*/) { return x == 0 ? 7 : 200; });
  const Image least = generate(row.spec(), [](int /*x*/, int /*y*/, int /*c*/) { return 7; });
  EXPECT_TRUE(same(least, Engine({.backend = Backend::cpu}).run("erode([32767, 1], iterations=100000)", row)));
}

TEST_P(KnownAnswers, ANanSpoilsOnlyTheWindowsThatHoldIt) {
  check("box([3, 1])", "gray32f", {{nan, 0, 0, 0, 0, 0}}, {{nan, nan, 0, 0, 0, 0}});
  check("jacobi", "gray32f", {{nan, 0}, {0, 0}}, {{nan, nan}, {nan, 0}});
}

TEST_P(KnownAnswers, GammaOfSpecialFloats) {
  check("gamma(2)", "gray32f", {{-1, 0, 0.5, 1, 4, infinity, nan}}, {{0, 0, 0.25, 1, 16, infinity, nan}});
}

TEST_P(KnownAnswers, HalfFloatsRoundToNearestEven) {
  const Image floats =
      image_of("gray32f", {{1 + 0x1p-11, 1 + 0x3p-11, 65519.9, 65520, 0x1p-25, 0x3p-25, -0.0, -0x1p-14, nan}});
  const Image bits = image_of("gray16", {{0x3C00, 0x3C02, 0x7BFF, 0x7C00, 0, 2, 0x8000, 0x8400, 0x7E00}});
  const Image halves({9, 1, {ColorModel::gray, SampleType::f16}});
  copy(bits, ImageView(halves.view().address(0, 0), bits.spec()));
  check("convert(f16)", floats, halves);
  check("convert(f32)", halves,
        image_of("gray32f", {{1, 1 + 0x1p-9, 65504, infinity, 0, 0x1p-23, -0.0, -0x1p-14, nan}}));
}

TEST_P(KnownAnswers, TheMedianFollowsItsBorder) {
  check("median(3)", "gray8", {{9, 1, 5}}, {{9, 5, 5}});
  check("median(3, border=constant)", "gray8", {{9, 1, 5}}, {{0, 0, 0}});
  check("median([3, 1], border=wrap)", "gray8", {{9, 1, 5}}, {{5, 5, 5}});
}

TEST_P(KnownAnswers, TheMedianOfBlackIsBlack) { check_unchanged("median(7)", {512, 512, gray8}, 0); }

TEST_P(KnownAnswers, NanRanksHighestInAMedian) {
  check("median([3, 1])", "gray32f", {{1, 2, nan, 4, 5}}, {{1, 2, 4, 5, 5}});
}

TEST_P(KnownAnswers, LinearResizeSamplesAtPixelCentres) {
  check("resize(4, 1)", "gray8", {{0, 100}}, {{0, 25, 75, 100}});
}

TEST_P(KnownAnswers, NearestDoesNotDriftEvenAtAnExactBoundary) {
  check("resize(3, 1, filter=nearest)", "gray8", {{10, 20, 30, 40, 50}}, {{10, 30, 50}});
  for (const auto& [from, to] : {std::pair{128, 160}, {65535, 49}, {21, 65520}}) {
    const auto index = [from = std::int64_t{from}, to = to](int x, int, int) {
      return static_cast<int>((2 * x + 1) * from / (2 * to));
    };
    check(resize({.width = to, .height = 1, .filter = Filter::nearest}),
          generate({from, 1, gray16}, [](int x, int, int) { return x; }), generate({to, 1, gray16}, index));
  }
}

TEST_P(KnownAnswers, ShrinkingAveragesStripes) {
  check("resize(5, 1)", generate({15, 1, gray8}, [](int x, int, int) { return x % 2 * 255; }),
        image_of("gray8", {{128, 113, 142, 113, 128}}));
}

TEST_P(KnownAnswers, CubicOvershootSaturates) {
  check("resize(24, 1, filter=cubic)", "gray8", {{0, 0, 0, 255, 255, 255}},
        {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 21, 88, 167, 234, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255}});
}

TEST_P(KnownAnswers, AVeryLargeReductionKeepsAFlatImageFlat) {
  check("resize(10, 10, filter=cubic)", flat({941, 941, gray8}, 200), flat({10, 10, gray8}, 200));
  check("resize(1, 1, filter=lanczos)", flat({70'001, 3, gray16}, 65533), flat({1, 1, gray16}, 65533));
}

TEST_P(KnownAnswers, TransparentPixelsLeaveNoFringe) {
  const Rows input{{255, 255, 255, 254, 0, 0, 0, 0}};
  check("resize(1, 1, filter=area)", "rgba8", input, {{255, 255, 255, 127}});
  check("resize(1, 1, filter=area, alpha=independent)", "rgba8", input, {{128, 128, 128, 127}});
  check("warp_affine([[1, 0, 0.5], [0, 1, 0]])", "rgba8", input, {{255, 255, 255, 127, 255, 255, 255, 127}});
}

TEST_P(KnownAnswers, AreaIsTheExactMeanWithTiesUpward) {
  check("resize(2, 1, filter=area)", "gray16s", {{-2, -2, -2, -3, -3, -3, 2, 2, 2, 3, 3, 3}}, {{-2, 3}});
  check("resize(2, 1, filter=area)", "gray8", {{0, 90, 30}}, {{30, 50}});
}

TEST_P(KnownAnswers, AQuarterTurnIsExact) {
  check("rotate(90)", "gray8", {{1, 2}, {3, 4}}, {{2, 4}, {1, 3}});
  check("rotate(-450, expand=true)", "gray32f", {{1, nan, 3}, {4, 5, -0.0}}, {{4, 1}, {5, nan}, {-0.0, 3}});
  check("rotate(90, fill=9)", "gray8", {{1, 2, 3}}, {{9, 2, 9}});
}

TEST_P(KnownAnswers, PixelsMoveWithoutChanging) {
  const Rows input{{1, 2, 3, 4}, {5, 6, 7, 8}};
  check("flip(x)", "gray8", input, {{4, 3, 2, 1}, {8, 7, 6, 5}});
  check("flip(y) | transpose", "gray8", input, {{5, 1}, {6, 2}, {7, 3}, {8, 4}});
  check("crop(1, 1, 2, 1) | pad(1)", "gray8", input, {{0, 0, 0, 0}, {0, 6, 7, 0}, {0, 0, 0, 0}});
  check("crop(1, 0, 3, 1) | pad(left=2, border=reflect101)", "gray8", input, {{4, 3, 2, 3, 4}});
  // The offsets are 1.5 and 0.5.
  check("center_crop(1)", "gray8", input, {{3}});
  check("letterbox(4, 5, fill=9)", "gray8", input,
        {{9, 9, 9, 9}, {1, 2, 3, 4}, {5, 6, 7, 8}, {9, 9, 9, 9}, {9, 9, 9, 9}});
}

TEST_P(KnownAnswers, ATileMapGoesBackBetweenTrueCentres) {
  check("tile_max(4) | untile(4, like=input)", "gray8", {{0, 0, 0, 0, 120, 120}}, {{0, 0, 20, 60, 100, 120}});
}

TEST_P(KnownAnswers, EqualizeSpreadsFromBlackToWhiteAndLeavesAFlatImageAlone) {
  check("equalize", "gray8", {{10, 20, 30, 40}}, {{0, 85, 170, 255}});
  check("equalize", "gray16", {{10, 20, 3000, 40}}, {{0, 21845, 65535, 43690}});
  check_unchanged("equalize", {5, 3, gray8}, 77);
}

TEST_P(KnownAnswers, OtsuTakesTheLowestOfEquallyGoodLevels) {
  check("otsu", "gray8", {{10, 20, 30}}, {{0, 255, 255}});
  check("otsu", "gray16", {{1000, 1001, 50000, 50007}}, {{0, 0, 65535, 65535}});
}

// The edge is strong only near the bottom, and winds through every band and word of the image.
TEST_P(KnownAnswers, CannyFollowsAWeakEdgeAsFarAsItGoes) {
  const auto snake = [](int x, int y, int) { return x > 100 + 90 * std::sin(y / 9.0) ? 30 : 0; };
  const ImageSpec spec{200, 270, gray8};
  const Image seeded =
      generate(spec, [&](int x, int y, int c) { return snake(x, y, c) * (1 + std::max(y - 200, 0) / 15.0); });
  const Image edges = reference_engine().run("canny(50, 500)", seeded);
  EXPECT_EQ(Table(reference_engine().run("crop(0, 0, 200, 12) | statistics", edges)).at("maximum"), 255);
  check("canny(50, 500)", seeded, edges);
  check("canny(50, 500)", generate(spec, snake), flat(spec, 0));
}

TEST_P(KnownAnswers, CameraFramesOfThePrimaries) {
  // Red, green and blue, each on 2x2 pixels, in the codes that BT.601 and BT.709 give them.
  const Image colors = generate({6, 2, rgb8}, [](int x, int, int c) { return x / 2 == c ? 255 : 0; });
  const auto frame = [](const char* format, const Rows& codes) {
    return generate({6, 2, Format::parse(format)}, [&](int x, int, int c) { return codes[x / 2][c]; });
  };
  const Rows bt601{{81, 90, 240}, {145, 54, 34}, {41, 240, 110}};
  check("color(nv12)", colors, frame("nv12", bt601));
  check("color(i420, matrix=bt709)", colors, frame("i420-bt709", {{63, 102, 240}, {173, 42, 26}, {32, 240, 118}}));
  check("color(nv12, range=full)", colors, frame("nv12-full", {{76, 85, 255}, {150, 44, 21}, {29, 255, 107}}));
  check("color(i420)", frame("yuyv", bt601), frame("i420", bt601));
  for (const char* format : {"nv12", "i420", "yuyv"}) {
    check("color(rgb) | threshold(2) | crop(1, 1, 4, 1)", frame(format, bt601),
          image_of("rgb8", {{255, 0, 0, 0, 255, 0, 0, 255, 0, 0, 0, 255}}));
    check("gray", frame(format, {{16, 0, 0}, {126, 9, 9}, {235, 99, 99}}),
          image_of("gray8", Rows(2, {0, 0, 128, 128, 255, 255})));
  }
}

PIXLANE_ON_EACH_BACKEND(KnownAnswers);

}  // namespace
}  // namespace pixlane::test
