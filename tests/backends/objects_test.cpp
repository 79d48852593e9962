// The stages for objects on hard masks, against the reference; and tables of any length.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Image mask_of(const std::string& kind, int width, int height, Random& random) {
  const std::map<std::string, std::function<bool(int x, int y)>> kinds{
      {"empty", [](int, int) { return false; }},
      {"full", [](int, int) { return true; }},
      {"pinhole", [&](int x, int y) { return x != width / 3 || y != height - 1; }},
      {"checkers", [](int x, int y) { return (x + y) % 2 == 0; }},
      {"dots", [](int x, int y) { return x % 2 == 1 && y % 2 == 0; }},
      {"comb", [&](int x, int y) { return x % 2 == 0 || y == height - 1; }},
      {"slope", [&](int x, int y) { return 1LL * x * height > 1LL * y * width; }},
      {"noise", [&](int, int) { return random.between(0, 99) < 55; }},
      {"blobs", [](int x, int y) { return std::sin(0.11 * x + std::sin(0.07 * y)) * std::sin(0.09 * y + 1) > -0.1; }},
      // Each ring is cut near its top left corner, and joined to the next.
      {"spiral", [&](int x, int y) {
         const int ring = std::min({x, y, width - 1 - x, height - 1 - y});
         return (ring % 2 == 0) != (x == ring && y == ring + 1);
       }}};
  const auto& is_set = kinds.at(kind);
  return generate({width, height, gray8}, [&](int x, int y, int) { return is_set(x, y) ? 1 + (x + y) % 255 : 0; });
}

class HardMasks : public testing::TestWithParam<std::tuple<Backend, std::string>> {};

// The sizes lie round the backends' words, tiles and bands.
TEST_P(HardMasks, MatchTheReferenceThroughEveryStage) {
  const auto& [backend, kind] = GetParam();
  if (backend == Backend::cuda) {
    PIXLANE_NEED_GPU();
  }
  Random random(kind.size());
  std::vector<std::pair<int, int>> sizes{{1, 1}, {64, 32}, {289, 67}};
  if (!small_cases_only()) sizes.insert(sizes.end(), {{4500, 1}, {1, 2100}, {2111, 70}, {512, 300}});
  // The GPU has no fused kernels for these.
  const std::span<const Setting> settings = std::span(settings_of(backend)).subspan(2);
  for (const auto& [width, height] : sizes) {
    std::deque<Image> inputs;
    inputs.push_back(mask_of(kind, width, height, random));
    for (const char* text :
         {"label", "label(4)", "remove_small(3)", "remove_small(900, connectivity=4)", "fill_holes", "clear_border",
          "distance", "label | regions(intensity=input)", "depth = distance; label | regions(intensity=depth)",
          "seeds = threshold(253) | label; threshold(0) | watershed(seeds, mask=input)",
          "seeds = threshold(254) | label(4); watershed(seeds, connectivity=8)"})
      ASSERT_TRUE(matches_reference_on(text, inputs, settings, random));
  }
}

INSTANTIATE_TEST_SUITE_P(On, HardMasks,
                         testing::Combine(testing::Values(Backend::cpu, Backend::cuda),
                                          testing::Values("empty", "full", "pinhole", "checkers", "dots", "comb",
                                                          "slope", "noise", "blobs", "spiral")),
                         [](const auto& each) {
                           return fmt::format("{}_{}", to_string(std::get<0>(each.param)), std::get<1>(each.param));
                         });

using Objects = OnEachBackend;

std::vector<double> column_of(const Table& table, std::string_view name) {
  const std::span<const double> cells = table.column(name);
  return {cells.begin(), cells.end()};
}

TEST_P(Objects, AreMeasuredInTheOrderOfAnyLabels) {
  const Image labels = image_of("gray32s", {{0x1p31 - 1, 0, 7, 7, 7}, {0x1p31 - 1, 0x1p24 + 1, 0, 0, 0}});
  const Image bright = image_of("gray32f", {{-1.5, 9, 3e38, 1e30, -3e38}, {0.25, NAN, 9, 9, 9}});
  const Table table = engine().run("regions(intensity=bright)", labels, {.with = {{"bright", bright}}});
  EXPECT_THAT(column_of(table, "label"), ElementsAre(7, 0x1p24 + 1, 0x1p31 - 1));
  EXPECT_THAT(column_of(table, "area"), ElementsAre(3, 1, 2));
  EXPECT_THAT(column_of(table, "center_x"), ElementsAre(3, 1, 0));
  EXPECT_THAT(column_of(table, "major"), ElementsAre(testing::DoubleEq(4 * std::sqrt(2.0 / 3)), 0, 2));
  EXPECT_THAT(column_of(table, "sum"), ElementsAre(double{1e30F}, testing::IsNan(), -1.25));
  EXPECT_THAT(column_of(table, "min"), ElementsAre(double{-3e38F}, testing::IsNan(), -1.5));
}

TEST_P(Objects, GiveATableWithAHeadAloneWhenThereAreNone) {
  const Table table = engine().run("label | regions", flat({9, 7, gray8}, 0));
  EXPECT_EQ(table.csv(), "label,area,x,y,width,height,center_x,center_y,major,minor,angle\n");
}

TEST_P(Objects, AllHaveARowHoweverManyThereAre) {
  Random random(1);
  const std::array images{mask_of("dots", 200, 150, random), mask_of("full", 200, 150, random)};
  // Spreading the labels out takes the way by hashing.
  for (const Pipeline pipeline : {"label | regions", "label | convert(i32, scale=65536) | regions"}) {
    const std::vector<Image> tables = engine().run(pipeline, std::vector<ImageView>(images.begin(), images.end()));
    const Table many = tables[0];
    ASSERT_EQ(many.rows(), 7500);
    EXPECT_TRUE(std::ranges::is_sorted(many.column("label")));
    EXPECT_EQ(many.column("x")[7499], 199);
    EXPECT_EQ(Table(tables[1]).rows(), 1);
    EXPECT_TRUE(same(tables[0], engine().results(output({{"a", pipeline}, {"b", invert()}}), images[0]).at("a")));
  }
}

TEST_P(Objects, FillAnOutputOfAnyWidthOrSayWhatWouldDo) {
  Random random(1);
  const Image dots = mask_of("dots", 40, 40, random);
  Plan plan = engine().prepare("label | regions", dots.spec());
  const Image usual(plan.output_spec());
  plan.run(dots, usual);
  EXPECT_THAT(message_of<ImageError>([&] { return Table(usual); }), HasSubstr("give it an output 401 wide"));
  const Image wider({401, usual.height(), usual.format()});
  plan.run(dots, wider);
  EXPECT_EQ(Table(wider).rows(), 400);
  EXPECT_TRUE(same(wider, plan.run_into(dots, {}).at("")[0]));
}

// Its squares add up to more than 64 bits, and so do those of its distances.
TEST_P(Objects, AreExactInAVeryLongRow) {
  if (small_cases_only()) GTEST_SKIP() << "PIXLANE_TEST_SMALL is 1";
  constexpr double length = 4'000'000;
  const Table table = engine().run("label | regions", flat({static_cast<int>(length), 1, gray8}, 1));
  EXPECT_DOUBLE_EQ(table.column("major")[0], 4 * std::sqrt((length * length - 1) / 12));
  if (GetParam() == Backend::reference) return;  // Its search would take the square of the length.
  const Image far =
      engine().run("distance", generate({100'000, 3, gray8}, [](int x, int y, int) { return x + y > 0; }));
  EXPECT_TRUE(same(generate(far.spec(), [](int x, int y, int) { return std::sqrt(1.0 * x * x + y * y); }), far));
}

TEST_P(Objects, ShareAPlateauEvenly) {
  const Image markers = generate({3001, 1, gray8}, [](int x, int, int) { return x == 0 ? 9 : x == 2999 ? 4 : 0; });
  EXPECT_TRUE(same(generate({3001, 1, gray32s}, [](int x, int, int) { return x < 1500 ? 9 : 4; }),
                   engine().run("watershed(markers)", flat(markers.spec(), 5), {.with = {{"markers", markers}}})));
}

TEST_P(Objects, WithANegativeLabelAreRefusedUntilItIsClamped) {
  const Image picture = flat({3, 1, gray8}, 9);
  for (const char* format : {"gray16s", "gray32s"}) {
    const Image labels = image_of(format, {{1, -3, 2}});
    const RunOptions options{.with = {{"labels", labels}}};
    for (const char* text : {"a = {}; watershed(a)", "a = {}; overlay(a)", "{} | regions(input)"}) {
      const Pipeline pipeline = fmt::format(fmt::runtime(text), "labels");
      const auto refusal = [&](const auto& images) {
        return message_of<ImageError>([&] { return engine().run(pipeline, images, options); });
      };
      EXPECT_THAT(refusal(picture), HasSubstr("the label -3, and labels cannot be negative; clamp(0, 2147483647)"));
      EXPECT_THAT(refusal(std::vector<ImageView>(3, picture)), HasSubstr("the label -3"));
      EXPECT_NO_THROW(std::ignore = engine().run(fmt::format(fmt::runtime(text), "labels | clamp(0, 2147483647)"),
                                                 picture, options));
    }
  }
}

PIXLANE_ON_EACH_BACKEND(Objects);

TEST(ObjectStages, RefuseWhatIsNoMaskOrLabelsAndSayWhatMendsIt) {
  const auto refusal = [](const Pipeline& pipeline, const ImageSpec& input, const ImageSpec& other = {8, 8, gray8}) {
    return message_of<PipelineError>(
        [&] { return pipeline.output_spec(input, std::array{NamedSpec{"other", other}}); });
  };
  EXPECT_THAT(refusal("label", {8, 8, rgb8}), HasSubstr("a mask has one channel, and rgb8 has 3; put gray before it"));
  EXPECT_THAT(refusal("watershed(other)", {8, 8, gray8}, {9, 7, gray8}),
              HasSubstr("it is 9x7, and the input is 8x8; put resize(8, 8, filter=nearest) on that image"));
  EXPECT_THAT(refusal("regions", {8, 8, gray32f}),
              HasSubstr("labels are integers, and these are f32; put convert(i32)"));
  EXPECT_THAT(refusal("regions(other)", {8, 8, gray8}, {8, 8, gray32s}), HasSubstr("put convert(f32) on that image"));
  EXPECT_THAT(refusal("distance", {50'000, 50'000, gray8}), HasSubstr("50000x50000 is too large"));
  EXPECT_THAT(message_of<PipelineError>([] { return Pipeline("label(6)"); }), HasSubstr("must be 4 or 8"));
}

TEST(ObjectStages, TakeNoMoreMemoryThanTheManualSays) {
  const Engine engine({.backend = Backend::cpu});
  const ImageSpec spec{7680, 4320, gray8};
  const auto for_a_pixel = [&](const Pipeline& pipeline) {
    return static_cast<double>(engine.working_memory(pipeline, spec, {{"seeds", spec}})) /
           static_cast<double>(spec.bytes());
  };
  EXPECT_LT(for_a_pixel("label"), 5);
  EXPECT_LT(for_a_pixel("distance"), 1);
  EXPECT_LT(for_a_pixel("watershed(seeds)"), 30);
}

}  // namespace
}  // namespace pixlane::test
