// i32 samples stay exact, also where a float would round them.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

constexpr double past_floats = 0x1p24 + 1;
constexpr double greatest = 0x1p31 - 1;
// As a float, its bits are a signalling NaN, which any arithmetic would change.
constexpr double fragile = -5'000'001;

Image integers() { return image_of("gray32s", {{past_floats, greatest, 1}, {fragile, -0x1p31, 0}}); }

class Integers : public OnEachBackend {
 protected:
  static testing::AssertionResult gives(const Pipeline& pipeline, const char* format, const Rows& rows) {
    return same(image_of(format, rows), engine().run(pipeline, integers()));
  }
};

TEST_P(Integers, KeepTheirValuesWhereverTheyAreMoved) {
  EXPECT_TRUE(gives("flip(x)", "gray32s", {{1, greatest, past_floats}, {0, -0x1p31, fragile}}));
  EXPECT_TRUE(gives("crop(0, 0, 1, 2) | transpose", "gray32s", {{past_floats, fragile}}));
  EXPECT_TRUE(gives("crop(-1, 0, 2, 1, fill=-5000003)", "gray32s", {{-5'000'003, past_floats}}));
  EXPECT_TRUE(gives("crop(0, 1, 1, 1) | resize(2, 1, filter=nearest)", "gray32s", {{fragile, fragile}}));
  EXPECT_TRUE(gives("warp_affine([[1, 0, 1.2], [0, 1, 0]], filter=nearest, fill=16777219)", "gray32s",
                    {{0x1p24 + 3, past_floats, greatest}, {0x1p24 + 3, fragile, -0x1p31}}));
}

TEST_P(Integers, ConvertByValueAndSaturate) {
  EXPECT_TRUE(gives("convert(i32, offset=2)", "gray32s", {{0x1p24 + 3, greatest, 3}, {fragile + 2, 2 - 0x1p31, 2}}));
  EXPECT_TRUE(gives("convert(u16, offset=-16777216)", "gray16", {{1, 65535, 0}, {0, 0, 0}}));
  EXPECT_TRUE(gives("clamp(-7, 16777219)", "gray32s", {{past_floats, 0x1p24 + 3, 1}, {-7, -7, 0}}));
  EXPECT_TRUE(gives("convert(f32)", "gray32f", {{0x1p24, 0x1p31, 1}, {fragile, -0x1p31, 0}}));
  EXPECT_TRUE(same(
      image_of("gray32s", {{3, -2, 0, greatest, -0x1p31, 0x1p23 + 1}}),
      engine().run(convert(SampleType::i32), image_of("gray32f", {{2.5, -2.5, NAN, INFINITY, -3e38, 0x1p23 + 1}}))));
  EXPECT_TRUE(same(image_of("gray32s", {{255}}), engine().run("convert(i32)", image_of("gray8", {{255}}))));
}

TEST_P(Integers, GiveAMaskAtTheExactThreshold) {
  EXPECT_TRUE(gives("threshold(16777216)", "gray8", {{255, 255, 0}, {0, 0, 0}}));
  EXPECT_TRUE(gives("threshold(16777217.5)", "gray8", {{0, 255, 0}, {0, 0, 0}}));
  EXPECT_TRUE(gives("threshold(-1e30)", "gray8", {{255, 255, 255}, {255, 255, 255}}));
}

TEST_P(Integers, KeepAnyBitsThroughEveryWayOfMovingThem) {
  if (GetParam() == Backend::reference) GTEST_SKIP() << "the reference is what the others are compared with";
  Random random(1);
  for (const char* text : {"rotate(17, filter=nearest, fill=-5000001)", "pad(9, fill=-5000001) | layout(planar)",
                           "resize(scale=0.6, filter=nearest)", "letterbox(90, 70, filter=nearest, fill=7)",
                           "warp_perspective([[1, 0.1, 2], [0, 1.2, -1], [0.001, 0, 1]], filter=nearest)"}) {
    for (const char* format : {"gray32s", "rgba32s"})
      EXPECT_TRUE(matches_reference(text, {131, 67, Format::parse(format)}, settings_of(GetParam()), random));
  }
}

PIXLANE_ON_EACH_BACKEND(Integers);

TEST(IntegerSamples, AreRefusedWhereTheyWouldBeRoundedOrScaled) {
  const auto refusal = [](const Pipeline& pipeline) {
    return message_of<PipelineError>([&] { return pipeline.output_spec({8, 8, gray32s}); });
  };
  EXPECT_THAT(refusal("gaussian(1)"), HasSubstr("gaussian: it cannot read i32; put convert(f32) before it"));
  EXPECT_THAT(refusal("resize(4, 4)"), HasSubstr("labels need filter=nearest"));
  EXPECT_THAT(refusal("rotate(10)"), HasSubstr("labels need filter=nearest"));
  for (const char* text : {"threshold(50%)", "pad(1, fill=10%)", "convert(i32, offset=1%)"})
    EXPECT_THAT(refusal(text), HasSubstr("i32 has no full scale"));
}

TEST(IntegerSamples, ComeBackFromFilesWhenAskedForByType) {
  const ReadOptions as_integers{.type = SampleType::i32};
  for (const char* format : {"tif", "npy"}) {
    const std::vector<std::byte> file = encode(integers(), format);
    EXPECT_TRUE(same(integers(), read(file, as_integers)));
    EXPECT_THAT(message_of<FileError>([&] { return read(file); }), HasSubstr("--type i32 keeps them"));
    const std::vector<std::byte> small = encode(image_of("gray32s", {{0, 300}}), format);
    EXPECT_TRUE(same(image_of("gray16", {{0, 300}}), read(small)));
    EXPECT_TRUE(same(image_of("gray32s", {{0, 300}}), read(small, as_integers)));
  }
  EXPECT_THAT(message_of<FileError>([] { return encode(integers(), "png"); }), HasSubstr("or write .tif"));
  EXPECT_THAT(message_of<FileError>([] { return read(encode(integers(), "npy"), {.type = SampleType::u8}); }),
              HasSubstr("only i32"));
}

}  // namespace
}  // namespace pixlane::test
