// What a GPU reads through a copy or in place, as the image allows: textures, and tables of 16-bit samples.
#include <cmath>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

class InPlaceOrCopied : public OnEachBackend {};

// A texture can lie over rows of 64 pixels, but not of 67. The turned image has corners that are all fill.
TEST_P(InPlaceOrCopied, HardwareSamplerStaysNearTheReferenceOnEveryChannel) {
  const Memory memory = GetParam() == Backend::cuda ? Memory::device : Memory::pageable;
  for (const char* name : {"gray8", "graya8", "rgb8", "rgb8p", "rgba8", "graya16", "rgb16s", "gray32f", "rgba32f"}) {
    for (const int width : {64, 67}) {
      const Image input = apps::noise({width, 41, Format::parse(name)}, 1);
      const Pipeline pipeline = "rotate(33, expand=true, fill=40%, sampler=hardware, alpha=independent)";
      const Image expected = reference_engine().run(pipeline, input);
      const Image source(input.spec(), {memory});
      copy(input, source);
      const Image found(expected.spec());
      copy(engine().run(pipeline, source), found);
      double worst = 0;
      for (int i = 0; i < found.width() * found.height(); ++i) {
        const int x = i % found.width();
        const int y = i / found.width();
        for (int c = 0; c < found.format().channels(); ++c)
          worst = std::max(worst, std::abs(apps::sample_at(found, x, y, c) - apps::sample_at(expected, x, y, c)));
      }
      const double range = full_scale(input.format().type) * (input.format().type == SampleType::i16 ? 2 : 1);
      EXPECT_LE(worst, GetParam() == Backend::cuda ? 2.1 * range / 256 : 0) << name << ", " << width << " wide";
    }
  }
}

// Two tiles a side make nine cells, whose corners are gathered from 9 * 2 * 65,536 pixels up.
TEST_P(InPlaceOrCopied, WideClaheMatchesWithFewPixelsInACellOrMany) {
  for (const int height : {101, 1101}) {
    if (height > 1000 && small_cases_only()) continue;
    const Image input = apps::noise({1083, height, gray16}, 1);
    EXPECT_TRUE(same(reference_engine().run("clahe(3, 2)", input), engine().run("clahe(3, 2)", input))) << height;
  }
}

// Without NVRTC, an image of 256x64 or more has a kernel of its own for a lone table.
TEST_P(InPlaceOrCopied, WideTablesMatchOnSmallImagesAndLarge) {
  Random random{1};
  for (const char* name : {"gray16", "rgb16s", "rgba16"}) {
    for (const int height : {63, 71}) {
      EXPECT_TRUE(matches_reference("gamma(0.8)", {259, height, Format::parse(name)}, settings_of(GetParam()), random));
    }
  }
}

PIXLANE_ON_EACH_BACKEND(InPlaceOrCopied);

}  // namespace
}  // namespace pixlane::test
