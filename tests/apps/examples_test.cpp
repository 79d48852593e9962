// The programs in apps/examples.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/files.hpp"

namespace pixlane::test {
namespace {

std::string output_of(const std::string& command) {
  const Scratch::Outcome outcome = Scratch().run(command);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

TEST(Examples, FallBackTakesTheCpuOnlyWithoutAGpu) {
  // Tile k of a row holds the levels 32k to 32k + 31, modulo 256, whose median is 32k + 16.
  const std::string result = fmt::format(": 768 medians, which add up to {}\n", 768 * (32 * 7 / 2 + 16));
  EXPECT_THAT(output_of("pixlane-fall-back"),
              testing::EndsWith((machine().cuda_usable() ? "ran on cuda" : "ran on cpu") + result));
  EXPECT_THAT(output_of("CUDA_VISIBLE_DEVICES= pixlane-fall-back"),
              testing::AllOf(testing::StartsWith("CUDA is unavailable: "), testing::EndsWith("ran on cpu" + result)));
}

TEST(Examples, TheVideoLoopFollowsItsSquareInOrder) {
  std::string expected;
  for (int frame = 0; frame < 60; ++frame) expected += fmt::format("frame {}: x = {}\n", frame, 16 * frame);
  EXPECT_EQ(output_of("pixlane-video-loop"), expected);
}

TEST(Examples, TheRunningBackgroundLeavesOnlyTheSquare) {
  std::string expected;
  for (int frame = 1; frame < 20; ++frame)
    expected += fmt::format("frame {}: 256 pixels move, from x = {}\n", frame, 16 * frame);
  EXPECT_EQ(output_of("pixlane-video-background"), expected);
}

TEST(Examples, BetweenKernelsRunsInAStreamAndInAGraph) {
  PIXLANE_NEED_GPU();
  EXPECT_EQ(output_of("pixlane-between-kernels"),
            "stream: 1 dots became 81 pixels\ngraph: 10 dots became 810 pixels\ngraph: 50 dots became 4050 pixels\n");
}

}  // namespace
}  // namespace pixlane::test
