// Folding a stack, slice by slice and in one call.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using Projections = OnEachBackend;

// Each sample takes the five values from x + 2y + c on, in an order of its own.
Image slice_of(const ImageSpec& spec, int index) {
  return generate(spec, [&](int x, int y, int c) { return x + 2 * y + c + (2 * index + x) % 5; });
}

TEST_P(Projections, GiveOneResultHoweverTheSlicesCome) {
  const Location location{GetParam() == Backend::cuda ? Memory::device : Memory::pageable};
  for (const char* format : {"gray8", "rgb16p", "graya16s", "gray32f"}) {
    const ImageSpec spec{131, 9, Format::parse(format)};
    std::vector<Image> slices;
    slices.reserve(5);
    for (int index = 0; index < 5; ++index) slices.push_back(slice_of(spec, index));
    for (const auto& [what, above] : {std::pair{"min", 0}, {"median", 2}, {"mean", 2}, {"max", 4}}) {
      const Pipeline pipeline = fmt::format("project({})", what);
      const Image wanted = generate(pipeline.output_spec(spec),
                                    [offset = above](int x, int y, int c) { return x + 2 * y + c + offset; });
      const std::vector<Image> results = engine().run(pipeline, std::vector<ImageView>(slices.begin(), slices.end()));
      ASSERT_EQ(results.size(), 1U);
      EXPECT_TRUE(same(wanted, results[0])) << format << " " << what;

      Projection projection(engine(), pipeline);
      for (const Image& slice : slices) projection.add(slice.to(location));
      const Image result = projection.run();
      EXPECT_EQ(result.location().memory, location.memory);
      EXPECT_TRUE(same(wanted, result.to({}))) << format << " " << what;
    }
  }
}

TEST_P(Projections, GoOnAfterASliceThatIsRefused) {
  Projection projection(engine(), "project(sum)");
  EXPECT_THAT(message_of<ImageError>([&] { return projection.run(); }), testing::HasSubstr("no slice"));
  projection.add(flat({4, 3, gray8}, 200));
  EXPECT_THAT(message_of<ImageError>([&] { projection.add(flat({5, 3, gray8}, 1)); }),
              testing::HasSubstr("put resize(4, 3) before it"));
  projection.add(flat({4, 3, gray8}, 100));
  EXPECT_TRUE(same(generate({4, 3, gray32f}, [](int, int, int) { return 300; }), projection.run()));
}

PIXLANE_ON_EACH_BACKEND(Projections);

}  // namespace
}  // namespace pixlane::test
