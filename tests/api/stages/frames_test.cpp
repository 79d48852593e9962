// Camera frames: geometry on their planes, and more than eight bits.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

int step_of(Format format) { return format.color == ColorModel::p010 ? 64 : 1; }

int code_at(const ImageView& frame, int x, int y, int channel) {
  std::uint16_t sample = 0;
  std::memcpy(&sample, frame.address(x, y, channel), size_of(frame.format().type));
  EXPECT_EQ(sample % step_of(frame.format()), 0);
  return sample / step_of(frame.format());
}

std::vector<int> codes_at(const ImageView& frame, int x, int y) {
  return {code_at(frame, x, y, 0), code_at(frame, x, y, 1), code_at(frame, x, y, 2)};
}

Image random_frame(const char* name, int width, int height) {
  const Format format = Format::parse(name);
  Image frame({width, height, format});
  Random random(7);
  for (int i = 0; i < width * height * 3; ++i) {
    const auto sample = static_cast<std::uint16_t>(random.between(0, (1 << format.bits()) - 1) * step_of(format));
    std::memcpy(frame.view().address(i % width, i / width % height, i / width / height), &sample, size_of(format.type));
  }
  return frame;
}

constexpr std::array every_kind{
    "nv12", "i420", "yuyv", "i422", "i444", "p010", "i420p10", "i422p12", "i444p16-bt709-full"};

class YuvFrames : public OnEachBackend {
 protected:
  // `from(x, y)` is the input's pixel that each of the result's must equal.
  template <class From>
  static void expect_moved(const char* text, const From& from) {
    for (const char* name : every_kind) {
      const Image frame = random_frame(name, 38, 22);
      const Image result = engine().run(text, frame);
      for (int i = 0; i < result.width() * result.height(); ++i) {
        const auto [x, y] = from(i % result.width(), i / result.width());
        ASSERT_EQ(codes_at(result, i % result.width(), i / result.width()), codes_at(frame, x, y))
            << text << " on " << name;
      }
    }
  }
};

TEST_P(YuvFrames, FlipsTransposesAndEvenCropsLoseNothing) {
  expect_moved("flip(x)", [](int x, int y) { return std::pair(37 - x, y); });
  expect_moved("flip(y)", [](int x, int y) { return std::pair(x, 21 - y); });
  expect_moved("transpose", [](int x, int y) { return std::pair(y, x); });
  expect_moved("crop(4, 6, 21, 9)", [](int x, int y) { return std::pair(x + 4, y + 6); });
  expect_moved("pad(2, 4, 6, 0) | crop(2, 4, 38, 22)", [](int x, int y) { return std::pair(x, y); });
}

TEST_P(YuvFrames, AnOddCropAveragesTheChromaThatItSplits) {
  const Image frame = random_frame("i420", 8, 4);
  const Image result = engine().run("crop(1, 0, 4, 2)", frame);
  EXPECT_EQ(code_at(result, 0, 0, 0), code_at(frame, 1, 0, 0));
  EXPECT_EQ(code_at(result, 0, 0, 1), (code_at(frame, 1, 0, 1) + code_at(frame, 2, 0, 1) + 1) / 2);
}

TEST_P(YuvFrames, FillsAreCodesOfYUAndVAndBlackByDefault) {
  const auto corner = [](const char* text, const char* name) {
    return codes_at(engine().run(text, random_frame(name, 4, 4)), 0, 0);
  };
  EXPECT_THAT(corner("pad(2, fill=[81, 90, 240])", "nv12"), ElementsAre(81, 90, 240));
  EXPECT_THAT(corner("crop(-2, -2, 4, 4, fill=[940, 1, 1023])", "p010"), ElementsAre(940, 1, 1023));
  EXPECT_THAT(corner("pad(3, fill=200)", "i422"), ElementsAre(200, 128, 128));
  EXPECT_THAT(corner("pad(2)", "i420p10"), ElementsAre(64, 512, 512));
  EXPECT_THAT(corner("pad(2)", "i420-full"), ElementsAre(0, 128, 128));
  EXPECT_THAT(message_of<PipelineError>([&] { corner("pad(2, fill=4096)", "p010"); }), HasSubstr("from 0 to 1023"));
}

TEST_P(YuvFrames, ResizeTakesEachPlaneAsAnImage) {
  const Image frame = random_frame("i420", 64, 40);
  const Image result = engine().run("resize(24, 18, filter=cubic)", frame);
  EXPECT_TRUE(
      same(reference_engine().run("resize(24, 18, filter=cubic)", frame.view().plane(0)), result.view().plane(0)));
  EXPECT_TRUE(
      same(reference_engine().run("resize(12, 9, filter=cubic)", frame.view().plane(2)), result.view().plane(2)));
}

TEST_P(YuvFrames, AFilterThatOvershootsStaysWithinTheDepth) {
  for (const char* name : {"p010", "i420p10"}) {
    const Image result = engine().run("resize(scale=3, filter=lanczos)", random_frame(name, 30, 20));
    int most = 0;
    for (int i = 0; i < 90 * 60; ++i) most = std::max(most, std::ranges::max(codes_at(result, i % 90, i / 90)));
    EXPECT_EQ(most, 1023) << name;
  }
}

TEST_P(YuvFrames, MatchTheReferenceAtOddSizesAndBeforeOtherStages) {
  for (const char* name : every_kind) {
    const Image frame = random_frame(name, std::string_view(name) == "yuyv" ? 46 : 45, 27);
    for (const char* text : {"crop(3, 5, 31, 17) | flip(x)", "crop(6, 2, 31, 17) | color(rgb)",
                             "letterbox(33, 32) | gray", "color(i422, depth=10)"})
      EXPECT_TRUE(same(reference_engine().run(text, frame), engine().run(text, frame))) << text << " on " << name;
  }
}

// BT.601 and BT.709 give these codes for ten bits.
TEST_P(YuvFrames, TenBitsHaveTheStandardsCodes) {
  const auto codes = [](const char* text, const Rows& pixel) {
    return codes_at(engine().run(text, image_of("rgb16", pixel)), 0, 0);
  };
  EXPECT_THAT(codes("color(p010)", {{65535, 65535, 65535}}), ElementsAre(940, 512, 512));
  EXPECT_THAT(codes("color(p010)", {{0, 0, 0}}), ElementsAre(64, 512, 512));
  EXPECT_THAT(codes("color(i444, depth=10, matrix=bt709)", {{65535, 0, 0}}), ElementsAre(250, 409, 960));
  EXPECT_THAT(codes("color(i420, depth=10, range=full)", {{0, 0, 65535}}), ElementsAre(117, 1023, 429));
  const Image white = image_of("rgb16", {{65535, 65535, 65535}});
  EXPECT_TRUE(same(white, engine().run("color(p010) | color(rgb)", white)));
  EXPECT_TRUE(same(image_of("gray16", {{65535}}), engine().run("color(i420, depth=12, range=full) | gray", white)));
}

TEST_P(YuvFrames, ChangeDepthAndLayoutWithoutLoss) {
  const Image frame = random_frame("i420", 10, 6);
  const Image deep = engine().run("color(p010)", frame);
  EXPECT_EQ(code_at(deep, 3, 3, 2), 4 * code_at(frame, 3, 3, 2));
  EXPECT_TRUE(same(frame, engine().run("color(i444, depth=12) | color(i422) | color(i420, depth=8)", deep)));
}

PIXLANE_ON_EACH_BACKEND(YuvFrames);

TEST(FrameFormats, HaveOurNamesAndFfmpegs) {
  EXPECT_EQ(Format::parse("yuv420p10le").name(), "i420p10");
  EXPECT_EQ(Format::parse("p010le-bt709").name(), "p010-bt709");
  EXPECT_EQ(Format::parse("yuv422p").name(), "i422");
  EXPECT_EQ((ImageSpec{5, 3, Format::parse("i422p12")}.bytes()), 2U * (15 + 9 + 9));
  EXPECT_THROW(Format::parse("i420p17"), ImageError);
  EXPECT_THROW(Format::parse("yuv420p10be"), ImageError);
  EXPECT_THROW((ImageSpec{2, 2, {ColorModel::p010}}.check()), ImageError);
}

}  // namespace
}  // namespace pixlane::test
