// Large shrinks on the CPU, which take their source in bands so that it never exists as a whole.
#include <algorithm>

#include "api/language/lowering.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "backends/cpu/executor/segments.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

bool runs_in_passes(const std::string& text, const ImageSpec& spec, int threads) {
  const core::Program program = core::lower(text, spec, {});
  core::Schedule schedule = cpu::schedule_for(program, true);
  return std::ranges::any_of(cpu::make_segments(schedule, true, threads).list, &cpu::Segment::in_passes);
}

TEST(CpuShrinks, HoldNoWholeIntermediateHoweverSmallTheResult) {
  const Engine engine({.backend = Backend::cpu, .threads = 2});
  for (const char* format : {"rgb8", "rgba8", "gray16"}) {
    const ImageSpec huge{30000, 30000, Format::parse(format)};
    for (const std::string before : {"gamma(0.8)", "gaussian(2) | crop(7, 9, 29000, 28000)", "median(5) | invert",
                                     "invert | flip(x)", "rotate(10, alpha=independent)"}) {
      for (const char* size :
           {"16, 16, filter=lanczos", "1, 1, filter=area", "100, 3", "3, 100", "200, 200", "1000, 1000"}) {
        const std::string text = before + " | resize(" + size + ") | invert";
        const core::Program program = core::lower(text, huge, {});
        EXPECT_LT(cpu::intermediate_bytes(cpu::schedule_for(program, true), true, 16), huge.bytes() / 5)
            << text << " on " << format;
      }
    }
    EXPECT_LT(engine.working_memory("gamma(0.8) | resize(16, 16, filter=lanczos)", huge), huge.bytes() / 20) << format;
  }
}

TEST(CpuShrinks, MatchInBands) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  Random random(1);
  const std::vector<Setting> settings{{"two threads", Engine({.backend = Backend::cpu, .threads = 2})}};
  for (const auto& [text, format, height] :
       {std::tuple{"gamma(0.8) | resize(5, 4, filter=lanczos)", "rgb8", 701},
        {"dilate(3) | crop(3, 5, 990, 690) | resize(1, 1, filter=area) | invert", "rgb8p", 701},
        {"resize(7, 3, filter=cubic)", "graya8", 301},
        {"flip(x) | invert | resize(19, 2, filter=lanczos)", "gray16s", 1001},
        {"invert | resize(4, 1)", "gray32f", 601}}) {
    const ImageSpec spec{1003, height, Format::parse(format)};
    EXPECT_TRUE(runs_in_passes(text, spec, 2)) << text;
    EXPECT_TRUE(matches_reference(text, spec, settings, random));
  }
  EXPECT_FALSE(runs_in_passes("gamma(0.8) | resize(scale=0.25)", {1003, 701, rgb8}, 2));
}

}  // namespace
}  // namespace pixlane::test
