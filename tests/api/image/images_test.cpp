// Formats, views and images.
#include <gmock/gmock.h>

#include <array>

#include "pixlane/samples.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

TEST(Formats, ParseAndPrintTheirNames) {
  for (const char* name : {"gray8", "graya16", "rgb8", "bgra8", "rgb16", "gray16s", "rgb32f", "rgb8p", "ycbcr16sp"})
    EXPECT_EQ(Format::parse(name).name(), name);
  EXPECT_EQ(Format::parse("RGB8P"), rgb8p);
  EXPECT_EQ(Format::parse("gray8p"), gray8);
  EXPECT_NE(rgb8, rgb8p);
  EXPECT_THAT(message_of<ImageError>([] { return Format::parse("rgb12"); }), HasSubstr("unknown format 'rgb12'"));
}

TEST(Views, AddressPlanesAndRegions) {
  std::array<std::uint8_t, 30> bytes{};
  const auto planar = ImageView(std::span(bytes), {4, 2, rgb8p}, {.row_stride = 5});
  EXPECT_EQ(static_cast<void*>(planar.address(3, 1, 2)), &bytes[28]);
  const ImageView part = ImageView(bytes.data(), {5, 2, rgb8}).region({1, 1, 2, 1});
  EXPECT_EQ(static_cast<void*>(part.address(1, 0, 2)), &bytes[23]);
  EXPECT_EQ(part.spec(), (ImageSpec{2, 1, rgb8}));
}

TEST(Views, ThatCannotHoldTheirImageAreRefused) {
  std::array<std::uint8_t, 24> bytes{};
  const auto error = [](const auto&... arguments) {
    return message_of<ImageError>([&] { return ImageView(arguments...); });
  };
  const ImageSpec spec{4, 2, rgb8};
  EXPECT_THAT(error(static_cast<void*>(nullptr), spec), HasSubstr("null pointer"));
  EXPECT_THAT(error(bytes.data(), spec, ViewOptions{.row_stride = 11}),
              HasSubstr("row stride is 11 bytes, and a row takes 12"));
  EXPECT_THAT(error(std::span(bytes).first(23), spec), HasSubstr("has 23 bytes and needs 24"));
  EXPECT_THAT(error(bytes.data(), ImageSpec{0, 2, rgb8}), HasSubstr("each side must be from 1"));
  EXPECT_THAT(error(bytes.data(), spec, ViewOptions{.row_stride = std::numeric_limits<std::ptrdiff_t>::min()}),
              HasSubstr("no memory is large enough"));
  EXPECT_THAT(error(spec, std::array{Plane{bytes.data(), 12, 2}}), HasSubstr("pixel stride is 2"));
  EXPECT_THAT(error(ImageSpec{4, 2, rgb8p}, std::array{Plane{bytes.data(), 4, 1}}), HasSubstr("needs 3 plane(s)"));
  EXPECT_THAT(error(ImageSpec{4, 2, {ColorModel::gray_alpha, SampleType::u8, Layout::planar}},
                    std::array{Plane{bytes.data(), 4, 1}, Plane{nullptr, 4, 1}}),
              HasSubstr("null pointer"));
  EXPECT_THAT(message_of<ImageError>([&] { return ImageView(bytes.data(), spec).region({3, 0, 2, 1}); }),
              HasSubstr("not inside"));
}

TEST(Images, CopyChangesOnlyTheLayout) {
  const Image planar(ImageSpec{2, 1, rgb8p});
  copy(image_of("rgb8", {{1, 2, 3, 4, 5, 6}}), planar);
  EXPECT_TRUE(same(image_of("gray8", {{1, 4, 2, 5, 3, 6}}), ImageView(planar.bytes(), {6, 1, gray8})));
  EXPECT_THAT(message_of<ImageError>([&] { copy(planar, Image({2, 1, bgr8})); }),
              HasSubstr("only the layout may differ"));
}

TEST(Images, AreEmptyOnceMovedFrom) {
  Image first({2, 2, gray8});
  const Image second = std::move(first);
  EXPECT_TRUE(first.empty());  // NOLINT(bugprone-use-after-move)
  EXPECT_FALSE(second.empty());
}

TEST(Images, CopyToAndFromTheGpuInAnyArrangement) {
  PIXLANE_NEED_GPU();
  Random random(1);
  for (int i = 0; i < 30; ++i) {
    const Image image = random.image({random.between(1, 70), random.between(1, 9), random.format()});
    const Arranged from(image, Arrangement::draw(random, image.format().type, true));
    const Arranged to(image.spec(), Arrangement::draw(random, image.format().type, true));
    copy(from.view(), to.view());
    EXPECT_TRUE(to.holds(image));
  }
}

TEST(SampleTypes, ThatStagesDoNotComputeOnAreNeverTakenForAnother) {
  const auto bytes = []<class T>() { return static_cast<int>(sizeof(T)); };
  for (const SampleType type : {SampleType::u8, SampleType::u16, SampleType::i16, SampleType::f32})
    EXPECT_EQ(with_sample_type(type, bytes), size_of(type));
  for (const SampleType type : {SampleType::f16, SampleType::u64, SampleType::f64})
    EXPECT_THROW(with_sample_type(type, bytes), ImageError);
}

}  // namespace
}  // namespace pixlane::test
