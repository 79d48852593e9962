// Resizing and warping RGBA on the CPU, where one kernel weights by alpha, samples and divides.
#include <fmt/core.h>

#include <algorithm>

#include "api/language/lowering.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

class CpuAlpha : public testing::Test {
 protected:
  void check(const std::string& text, const ImageSpec& spec, bool in_one_kernel = true) {
    const core::Program program = core::lower(text, spec, {});
    const auto is_weighted = [](const core::Group& group) { return group.weighted_sampler != nullptr; };
    EXPECT_EQ(std::ranges::any_of(cpu::schedule_for(program, true).groups, is_weighted), in_one_kernel)
        << text << " on " << spec.name();
    if (small_cases_only() && !random_.one_in(4)) return;
    EXPECT_TRUE(matches_reference(text, spec, settings_of(Backend::cpu), random_));
  }

  Format any_rgba() { return Format::parse(random_.pick<const char*>({"rgba8", "bgra8", "rgba8p", "rgba16"})); }

  Random random_{4};
};

TEST_F(CpuAlpha, ResizingMatchesAtAnyRatio) {
  for (const char* how : {"filter=linear", "filter=cubic", "filter=lanczos", "filter=area", "antialias=false"}) {
    for (const char* size : {"1, 1", "3, 40", "41, 5", "75, 35", "149, 71", "420, 90"})
      check(fmt::format("resize({}, {})", size, how), {150, 70, any_rgba()});
    check(fmt::format("resize(9, 7, {})", how), {random_.between(1, 3), random_.between(1, 3), any_rgba()});
  }
}

TEST_F(CpuAlpha, ResizingMatchesAcrossPatches) {
  check("resize(1300, 5)", {4500, 20, rgba8});
  check("resize(6, 600, filter=cubic)", {5, 700, rgba8});
  check("resize(40, 3)", {4500, 150, Format::parse("rgba16")});
}

TEST_F(CpuAlpha, WarpsMatchOnEveryBorder) {
  for (const char* filter : {"linear", "cubic"}) {
    for (const char* border : {"border=constant", "border=wrap", "fill=[9, 99, 200, 100%]", "fill=[9, 99, 200, 0]"}) {
      check(fmt::format("rotate(17, filter={}, {})", filter, border), {270, 37, any_rgba()});
      // Its taps are so far apart that they are fetched one by one.
      check(
          fmt::format("map = formula([c0 * 900 - 99, c1 * 900], type=f32); remap(map, filter={}, {})", filter, border),
          {31, 9, any_rgba()});
    }
  }
}

TEST_F(CpuAlpha, MatchesAmongOtherStages) {
  for (const char* text : {"invert | resize(50, 20) | invert", "color(bgra) | resize(50, 20)", "letterbox(40, 40)",
                           "resize(50, 20) | color(bgra)", "resize(50, 20) | rotate(5) | gaussian(1)"})
    check(text, {131, 45, rgba8});
}

TEST_F(CpuAlpha, OtherCasesTakeTheirOperationsInTurn) {
  // No pixel gives this fill's weighted colours.
  check("rotate(17, fill=[7, 77, 201, 13])", {70, 37, rgba8}, false);
  check("invert | resize(2, 2)", {150, 70, rgba8}, false);
  check("resize(50, 20) | color(rgb)", {150, 70, rgba8}, false);
  for (const char* format : {"graya8", "rgba16s", "rgba32f"})
    check("resize(50, 20)", {150, 70, Format::parse(format)}, false);
}

TEST_F(CpuAlpha, HiddenColoursLeaveNoFringe) {
  const Image image = generate({64, 32, rgba8}, [](int x, int /*y*/, int c) {
    return x < 31 ? std::array{200, 100, 50, 255}.at(c) : std::array{0, 255, 0, 0}.at(c);
  });
  const Image expected = generate({16, 8, rgba8}, [](int x, int /*y*/, int c) {
    return x > 7 ? 0 : std::array{200, 100, 50, x < 7 ? 255 : 191}.at(c);
  });
  for (const Setting& setting : settings_of(Backend::cpu))
    EXPECT_TRUE(same(expected, setting.engine.run("resize(16, 8, filter=area)", image))) << setting.name;
}

}  // namespace
}  // namespace pixlane::test
