// Tiles, counts and moments against the reference, on both sides of each change in how a GPU shares them out.
#include <fmt/core.h>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

class Reductions : public OnEachBackend {
 protected:
  // The last setting of the GPU has only prebuilt kernels.
  void check(const std::string& text, int width, int height, const char* format, bool compiled = true) {
    const std::span<const Setting> all = settings_of(GetParam());
    const ImageSpec spec{width, height, Format::parse(format)};
    EXPECT_TRUE(matches_reference(text, spec, all.last(1), random_));
    if (compiled) {
      EXPECT_TRUE(matches_reference(text, spec, all.first(1), random_));
    }
  }

  void check_tiles(int size, int width, int height) {
    for (const char* stage : {"tile_percentile({}, 71)", "tile_min({})", "tile_max({})", "tile_mean({})"}) {
      for (const char* format : {"gray8", "rgba8", "graya16", "rgb16s", "gray32f", "rgb32f"}) {
        if (small_cases_only() && !random_.one_in(8)) continue;
        check(fmt::format(fmt::runtime(stage), size), width, height, format, false);
      }
    }
  }

  Random random_{1};
};

TEST_P(Reductions, SmallTilesMatchForEveryNumberThatAWarpHolds) {
  for (const int size : {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 16, 17, 24, 25, 32})
    check_tiles(size, random_.between(70, 110), 2 * size + random_.between(1, 12));
}

TEST_P(Reductions, LargeTilesMatchWholeAndInPieces) {
  check_tiles(33, 101, 70);
  check_tiles(128, 140, 131);
  check_tiles(129, 140, 131);
  check_tiles(270, 301, 275);
  check_tiles(9000, 9100, 2);
  check_tiles(9000, 2, 9100);
}

TEST_P(Reductions, TilesMatchAfterOtherStagesWhetherTheyJoinThemOrNot) {
  for (const char* tiles : {"tile_mean(4)", "tile_min(4)", "tile_median(4)", "tile_mean(5)", "tile_median(16)",
                            "tile_median(17)", "tile_max(17)", "tile_median(64)", "tile_median(65)"})
    check(fmt::format("invert | {}", tiles), 150, 71, random_.pick<const char*>({"rgb8", "gray16s", "gray32f"}));
}

TEST_P(Reductions, CountsMatchHoweverManyCountersFitInSharedMemory) {
  for (const int bins : {12287, 12288, 36863, 36864}) {
    for (const char* format : {"gray16", "gray16s", "gray32f"})
      check(fmt::format("histogram({}, high=80%)", bins), 307, 223, format);
  }
  for (const int bins : {4095, 4096, 12287, 12288}) check(fmt::format("histogram({})", bins), 131, 37, "rgb16");
}

TEST_P(Reductions, TablesMatchOnImagesThatAreOneRunOfMemoryOrNot) {
  for (const char* text : {"equalize", "otsu", "clahe(3, 2)", "equalize | color(rgb)"}) {
    for (const char* format : {"gray8", "gray16"}) {
      check(text, 256, 64, format);
      check(text, 301, 223, format);
    }
  }
}

TEST_P(Reductions, ClaheMatchesWithFewCellsOrManyUnderOneBlock) {
  for (const int tiles : {3, 8, 9, 19, 70}) check(fmt::format("clahe(3, {})", tiles), 301, 223, "gray8");
}

TEST_P(Reductions, ClaheCountsTheMirroredEdgeOfTilesThatReachPastTheImage) {
  for (const char* format : {"gray8", "gray16"}) {
    for (const auto& [width, height] : {std::pair{64, 65}, {65, 64}, {1501, 1203}, {29, 29}, {25, 25}})
      check("clahe(0, 4)", width, height, format);
  }
  check("gray | clahe(3, 17)", 1701, 1300, "rgb8");
}

TEST_P(Reductions, StatisticsMatchForAnyNumberOfSegmentsAndRows) {
  for (const char* format : {"rgb8", "gray16", "gray16s", "graya32f"}) {
    for (const auto& [width, height] : {std::pair{5, 4500}, {2049, 3}, {4500, 2}, {10'300, 2}})
      check("statistics", width, height, format);
  }
  if (!small_cases_only()) check("statistics", 4100, 520, "gray32f");
}

INSTANTIATE_TEST_SUITE_P(On, Reductions, testing::Values(Backend::cpu, Backend::cuda),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace pixlane::test
