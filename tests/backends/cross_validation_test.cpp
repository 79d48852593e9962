// Every backend, SIMD target and thread count against the reference, byte for byte.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "tests/helpers/graphs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

struct Size {
  int width;
  int height;
};

template <class Second>
class AgainstReference : public testing::TestWithParam<std::tuple<Backend, Second>> {
 protected:
  void SetUp() override {
    if (std::get<0>(this->GetParam()) == Backend::cuda) {
      PIXLANE_NEED_GPU();
    }
  }
  static const std::vector<Setting>& settings() { return settings_of(std::get<0>(AgainstReference::GetParam())); }
  static const Second& subject() { return std::get<1>(AgainstReference::GetParam()); }
};

template <class Second>
std::string name_of(const testing::TestParamInfo<std::tuple<Backend, Second>>& info) {
  return fmt::format("{}_{}", to_string(std::get<0>(info.param)), std::get<1>(info.param));
}

auto tuned_backends() { return testing::Values(Backend::cpu, Backend::cuda); }

std::vector<std::string> stage_names() {
  std::vector<std::string> names;
  for (const StageInfo& info : stages()) names.push_back(info.name);
  return names;
}

using EveryStage = AgainstReference<std::string>;

// Each example meets every sample type and every number of channels, each on a tiny, a thin and a larger image.
TEST_P(EveryStage, MatchesTheReferenceOnItsExamples) {
  const StageInfo& info = find_stage(subject());
  ASSERT_FALSE(info.examples.empty());
  Random random(std::accumulate(info.name.begin(), info.name.end(), 0U));
  const std::vector<std::vector<Size>> sizes{{{1, 1}, {2, 3}, {7, 5}, {13, 2}},
                                             {{1, 67}, {97, 1}, {3, 131}, {1031, 3}},
                                             {{61, 47}, {257, 131}, {288, 96}, {521, 71}}};
  for (const std::string& example : info.examples) {
    std::vector<const char*> formats{"gray8",   "rgb8",    "rgb8p", "bgra8",   "graya16", "bgr16sp",
                                     "gray32f", "rgba32f", "hsv16", "gray32s", "rgb32s"};
    const auto takes = [&](const char* format, Size size) {
      return accepts(example, {size.width, size.height, Format::parse(format)});
    };
    // For the stages that take nothing but gray.
    if (!takes("rgb8", sizes.back()[0])) formats.push_back("gray16");
    std::erase_if(formats, [&](const char* format) { return !takes(format, sizes.back()[0]); });
    ASSERT_FALSE(formats.empty()) << example;
    if (small_cases_only()) formats = {random.pick(formats)};
    for (const char* format : formats) {
      for (const std::vector<Size>& kind : sizes) {
        const Size size = random.pick(kind);
        if (&kind != &sizes.back() && !takes(format, size)) continue;  // A crop needs room.
        ASSERT_TRUE(matches_reference(example, {size.width, size.height, Format::parse(format)}, settings(), random));
      }
    }
    if (small_cases_only()) continue;
    // More rows than a CUDA grid has, and more columns than a CPU block.
    for (const Size size : {Size{3, 70'000}, Size{9001, 5}}) {
      if (!takes(formats[0], size)) continue;
      ASSERT_TRUE(matches_reference(example, {size.width, size.height, Format::parse(formats[0])}, settings(), random));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, EveryStage, testing::Combine(tuned_backends(), testing::ValuesIn(stage_names())),
                         name_of<std::string>);

using TileSize = AgainstReference<int>;

// The sizes lie on both sides of every point at which a backend changes its method.
TEST_P(TileSize, MatchesTheReferenceForEveryStatisticAndType) {
  const int size = subject();
  Random random(size);
  for (const char* stage :
       {"tile_median({})", "tile_percentile({}, 3)", "tile_min({})", "tile_max({})", "tile_mean({})"}) {
    for (const char* format : {"rgb8", "rgb8p", "bgr8", "bgra8", "gray8", "rgb16", "rgb16s", "rgb32f"}) {
      if (small_cases_only() && !random.one_in(6)) continue;
      const Pipeline reduction = fmt::format(fmt::runtime(stage), size);
      const int side = std::min(size, 2500);
      const ImageSpec spec{random.one_in(2) ? 16 * (side / 8 + 20) : 2 * side + 301,
                           side < 400 ? side + random.between(1, 40) : 9, Format::parse(format)};
      ASSERT_TRUE(matches_reference(random.one_in(4) ? reduction : gray() | reduction, spec, settings(), random));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, TileSize,
                         testing::Combine(tuned_backends(), testing::Values(1, 2, 4, 5, 8, 9, 16, 31, 32, 33, 64, 100,
                                                                            128, 129, 182, 257, 2049, 2'000'000'000)),
                         name_of<int>);

using MedianSize = AgainstReference<int>;

// Again on both sides of each change of method. The reference sorts every window, so large ones get small images.
TEST_P(MedianSize, MatchesTheReferenceForEveryTypeAndBorder) {
  const int size = subject();
  Random random(size);
  for (const char* format : {"gray8", "rgb8", "graya16", "gray16s", "gray32f"}) {
    if (small_cases_only() && format != std::string_view(size % 4 == 1 ? "gray8" : "gray32f")) continue;
    const int height = size > 100 ? random.between(2, 5) : (small_cases_only() ? 21 : random.between(97, 130));
    const ImageSpec spec{size > 100 || small_cases_only() ? 37 : (size > 15 ? 131 : 601), height,
                         Format::parse(format)};
    const auto border = static_cast<Border>(random.between(0, 4));
    ASSERT_TRUE(matches_reference(median({.size = size, .border = border}), spec, settings(), random));
    ASSERT_TRUE(
        matches_reference(median({.size = random.pick<Value>({{size, 3}, {1, size}})}), spec, settings(), random));
  }
}

INSTANTIATE_TEST_SUITE_P(On, MedianSize,
                         testing::Combine(tuned_backends(), testing::Values(3, 5, 7, 9, 13, 15, 21, 35, 257)),
                         name_of<int>);

using CameraFrames = AgainstReference<std::string>;

TEST_P(CameraFrames, MatchTheReferenceWhereverTheirChromaIsLoaded) {
  Random random(subject().size());
  const Format format = Format::parse(subject());
  for (const char* text :
       {"color(bgra)", "gray | box(3)", "color(i420)", "color(rgb) | crop(1, 1, 33, 20) | gaussian(1, border=wrap)",
        "color(rgb) | letterbox(64, 64, fill=114) | convert(f16) | layout(planar)", "color(rgb) | rotate(30)",
        "color(rgb) | histogram"}) {
    const ImageSpec spec{random.between(20, 170) * 2 + (format.color == ColorModel::yuyv ? 0 : random.between(0, 1)),
                         random.between(21, 90), format};
    EXPECT_TRUE(matches_reference(text, spec, settings(), random));
  }
  EXPECT_TRUE(matches_reference("color(rgb) | color(nv12)", {2, 1, format}, settings(), random));
}

INSTANTIATE_TEST_SUITE_P(On, CameraFrames,
                         testing::Combine(tuned_backends(), testing::Values("nv12", "i420", "p010", "i422p12", "yuyv")),
                         name_of<std::string>);

using RandomGraphs = AgainstReference<int>;

TEST_P(RandomGraphs, MatchTheReferenceFusedAndUnfused) {
  const int count = small_cases_only() ? 3 : 20;
  for (int seed = subject() * count; seed < (subject() + 1) * count; ++seed) {
    Random random(seed);
    const Graph graph = draw_graph(random);
    EXPECT_TRUE(matches_reference(graph.pipeline, graph.input, settings(), random, graph.with)) << "seed " << seed;
  }
}

TEST_P(RandomGraphs, MatchTheReferenceWithExtremeParameters) {
  const int count = small_cases_only() ? 2 : 25;
  for (int seed = subject() * count; seed < (subject() + 1) * count; ++seed) {
    Random random(seed);
    const Graph graph = draw_graph(random, Numbers::extreme);
    EXPECT_TRUE(matches_reference(graph.pipeline, graph.input, settings(), random, graph.with)) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(On, RandomGraphs, testing::Combine(tuned_backends(), testing::Range(0, 16)), name_of<int>);

using LargeImages = AgainstReference<int>;

// These go through the GPU in several bands, and are written past the CPU's cache.
TEST_P(LargeImages, MatchTheReference) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  const std::vector<std::pair<const char*, ImageSpec>> cases{
      {"gray | tile_median(32)", {4000, 3001, rgb8p}},
      {"gray | gaussian(1, 5, border=reflect101) | dilate(3) | threshold(128)", {4099, 2203, rgb8}},
      {"gaussian(1, 3)", {2503, 2301, rgb8}},
      {"box(3, border=wrap) | convert(u8)", {2500, 2100, gray32f}},
      {"correlate([0.1, 0.2, 0.4, 0.2, 0.3]) | invert", {5'000'003, 1, gray32f}},
      // On the CPU, these go block by block through several groups.
      {"resize(shorter=700) | center_crop(600, 500) | normalize(0.4, 0.2) | layout(planar)", {2000, 1501, rgb8}},
      {"color(rgb) | letterbox(640, 640, fill=114) | convert(f16) | layout(planar)", {1920, 1080, {ColorModel::nv12}}},
      {"invert | median(3) | crop(9, 7, 1500, 1000) | flip(x) | rotate(7) | gamma(2)", {1600, 1100, gray8}},
      {"page = gray; paper = page | tile_median(64) | untile(64, like=page); page | divide(paper) | otsu",
       {2100, 1300, rgb8}},
      {"resize(scale=0.5, filter=area) | color(nv12)", {3002, 2002, rgba8}},
      {"clahe | canny(100, 300) | statistics", {4500, 1003, gray8}},
      {"gaussian(4) | convert(u8)", {700, 300, gray32f}}};
  Random random(subject());
  EXPECT_TRUE(
      matches_reference(cases.at(subject()).first, cases.at(subject()).second, std::span(settings()).first(3), random));
}

INSTANTIATE_TEST_SUITE_P(On, LargeImages, testing::Combine(tuned_backends(), testing::Range(0, 12)), name_of<int>);

using EveryBorder = AgainstReference<std::string>;

TEST_P(EveryBorder, HoldsForWindowsOfAnySizeAndBetweenFusedStencils) {
  Random random(subject().size());
  for (const char* text :
       {"box([301, 45], border={0})", "box([1031, 3], border={0})", "gaussian(12, border={0})",
        "erode([75, 131], border={0})", "dilate(25, disk, border={0})", "box(33, border={0})",
        "gaussian(5, border={0})", "dilate([31, 9], border={0})",
        "gaussian(1, border={0}) | erode(5, border={0}) | tile_mean(5)",
        "a = box(3, border=wrap); b = a | dilate([3, 5], border={0}); a | jacobi(2, border=wrap) | subtract(b)",
        "jacobi(40, border={0})"}) {
    for (const ImageSpec& spec :
         {ImageSpec{5, 3, gray16}, ImageSpec{23, 19, gray32f}, ImageSpec{300, 7, {ColorModel::gray_alpha}}}) {
      if (small_cases_only() && !random.one_in(3)) continue;
      EXPECT_TRUE(matches_reference(fmt::format(fmt::runtime(text), subject()), spec, settings(), random));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, EveryBorder,
                         testing::Combine(tuned_backends(),
                                          testing::Values("replicate", "reflect101", "symmetric", "wrap", "constant")),
                         name_of<std::string>);

TEST(Validation, NoticesAWrongSampleAndAnOverwrittenGuard) {
  const Image image = image_of("gray8", {{1, 2}, {3, 4}});
  const Arranged arranged(image, {.offset = 3, .padding = 1});
  EXPECT_TRUE(arranged.holds(image));
  EXPECT_FALSE(arranged.holds(image_of("gray8", {{1, 2}, {3, 5}})));
  *arranged.view().address(2, 0) = std::byte{0};
  EXPECT_FALSE(arranged.holds(image));
  EXPECT_FALSE(same(image_of("gray32f", {{0.0}}), image_of("gray32f", {{-0.0}})));
}

}  // namespace
}  // namespace pixlane::test
