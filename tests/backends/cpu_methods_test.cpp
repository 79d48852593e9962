// The CPU's kernels against the reference, on both sides of each change from one method to another.
#include <fmt/core.h>

#include <cmath>
#include <initializer_list>

#include "api/language/lowering.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using Texts = std::initializer_list<std::string>;

// Wide enough for a middle that is read and written in place, and tall enough for a batch of rows and an odd rest.
constexpr int wide = 391;
constexpr int tall = 21;

// Each pipeline meets each format, with `{}` as a border that is drawn.
void expect_reference(Texts pipelines, Texts formats, int width = wide, int height = tall) {
  Random random(pipelines.size());
  for (const std::string& text : pipelines) {
    for (const std::string& format : formats) {
      if (small_cases_only() && !random.one_in(3)) continue;
      const char* border =
          random.pick<const char*>({"replicate", "reflect101", "symmetric", "wrap", "constant, fill=40%"});
      EXPECT_TRUE(matches_reference(fmt::format(fmt::runtime(text), fmt::format("border={}", border)),
                                    {width, height, Format::parse(format)}, settings_of(Backend::cpu), random));
    }
  }
}

std::string correlate(int width, int height, int zeros) {
  std::string rows;
  for (int i = 0; i < width * height; ++i)
    rows +=
        fmt::format("{}{}", i == 0 ? "" : (i % width == 0 ? "], [" : ", "), i < zeros ? 0 : (i * i % 17 - 4.5) / 97);
  return "correlate([[" + rows + "]], {})";
}

TEST(CpuStencils, SeparableWindowsOfEverySizeMatch) {
  expect_reference({"gaussian(1, 3, {})", "gaussian(1, 5, {})", "gaussian(1, [5, 3], {})", "gaussian(2, 7, {})",
                    "gaussian(2, [1, 5], {})", "gaussian(2, [9, 1], {})", "unsharp(0.6, {})", "unsharp({})"},
                   {"gray8", "rgb8", "graya16", "gray16s", "rgb32f"});
  expect_reference({"gaussian(30, [129, 3], {})", "gaussian(30, [131, 3], {})", "gaussian(30, [3, 129], {})",
                    "gaussian(30, [3, 131], {})", "correlate([[1e9, 0, -1e9], [2e9, 0, -2e9], [1e9, 0, -1e9]], {})"},
                   {"gray8", "gray16s"});
}

TEST(CpuBilateral, APixelThatIsNotFiniteGivesItselfTheLeastWeight) {
  for (const double odd : {std::nan(""), HUGE_VAL}) {
    const Image image = generate({9, 7, Format::parse("rgb32f")},
                                 [&](int x, int y, int c) { return x == 4 && y == 3 && c == 0 ? odd : 0.01 * x * y; });
    for (const Setting& setting : settings_of(Backend::cpu))
      EXPECT_TRUE(
          same(reference_engine().run("bilateral(1, 10%)", image), setting.engine.run("bilateral(1, 10%)", image)));
  }
}

TEST(CpuStencils, DenseWindowsMatchWithAndWithoutZeros) {
  expect_reference({correlate(3, 3, 0), correlate(3, 3, 3), correlate(3, 3, 4), correlate(5, 7, 1), correlate(7, 5, 0)},
                   {"rgb8", "gray16s", "graya32f"});
}

TEST(CpuStencils, WholeWeightsMatchUpToTheLargestSum) {
  expect_reference({"sobel(x, {})", "sobel({})", "laplacian({})", "correlate([[0, 127, 0]], {})",
                    "correlate([[1, 127, 0]], {})", "correlate([[-60, 0, 0], [0, 3, 0], [0, 0, 64]], {})",
                    "correlate([[0.0625, 0.125, 0.0625], [0.125, 0.25, 0.125], [0.0625, 0.125, 0.0625]], {})",
                    "correlate([0.00390625, 0.25, 0.125], {})", "correlate([0.001953125, 0.125, 0.0625], {})"},
                   {"gray8", "rgb8"});
}

TEST(CpuStencils, BoxesMatch) {
  expect_reference({"box(3, {})", "box(5, {})", "box([7, 19], {})", "box([9, 3], {})", "box(11, {})",
                    "box([15, 7], {})", "box([17, 7], {})", "box([1, 127], {})", "box([131, 3], {})"},
                   {"gray8", "rgb8", "graya16s", "gray32f"});
  expect_reference({"box([91, 91], {})", "box([183, 181], {})"}, {"gray8", "graya16s"}, 19, 5);
}

// Every sum that 16 bits are trusted with, since a division by multiplying goes wrong for only a few.
TEST(CpuStencils, SmallBoxesRoundEverySum) {
  for (int area = 3; area <= 129; area += small_cases_only() ? 200 : 2) {
    // The sum of a column grows by one from each to the next.
    const Image ramp = generate({255 * area + 1, area, gray8}, [&](int x, int y, int) { return (x + y) / area; });
    const Pipeline box = fmt::format("box([1, {0}]) | crop(0, {1}, {2}, 1)", area, area / 2, ramp.width());
    const Image expected = generate({ramp.width(), 1, gray8}, [&](int x, int, int) { return (x + area / 2) / area; });
    EXPECT_TRUE(same(expected, settings_of(Backend::cpu)[0].engine.run(box, ramp))) << area;
  }
}

TEST(CpuStencils, RanksMatch) {
  expect_reference({"dilate(3, {})", "erode(3, cross, {})", "median(3, {})", "erode([7, 7], {})", "dilate([9, 9], {})",
                    "erode(5, disk, {})", "dilate([17, 11], cross, {})", "erode([3, 13], cross, {})",
                    "dilate([33, 45], cross, {})", "erode([21, 9], disk, {})"},
                   {"gray8", "rgb8", "graya16s", "rgb32f"});
}

TEST(CpuStencils, ChainsMatchWhetherOrNotTheirChannelsAreAlike) {
  expect_reference({"invert | box(3, {0}) | gamma(2) | erode(3, {0})", "linear([1, 2, 1]) | dilate(3, {})",
                    "a = gaussian(1, 3, {0}); a | dilate(5, {0}) | subtract(a) | add(10)", "color(bgr) | box(3, {})",
                    "gaussian(2, {0}) | unsharp({0}) | gamma(0.8)", "dilate(3, {}) | tile_median(4)"},
                   {"rgb8", "rgb8p", "rgba16"});
}

TEST(CpuMoves, MatchForPixelsOfEverySize) {
  const Texts formats{"gray8", "graya8", "rgb8", "rgba8", "rgb16", "rgba16", "rgb32f", "rgba32f", "rgb8p"};
  expect_reference({"flip(x)", "resize(scale=0.3, filter=nearest)", "resize(scale=1.7, filter=nearest)",
                    "resize(50, 7, filter=nearest)", "warp_affine([[-1, 0, 420], [0, 1, 2]], {})"},
                   formats, wide, 30);
  expect_reference({"transpose", "rotate(90, expand=true)", "rotate(270, {})"}, formats, 71, 35);
  expect_reference({"transpose", "rotate(90, expand=true)"}, {"gray8", "rgb16"}, 530, 270);
}

TEST(CpuMoves, BordersMatchManyPeriodsFromTheImage) {
  for (const std::string border : {"replicate", "reflect101", "symmetric", "wrap", "constant"}) {
    for (const int width : {1, 2, 70})
      expect_reference(
          {"pad(150, 9, 215, 4, border=" + border + ")", "color(bgra) | pad(80, 0, 3, 0, border=" + border + ")"},
          {"gray8", "rgb8", "gray16", "rgb32fp"}, width, 3);
  }
}

// The sizes have each factor that is folded apart, and lie on both sides of where sums outgrow an int.
TEST(CpuTiles, FoldsAndRanksMatchAtEverySmallSize) {
  const Texts formats{"gray8", "rgb8", "gray16", "graya16s", "gray32f"};
  for (const int size : {1, 2, 3, 4, 5, 6, 8, 14, 24, 128, 129}) {
    const std::string call = fmt::format("({})", size);
    expect_reference({"tile_mean" + call, "tile_min" + call, "tile_max" + call, "tile_median" + call}, formats, wide,
                     size + size / 2 + 1);
  }
  for (const int size : {128, 129, 32768, 32769, 70000}) {
    const Image white = generate({size < 200 ? size : 2, size, gray16}, [](int, int, int) { return 65535; });
    for (const Setting& setting : settings_of(Backend::cpu))
      EXPECT_TRUE(same(white.view().region({0, 0, 1, 1}), setting.engine.run(tile_mean({.size = size}), white)))
          << size;
  }
}

TEST(CpuCounts, EveryLevelFallsInTheBinOfTheReference) {
  for (const char* format : {"gray16", "gray16s"}) {
    const int lowest = format == std::string("gray16") ? 0 : -32768;
    const Image levels =
        generate({256, 256, Format::parse(format)}, [&](int x, int y, int) { return lowest + 256 * y + x; });
    for (const char* text : {"histogram", "histogram(65535)", "histogram(1048576)", "histogram(33, low=5, high=200)",
                             "histogram(49, low=-1000, high=1000000)", "histogram(7, low=0.5, high=3000)"}) {
      const Image expected = reference_engine().run(text, levels);
      for (const Setting& setting : settings_of(Backend::cpu))
        EXPECT_TRUE(same(expected, setting.engine.run(text, levels))) << text << " on " << setting.name;
    }
  }
}

TEST(CpuResampling, MatchesWithFewTapsAndWithMany) {
  expect_reference(
      {"resize(scale=0.5, antialias=false, alpha=independent)", "resize(scale=0.5, filter=area)", "resize(scale=0.5)",
       "resize(scale=0.3)", "resize(scale=0.2)", "resize(scale=0.1)", "resize(scale=0.07, antialias=false)",
       "resize(scale=1.3, filter=cubic)", "resize(300, 2, filter=lanczos)"},
      {"gray8", "rgb8", "rgba8", "rgb16sp", "graya32f"}, 390, 22);
  expect_reference({"resize(scale=0.5, antialias=false)", "resize(scale=0.7)"}, {"rgb8", "gray32f"}, 4400, 8);
}

TEST(CpuWarps, MatchInsideTheImageAndAcrossItsEdge) {
  for (const std::string filter : {"nearest", "linear", "cubic"}) {
    expect_reference(
        {"rotate(3, alpha=independent, filter=" + filter + ", {})",
         "warp_affine([[3, 0.2, -90], [-0.1, 3, -20]], filter=" + filter + ", {})"},
        {"gray8", "graya8", "rgb8", "rgba8", "gray16s", "graya16", "rgb16", "gray32f", "graya32f", "rgb32f"}, 270,
        tall);
  }
}

TEST(CpuWarps, MatchWhereTheirPixelsArePutTogetherOrSplit) {
  for (const std::string filter : {"nearest", "linear", "cubic"}) {
    const std::string warp = "rotate(33, filter=" + filter + ", {})";
    expect_reference({warp, "invert | " + warp, warp + " | invert", "box(3) | crop(1, 1, 200, 3) | " + warp,
                      "color(rgba) | " + warp + " | channel(1)", "flip(x) | " + warp + " | transpose | invert"},
                     {"rgb8", "rgb8p", "rgba8", "rgb16", "rgba32fp"}, 270, 40);
  }
}

TEST(CpuWarps, GetWholePixelsFromTheStageBefore) {
  for (const Format format : {rgb8, rgb8p, rgba8}) {
    const core::Program program = core::lower("box(3) | rotate(30)", {900, 700, format}, {});
    EXPECT_EQ(cpu::schedule_for(program, true).groups[0].stores[0].channels, format.channels()) << format.name();
  }
}

TEST(CpuColours, MatchOnAWholeCubeOfBytes) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  for (const auto& [format, text] :
       {std::pair{"rgb8", "gray"}, {"bgr8", "gray"}, {"rgb8", "color(hsv)"}, {"hsv8", "color(rgb)"}}) {
    const Image cube = generate({1 << 16, 16, Format::parse(format)},
                                [](int x, int y, int c) { return c == 0 ? x & 255 : (c == 1 ? x >> 8 : 17 * y); });
    const Image expected = reference_engine().run(text, cube);
    for (const Setting& setting : settings_of(Backend::cpu))
      EXPECT_TRUE(same(expected, setting.engine.run(text, cube))) << text << " on " << setting.name;
  }
}

TEST(CpuSegments, HoldNoWholeIntermediateThroughAResize) {
  const ImageSpec huge{30000, 30000, rgb8};
  for (const char* text : {"gaussian(2) | resize(scale=0.125)", "gaussian(2) | resize(scale=0.01)",
                           "gaussian(20) | resize(scale=0.125) | unsharp", "resize(scale=0.9) | gaussian(30)",
                           "median(15) | resize(scale=0.25)"}) {
    EXPECT_LT(Engine({.backend = Backend::cpu, .threads = 2}).working_memory(text, huge), huge.bytes() / 20) << text;
    const core::Program program = core::lower(text, huge, {});
    EXPECT_LT(cpu::intermediate_bytes(cpu::schedule_for(program, true), true, 16), huge.bytes() / 10) << text;
    EXPECT_GT(cpu::intermediate_bytes(cpu::schedule_for(program, false), false, 16), huge.bytes() / 2) << text;
  }
}

TEST(CpuSegments, HoldNoWholeIntermediateOfAHugeImageThroughATurn) {
  const ImageSpec huge{30000, 30000, rgb8};
  for (const char* text : {"gaussian(2) | rotate(30)", "rotate(30) | invert", "invert | transpose"})
    EXPECT_LT(Engine({.backend = Backend::cpu, .threads = 2}).working_memory(text, huge), huge.bytes() / 20) << text;
}

TEST(CpuSegments, MatchWhereTheyShareAnInterleavedBufferChannelByChannel) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  const Image input = apps::noise({1500, 900, rgb8}, 1);
  for (const char* text : {"flip(x) | invert | transpose", "rotate(20) | flip(y) | invert",
                           "a = flip(x); b = a | channel(0) | median(5); a | channel(2) | rotate(9) | subtract(b)"}) {
    EXPECT_TRUE(same(reference_engine().run(text, input), Engine({.backend = Backend::cpu}).run(text, input))) << text;
  }
}

TEST(CpuSegments, MatchInBlocksLargerThanTheCache) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  const Pipeline pipeline = "convert(f32) | resize(scale=0.008)";
  const Image input = apps::noise({3000, 2000, gray8}, 1);
  const Engine engine({.backend = Backend::cpu, .threads = 2});
  EXPECT_LT(engine.working_memory(pipeline, input.spec()), 4 * input.spec().bytes() * 2 / 3);
  EXPECT_TRUE(same(reference_engine().run(pipeline, input), engine.run(pipeline, input)));
}

}  // namespace
}  // namespace pixlane::test
