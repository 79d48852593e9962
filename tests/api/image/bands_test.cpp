// Channels that are neither colours nor alpha.
#include <gmock/gmock.h>

#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

const Rows two_pixels{{100, 50, 20, 200, 200, 100, 40, 0}};

class Bands : public OnEachBackend {};

TEST_P(Bands, AreAllTreatedAlike) {
  for (const char* format : {"bands4x8", "bands4x8-rgb", "bands4x16p"}) {
    const Image image = image_of(format, two_pixels);
    EXPECT_TRUE(same(image_of(format, {{150, 75, 30, 100}}), engine().run("resize(1, 1, filter=area)", image)));
    EXPECT_TRUE(
        same(image_of(format, {{101, 52, 23, 204, 201, 102, 43, 4}}), engine().run("add([1, 2, 3, 4])", image)));
    EXPECT_TRUE(same(flat(image.spec(), 0), engine().run("subtract(input)", image)));
    const Image from_an_array = image_of("rgba8", two_pixels);
    EXPECT_TRUE(
        same(flat(image.spec(), 0), engine().run("subtract(dark)", image, {.with = {{"dark", from_an_array}}})));
    EXPECT_TRUE(same(image, engine().run("flatten", image)));
  }
}

TEST_P(Bands, BecomeColorsAsTheyAreAndBack) {
  const Image bands = image_of("bands4x8", two_pixels);
  EXPECT_TRUE(same(image_of("rgb8", {{100, 50, 20, 200, 100, 40}}), engine().run("color(rgb)", bands)));
  EXPECT_TRUE(same(bands, engine().run("color(bands)", image_of("bgra8", two_pixels))));
}

TEST_P(Bands, ThatStartWithRgbPassThroughColorStagesAsRgbaDoes) {
  for (const char* text : {"gray", "color(bgra)", "color(rgba)", "color(hsv)", "color(i420)"}) {
    EXPECT_TRUE(same(engine().run(text, image_of("rgba8", two_pixels)),
                     engine().run(text, image_of("bands4x8-rgb", two_pixels))))
        << text;
  }
}

PIXLANE_ON_EACH_BACKEND(Bands);

TEST(BandFormats, AreRefusedByColorStagesWhichNameTheWayOn) {
  for (const char* text : {"gray", "color(hsv)", "color(rgba)", "color_matrix([[1, 0, 0], [0, 1, 0], [0, 0, 1]])"}) {
    for (const char* format : {"bands2x8", "bands3x16", "bands4x32f"}) {
      EXPECT_THAT(message_of<PipelineError>([&] { return Pipeline(text).output_spec({2, 2, Format::parse(format)}); }),
                  HasSubstr("color(rgb) before it"));
    }
  }
}

TEST(BandFormats, HaveNamesAndLimits) {
  for (const char* name : {"bands2x8", "bands3x16sp", "bands4x32f", "bands4x16p-rgb"})
    EXPECT_EQ(Format::parse(name).name(), name);
  EXPECT_NE(Format::parse("bands4x8"), Format::parse("bands4x8-rgb"));
  EXPECT_NE(Format::parse("bands4x8"), Format::parse("bands3x8"));
  for (const char* name : {"bands1x8", "bands5x8", "bands3x8-rgb"}) EXPECT_THROW(Format::parse(name), ImageError);
  for (const std::uint8_t count : {0, 1, 5})
    EXPECT_THROW(Image({2, 2, {.color = ColorModel::bands, .bands = count}}), ImageError);
}

TEST(BandFormats, NameTheColumnsOfATable) {
  const Table table = reference_engine().run("statistics", image_of("bands2x8", {{1, 2, 3, 6}}));
  EXPECT_THAT(table.csv(), testing::StartsWith("statistic,band0,band1\nminimum,1,2\n"));
}

TEST(BandFormats, ComeBackFromTiffAsTheyWent) {
  const Scratch folder;
  for (const char* format : {"bands2x8", "bands3x16", "bands4x32f", "bands4x8-rgb"}) {
    const Image image = apps::noise({9, 5, Format::parse(format)}, 1);
    write(folder / "a.tif", image);
    EXPECT_TRUE(same(image, read(folder / "a.tif"))) << format;
    EXPECT_THAT(message_of<FileError>([&] { write(folder / "a.png", image); }), HasSubstr("cannot hold bands"));
  }
}

}  // namespace
}  // namespace pixlane::test
