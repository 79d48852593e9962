// Resampling and gathers against the reference, on both sides of every change in how a GPU computes them.
#include <fmt/core.h>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

class Samplers : public testing::TestWithParam<std::tuple<Backend, const char*>> {
 protected:
  void SetUp() override {
    if (std::get<0>(GetParam()) == Backend::cuda) {
      PIXLANE_NEED_GPU();
    }
  }

  // Unfused, a lone stage has the same kernels. The CPU takes part with its default setting alone.
  void check(const std::string& text, int width, int height) {
    const Backend backend = std::get<0>(GetParam());
    const std::vector<Setting>& all = settings_of(backend);
    std::vector<Setting> settings{all.front()};
    if (backend == Backend::cuda) settings.push_back(all.back());
    EXPECT_TRUE(matches_reference(text, {width, height, Format::parse(std::get<1>(GetParam()))}, settings, random_));
  }

 private:
  Random random_{1};
};

TEST_P(Samplers, ResizeInOnePassAtSmallRatios) {
  check("resize(scale=0.61, filter=lanczos)", 403, 171);
  check("resize(scale=0.29, filter=cubic)", 517, 263);
  check("resize(scale=0.43, filter=area)", 301, 149);
  check("resize(301, 270, filter=cubic)", 47, 59);
  check("resize(290, 140)", 2, 3);
  check("resize(67, 150, filter=lanczos)", 67, 201);
}

// The CPU loads planes in whole vectors, which must not run from one plane's last row into the next one's first.
TEST(SeparatePlanes, WarpWhereMostOfAFootprintLiesLeftOfTheImage) {
  Random random(1);
  for (const char* format : {"rgb8p", "rgb16p", "rgb32fp"}) {
    for (const int shift : {130, 230, 250}) {
      EXPECT_TRUE(matches_reference(fmt::format("warp_affine([[5, 0, {}], [0, 5, 0]])", shift),
                                    {300, 40, Format::parse(format)}, settings_of(Backend::cpu), random));
    }
  }
}

TEST_P(Samplers, ResizeInTwoPassesAtLargeRatios) {
  check("resize(37, 3, filter=lanczos)", 2503, 91);
  check("resize(70, 2, filter=cubic)", 41, 1303);
  check("resize(2, 75)", 3001, 37);
  check("resize(1, 1, filter=area)", 1207, 331);
  check("resize(21, 5, antialias=false)", 2099, 77);
  check("resize(35, 4, filter=area)", 1400, 96);
}

TEST_P(Samplers, ResizeByWholeFactorsWithoutAntialiasing) {
  check("resize(67, 9, antialias=false)", 134, 18);
  check("resize(35, 7, antialias=false)", 105, 28);
  check("resize(19, 7, antialias=false)", 152, 7);
  check("resize(19, 7, antialias=false)", 171, 14);
}

TEST_P(Samplers, MoveRowsOfAnyLength) {
  for (const int width : {1, 15, 16, 64, 203}) {
    for (const char* text : {"flip(x)", "flip(y)", "roll(37, -5)", "transpose", "pad(19, 2, 35, 1, fill=40%)",
                             "pad(21, border=symmetric)", "resize(77, 41, filter=nearest)"})
      check(text, width, 35);
  }
}

TEST_P(Samplers, WarpWithFootprintsThatFitSharedMemoryOrNot) {
  check("rotate(33)", 150, 90);
  check("rotate(-100, filter=cubic, border=wrap)", 90, 70);
  check("warp_affine([[0.07, 0.01, 0], [0, 0.05, 1]], width=50, height=20)", 600, 350);
  check("warp_perspective([[1, 0.1, 2], [0, 1.2, -1], [0.008, 0.002, 1]], border=symmetric)", 150, 70);
}

TEST_P(Samplers, FilterBilaterallyWithWindowsShorterAndLongerThanAThreadsPixels) {
  for (const char* size : {"1", "3", "9", "[19, 3]", "[3, 131]", "[301, 1]"})
    check(fmt::format("bilateral(4, 20%, size={})", size), 71, 13);
}

INSTANTIATE_TEST_SUITE_P(
    On, Samplers,
    testing::Combine(testing::Values(Backend::cpu, Backend::cuda),
                     testing::Values("gray8", "graya8", "rgb8", "rgba8", "gray16s", "rgb16", "gray32f", "rgba32f")),
    [](const auto& each) { return fmt::format("{}_{}", to_string(std::get<0>(each.param)), std::get<1>(each.param)); });

}  // namespace
}  // namespace pixlane::test
