// Windows of every size against the reference. The sizes lie on both sides of each point at which the GPU changes its
// method, its tile or its number of passes.
#include <fmt/core.h>

#include <string>
#include <tuple>
#include <vector>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

struct Window {
  int width, height;
};

class Windows : public testing::TestWithParam<std::tuple<Backend, std::string>> {
 protected:
  void SetUp() override {
    if (std::get<0>(GetParam()) == Backend::cuda) {
      PIXLANE_NEED_GPU();
    }
  }

  // On the GPU, the kernels that need no compiling take every window.
  static std::span<const Setting> settings() {
    const std::span<const Setting> all = settings_of(std::get<0>(GetParam()));
    return std::get<0>(GetParam()) == Backend::cuda ? all.last(1) : all.first(1);
  }

  // The reference visits up to `taps` samples for each pixel, which limits the image.
  void check(const std::string& call, double taps) {
    if (small_cases_only() && !random_.one_in(3)) return;
    const Format format = Format::parse(std::get<1>(GetParam()));
    ImageSpec spec = random_.pick<ImageSpec>({{661, 70, format}, {75, 301, format}, {340, 140, format}});
    const double most_taps = (small_cases_only() ? 2e6 : 1e7) / format.channels();
    while (spec.width * taps * spec.height > most_taps && spec.height > 1)
      (spec.width > 4 * spec.height ? spec.width : spec.height) /= 2;
    const char* border = random_.pick<const char*>(
        {"border=replicate", "border=reflect101", "border=symmetric", "border=wrap", "fill=40%"});
    EXPECT_TRUE(matches_reference(fmt::format("{}, {})", call, border), spec, settings(), random_));
  }

  std::string kernel(Window window, bool with_zeros) {
    std::string text;
    for (int i = 0; i < window.width * window.height; ++i) {
      const double weight = with_zeros && random_.one_in(3) ? 0 : random_.between(1, 99) * (i % 3 == 0 ? -0.02 : 0.04);
      text += fmt::format("{}{}", i == 0 ? "[[" : (i % window.width == 0 ? "], [" : ", "),
                          weight / window.width / window.height);
    }
    return text + "]]";
  }

  Random random_{static_cast<unsigned>(std::get<1>(GetParam()).size())};
};

TEST_P(Windows, WeighLikeTheReference) {
  for (const auto [width, height] : std::vector<Window>{{1, 3},
                                                        {3, 1},
                                                        {15, 13},
                                                        {17, 17},
                                                        {3, 19},
                                                        {33, 17},
                                                        {35, 49},
                                                        {49, 5},
                                                        {51, 9},
                                                        {225, 3},
                                                        {227, 1},
                                                        {5, 161}})
    check(fmt::format("gaussian({}, [{}, {}]", (width + height) / 8.0, width, height), width + height);
  for (const double sigma : {0.5, 2.0, 3.0, 7.0, 9.0}) check(fmt::format("unsharp({}, 1.5", sigma), 12 * sigma + 2);
  for (const Window window : std::vector<Window>{{3, 3}, {13, 13}, {17, 5}, {3, 75}, {33, 31}, {229, 3}}) {
    for (const bool with_zeros : {false, true})
      check("correlate(" + kernel(window, with_zeros), window.width * window.height);
  }
}

TEST_P(Windows, FoldLikeTheReference) {
  const std::vector<Window> windows{{3, 1},     {1, 5},   {15, 17}, {17, 15}, {31, 3},   {3, 33},
                                    {65, 1},    {1, 127}, {257, 3}, {259, 1}, {529, 1},  {1, 601},
                                    {259, 255}, {767, 3}, {769, 3}, {3, 273}, {259, 305}};
  for (const auto [width, height] : windows) {
    check(fmt::format("box([{}, {}]", width, height), width * height / 2.0);
    const char* stage = random_.one_in(2) ? "erode" : "dilate";
    check(fmt::format("{}([{}, {}], rect", stage, width, height), width * height / 2.0);
    check(fmt::format("{}([{}, {}], cross", stage, width + 2, height + 2), width + height);
  }
}

TEST_P(Windows, FindExtremesUnderDisksLikeTheReference) {
  for (const auto [width, height] :
       std::vector<Window>{{3, 3}, {13, 13}, {15, 17}, {17, 3}, {3, 41}, {79, 9}, {81, 21}, {161, 5}, {243, 7}}) {
    for (const char* stage : {"erode", "dilate"})
      check(fmt::format("{}([{}, {}], disk", stage, width, height), width * height);
  }
}

TEST_P(Windows, FindMediansLikeTheReference) {
  const std::vector<Window> windows{{3, 3},   {3, 5},   {5, 7},  {9, 9},  {11, 11}, {13, 13}, {15, 17}, {19, 19},
                                    {21, 21}, {23, 23}, {31, 3}, {33, 3}, {3, 33},  {1, 133}, {61, 61}};
  for (const auto [width, height] : windows) check(fmt::format("median([{}, {}]", width, height), 4 * width * height);
}

// On the GPU these pass through buffers that are laid out like the input, and are read in part, by a view, or twice.
TEST_P(Windows, MatchTheReferenceInChainsOfSeveralKernels) {
  const ImageSpec spec{203, 57, Format::parse(std::get<1>(GetParam()))};
  for (const char* text : {"invert | gaussian(2) | unsharp(2) | crop(3, 5, 150, 40) | box(35) | channel(0)",
                           "a = gaussian(3); b = a | flip(x) | dilate(13, disk); b | gaussian(2) | subtract(a)",
                           "median(9) | resize(scale=0.7) | erode(21) | tile_mean(3)"}) {
    EXPECT_TRUE(matches_reference(text, spec, std::span(settings_of(std::get<0>(GetParam()))).first(1), random_));
  }
}

// On the GPU the window's own kernel looks its results up.
TEST_P(Windows, MatchTheReferenceBeforeATable) {
  const ImageSpec spec{331, 45, Format::parse(std::get<1>(GetParam()))};
  for (const char* text :
       {"gaussian(2) | unsharp | gamma(0.8)", "box(5, fill=20%) | gamma(2)", "median(3) | gamma(2) | invert",
        "a = erode(3); a | gamma(2) | subtract(a)", "erode(5) | gamma(2) | layout(planar)"}) {
    EXPECT_TRUE(matches_reference(text, spec, std::span(settings_of(std::get<0>(GetParam()))).first(1), random_));
  }
}

// The GPU lays a long row out as an image.
TEST_P(Windows, MatchTheReferenceAlongLongRows) {
  const Format format = Format::parse(std::get<1>(GetParam()));
  for (const char* text :
       {"gaussian(6, [37, 1], border=wrap)", "box([35, 1], fill=30%)", "erode([41, 1])", "median([13, 1])"})
    EXPECT_TRUE(matches_reference(text, {36'001, random_.between(1, 2), format}, settings(), random_));
}

INSTANTIATE_TEST_SUITE_P(On, Windows,
                         testing::Combine(testing::Values(Backend::cpu, Backend::cuda),
                                          testing::Values("gray8", "rgb8", "graya16", "bgr16sp", "rgba32f")),
                         [](const auto& each) {
                           return fmt::format("{}_{}", to_string(std::get<0>(each.param)), std::get<1>(each.param));
                         });

}  // namespace
}  // namespace pixlane::test
