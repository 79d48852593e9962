// The CPU's shortcuts against the reference, on both sides of where each applies.
#include <cmath>
#include <initializer_list>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using Spellings = std::initializer_list<const char*>;

void expect_all_to_match(Spellings pipelines, Spellings formats, int width, int height) {
  Random random(width);
  for (const char* text : pipelines) {
    for (const char* format : formats) {
      if (small_cases_only() && !random.one_in(3)) continue;
      EXPECT_TRUE(matches_reference(text, {width, height, Format::parse(format)}, settings_of(Backend::cpu), random));
    }
  }
}

TEST(CpuShortcuts, BilateralWeightsServeBothOfTheirPixels) {
  expect_all_to_match({"bilateral(2, 30, size=5)"}, {"gray8", "graya16", "rgb8", "rgba32f"}, 401, 5);
  expect_all_to_match({"bilateral(2, 30, size=3, border=wrap)"}, {"gray32f"}, 9, 140);
  expect_all_to_match({"bilateral(3, 50, size=9)", "bilateral(4, 50, size=11)", "bilateral(9, 50, size=37)"},
                      {"gray16s", "rgb8"}, 19, 7);
}

TEST(CpuShortcuts, HalvingMatchesInPlaceAndPicked) {
  for (const int width : {256, 258, 2})
    expect_all_to_match({"resize(scale=0.5, antialias=false)", "resize(scale=0.5, filter=area)"},
                        {"gray8", "gray16", "gray16s", "gray32f", "rgb16", "rgb32f"}, width, 10);
}

TEST(CpuShortcuts, FewTapsOfFloatsMatchUpToTheEndsOfRows) {
  for (const int width : {3, 4, 131})
    expect_all_to_match({"resize(scale=0.6)", "resize(scale=0.45)", "resize(scale=1.4, filter=cubic)"},
                        {"gray32f", "graya32f", "rgb32f", "rgba8"}, width, 9);
  expect_all_to_match({"resize(scale=0.6, alpha=independent)"}, {"graya32f", "rgba32f"}, 131, 9);
}

// The steps take one to four shuffles for a block of results, and the short rows less than one load.
TEST(CpuShortcuts, ShuffledTapsMatchAtEveryStep) {
  for (const int width : {5, 173}) {
    expect_all_to_match({"resize(scale=2.3, filter=cubic, alpha=independent)", "resize(scale=0.45, alpha=independent)",
                         "resize(scale=0.3, filter=area, alpha=independent)", "resize(scale=0.8, antialias=false)",
                         "resize(scale=0.13, filter=cubic, antialias=false, alpha=independent)"},
                        {"gray8", "graya8", "rgb8", "rgba8", "gray16", "rgb16s", "rgba16", "gray32f"}, width, 13);
  }
}

TEST(CpuShortcuts, FloatBoxesMatchInStripsAndInBlocks) {
  expect_all_to_match({"box([1, 3])", "box([3, 1])", "box([5, 15], border=wrap)", "box(7)", "box([9, 5])"},
                      {"gray32f", "graya32f", "rgb32f", "rgba32f"}, 391, 19);
  // Rows of one block, of fewer blocks than a vector has lanes, and of more.
  for (const int width : {7, 50, 700}) {
    expect_all_to_match({"box([1, 17])", "box([3, 17])", "box([5, 17])", "box([7, 17])", "box([11, 3])",
                         "box([13, 1], border=wrap)", "box([41, 3], border=constant, fill=0.3)"},
                        {"gray32f"}, width, 6);
  }
}

TEST(CpuShortcuts, FloatBoxesKeepTheSignOfZeroAndKeepNaNInItsWindows) {
  const Image image = generate({300, 40, gray32f}, [](int x, int y, int) { return x == 150 && y == 20 ? NAN : -0.0; });
  for (const int side : {5, 21}) {
    const Image expected = generate(image.spec(), [&](int x, int y, int) {
      return std::abs(x - 150) <= side / 2 && std::abs(y - 20) <= side / 2 ? NAN : -0.0;
    });
    for (const Setting& setting : settings_of(Backend::cpu))
      EXPECT_TRUE(same(expected, setting.engine.run(box({.size = side}), image))) << side << " on " << setting.name;
  }
}

TEST(CpuShortcuts, WarpsMatchWhetherOrNotAStrideFitsSixteenBits) {
  for (const int width : {8100, 8200}) expect_all_to_match({"rotate(0.02)"}, {"gray32f"}, width, 12);
}

TEST(CpuShortcuts, ColourMatricesSaturateBeyondTheRangeOfAnInt) {
  expect_all_to_match({"color_matrix([[1e8, 0, -1e7], [0, 1, 0], [-1e8, 0, 1]])",
                       "color_matrix([[16000, 0, -300], [0, 1, 0], [-16000, 0, 300]])"},
                      {"rgb8", "rgb16"}, 131, 3);
}

TEST(CpuShortcuts, WideBoxesMatchForEveryChannelCount) {
  expect_all_to_match({"box([17, 3])", "box([67, 3])"}, {"gray16", "graya8", "rgb16s", "rgba8"}, 300, 4);
}

}  // namespace
}  // namespace pixlane::test
