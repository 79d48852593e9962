// Where pixels went, and the geometry that detectors need.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

// The centre of a blob's brightness.
std::array<double, 2> centre_of(const Image& image) {
  std::array<double, 3> sums{};
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      float weight = 0;
      std::memcpy(&weight, image.view().address(x, y), sizeof weight);
      sums = {sums[0] + weight * (x + 0.5), sums[1] + weight * (y + 0.5), sums[2] + weight};
    }
  }
  return {sums[0] / sums[2], sums[1] / sums[2]};
}

TEST(Transforms, SayWhereABlobWent) {
  const double x = 50.25;
  const double y = 31.5;
  const Image blob = generate({120, 80, gray32f}, [&](int column, int row, int) {
    return std::exp(-(std::pow(column + 0.5 - x, 2) + std::pow(row + 0.5 - y, 2)) / 18);
  });
  for (const Pipeline pipeline :
       {"gaussian(1) | linear(2)", "crop(7, 9, 90, 50) | flip(x)", "crop(-5, -20, 99, 99, fill=0) | flip(y)",
        "center_crop(61, 47) | transpose", "flip(x, when=0) | pad(3, 4, multiple=32)", "resize(77, 131)",
        "resize(50, 70, fit=cover)", "resize(shorter=60, max=70)", "letterbox(100, 100)",
        "letterbox(100, 100, anchor=bottom_right)", "rotate(90)", "rotate(-90, expand=true)", "rotate(180)",
        "rotate(20)", "rotate(33, expand=true)", "warp_affine([[1.1, 0.2, -3], [-0.1, 0.9, 8]])",
        "warp_perspective([[1, 0.1, 2], [0, 1.1, 3], [0.0005, 0, 1]])", "tile_mean(2)"}) {
    const Transform m = pipeline.transform(blob.spec());
    const double w = m[6] * x + m[7] * y + m[8];
    const std::array<double, 2> found = centre_of(reference_engine().run(pipeline, blob));
    EXPECT_NEAR(found[0], (m[0] * x + m[1] * y + m[2]) / w, 0.05) << pipeline.text();
    EXPECT_NEAR(found[1], (m[3] * x + m[4] * y + m[5]) / w, 0.05) << pipeline.text();
  }
}

TEST(Transforms, TakeValuesAndTheNameOfAResult) {
  const Plan plan =
      reference_engine().prepare("a = crop($x, 1, 4, 4); b = a | resize(8, 2); output(a, b)", {9, 9, gray8});
  EXPECT_EQ(plan.transform({{"x", 3}}, "a"), (Transform{1, 0, -3, 0, 1, -1, 0, 0, 1}));
  EXPECT_EQ(plan.transform({{"x", 3}}, "b"), (Transform{2, 0, -6, 0, 0.5, -0.5, 0, 0, 1}));
  EXPECT_EQ(plan.output_spec({{"x", 3}}, "b"), (ImageSpec{8, 2, gray8}));
}

TEST(Transforms, AreRefusedByTheNameOfAStageThatHasNone) {
  for (const auto& [text, name] : {std::pair{"flip(x) | histogram", "histogram"},
                                   {"map = color(graya) | convert(f32); remap(map) | invert", "remap"}})
    EXPECT_THAT(message_of<PipelineError>([&] { return Pipeline(text).transform({9, 9, gray8}); }),
                testing::HasSubstr(name));
}

class DetectorGeometry : public OnEachBackend {};

TEST_P(DetectorGeometry, HasKnownAnswers) {
  const Image image = image_of("gray8", {{1, 2}, {3, 4}});
  const std::vector<std::pair<const char*, Rows>> cases{
      {"crop(-1, 1, 3, 2, fill=9)", {{9, 3, 4}, {9, 9, 9}}},
      {"crop(1, -1, 2, 2, border=replicate)", {{2, 2}, {2, 2}}},
      {"crop(5, 0, 2, 1, border=wrap)", {{2, 1}}},
      {"pad(multiple=3, fill=7)", {{1, 2, 7}, {3, 4, 7}, {7, 7, 7}}},
      {"pad(left=1, multiple=2)", {{0, 1, 2, 0}, {0, 3, 4, 0}}},
      {"letterbox(4, 2, anchor=top_left)", {{1, 2, 0, 0}, {3, 4, 0, 0}}},
      {"letterbox(2, 3, anchor=bottom)", {{0, 0}, {1, 2}, {3, 4}}}};
  for (const auto& [text, rows] : cases) EXPECT_TRUE(same(image_of("gray8", rows), engine().run(text, image))) << text;
  const Image noise = apps::noise({90, 90, rgb8}, 1);
  EXPECT_TRUE(same(engine().run("resize(20, 20, antialias=false)", noise),
                   engine().run("letterbox(20, 20, antialias=false)", noise)));
}

PIXLANE_ON_EACH_BACKEND(DetectorGeometry);

// These are the sizes of torchvision's `resize(size=800, max_size=1333)`.
TEST(Resize, KeepsTheLongerSideWithinItsMax) {
  const Pipeline pipeline = "resize(shorter=800, max=1333)";
  EXPECT_EQ(pipeline.output_spec({640, 480, rgb8}), (ImageSpec{1066, 800, rgb8}));
  EXPECT_EQ(pipeline.output_spec({1920, 1080, rgb8}), (ImageSpec{1333, 749, rgb8}));
  EXPECT_EQ(pipeline.output_spec({300, 1000, rgb8}), (ImageSpec{400, 1333, rgb8}));
}

}  // namespace
}  // namespace pixlane::test
