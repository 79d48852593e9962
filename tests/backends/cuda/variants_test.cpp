// The CUDA memory variants: the same bytes from each, or a reason.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/helpers/graphs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

class EveryVariant : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    PIXLANE_NEED_GPU();
    PIXLANE_NEED_NVRTC();
    settings_.push_back({GetParam(), Engine({.backend = Backend::cuda, .variant = parse_variant(GetParam())})});
  }

  // Host images are staged so that every variant can address them; the random arrangements may be refused.
  void check(const Pipeline& pipeline, const ImageSpec& spec) {
    const Image input = random_.image(spec);
    EXPECT_TRUE(same(reference_engine().run(pipeline, input), settings_[0].engine.run(pipeline, input)))
        << pipeline.text().substr(0, 200) << " on " << spec.name();
    EXPECT_TRUE(matches_reference(pipeline, spec, settings_, random_));
  }

  std::vector<Setting> settings_;
  Random random_{1};
};

TEST_P(EveryVariant, MatchesTheReferenceOnEveryBorder) {
  for (const char* border :
       {"border=replicate", "border=reflect101", "border=symmetric", "border=wrap", "border=constant", "fill=30%"}) {
    for (const char* stage : {"gaussian(1, 5, {})", "gaussian(3, [15, 19], {})", "box([3, 7], {})",
                              "convolve([[0, 1, 2], [-1, 0.5, 0], [0, 0, -1]], {})", "jacobi(2, {})"}) {
      if (small_cases_only() && !random_.one_in(4)) continue;
      const Pipeline pipeline = fmt::format(fmt::runtime(stage), border);
      const Format format = random_.format();
      check(pipeline, {random_.between(250, 600), random_.between(30, 90), format});
      check(pipeline, {random_.between(1, 12), random_.between(4, 9), format});
    }
  }
}

TEST_P(EveryVariant, ServesAStencilAmongOtherStages) {
  check("gray | gaussian(1) | threshold(50%)", {333, 50, rgb8});
  check("box(5) | layout(planar)", {333, 50, rgba8});
  check("color(rgba) | correlate([0.5, 0.25, 0.25]) | color(bgra)", {333, 50, gray16});
}

TEST_P(EveryVariant, MatchesTheReferenceOnRandomGraphs) {
  int ran = 0;
  for (int i = 0; i < (small_cases_only() ? 6 : 25); ++i) {
    const Graph graph = draw_graph(random_);
    EXPECT_TRUE(matches_reference(graph.pipeline, graph.input, settings_, random_, graph.with, &ran));
  }
  EXPECT_GT(ran, 0);
}

TEST_P(EveryVariant, LooksUpATableOrSaysWhyNot) {
  const Pipeline table = find_stage("lut").examples[0];
  const Variant variant = parse_variant(GetParam());
  if (variant == Variant::texture || variant == Variant::warp) {
    EXPECT_THAT(message_of<VariantError>([&] { check(table, {9, 9, gray8}); }), HasSubstr("lut reads its table from"));
  } else {
    check(table, {333, 50, rgb8});
  }
}

TEST_P(EveryVariant, SaysWhyItCannotServeAHugeWindow) {
  EXPECT_THAT(message_of<VariantError>([&] { check("gaussian(30)", {9, 9, gray8}); }),
              HasSubstr("window of 181x181 outgrows"));
}

INSTANTIATE_TEST_SUITE_P(On, EveryVariant,
                         testing::Values("global", "readonly", "constant", "shared", "texture", "warp"),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace pixlane::test
