// Tables, and views of camera frames.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

class Tables : public OnEachBackend {};

TEST_P(Tables, CountOutliersInTheEndBinsAndNanInNone) {
  const Table table =
      engine().run(histogram({.bins = 4}), image_of("gray32f", {{-5, 0, 0.25, 0.2499999, nan, 1, 3e38, 0.75}}));
  EXPECT_EQ(table.csv(), "bin,gray\n0,3\n1,1\n2,0\n3,3\n");
  EXPECT_EQ(table.json(), "{\n  \"gray\": [3, 1, 0, 3]\n}\n");
  EXPECT_EQ(table.count(3), 3U);
}

TEST_P(Tables, OfSignedSamplesSpanTheirWholeRange) {
  EXPECT_EQ(Table(engine().run("histogram(2)", image_of("graya16s", {{-32768, 0, -1, 32767}}))).csv(),
            "bin,gray,alpha\n0,2,0\n1,0,2\n");
}

TEST_P(Tables, GiveTheDeviationAboutTheMeanHoweverLargeThatIs) {
  const Image image = generate({5000, 3, {ColorModel::bgr, SampleType::f32}},
                               [](int x, int, int c) { return c == 2 && x == 7 ? nan : 0x1p23 * c + x % 2; });
  const Table table = engine().run(statistics(), image);
  EXPECT_EQ(table.csv(),
            "statistic,blue,green,red\nminimum,0,8388608,16777216\nmaximum,1,8388609,nan\nmean,0.5,8388608.5,"
            "nan\ndeviation,0.5,0.5,nan\n");
  EXPECT_THAT(table.json(),
              HasSubstr(R"("red": {"minimum": 16777216, "maximum": null, "mean": null, "deviation": null})"));
  EXPECT_EQ(table.at("mean", 1), 8388608.5);
}

TEST_P(Tables, ComeFromDeviceMemoryToo) {
  if (GetParam() != Backend::cuda) GTEST_SKIP() << "only a GPU has device memory";
  const Image result = engine().run(histogram(), flat({100, 70, gray8}, 9).to({Memory::device}));
  EXPECT_EQ(result.location().memory, Memory::device);
  EXPECT_EQ(Table(result).count(9), 7000U);
}

PIXLANE_ON_EACH_BACKEND(Tables);

TEST(Table, RefusesAnImageAndACellThatIsNotThere) {
  const Image image = flat({4, 1, gray8}, 1);
  EXPECT_THAT(message_of<ImageError>([&] { return Table(image); }),
              HasSubstr("end the pipeline with histogram or statistics"));
  const Table table = reference_engine().run(statistics(), image);
  EXPECT_THAT(message_of<Error>([&] { return table.at(4); }), HasSubstr("no row 4"));
  EXPECT_THAT(message_of<Error>([&] { return table.at("median"); }), HasSubstr("minimum, maximum, mean or deviation"));
  EXPECT_THAT(message_of<Error>([&] { return table.count(0); }), HasSubstr("not counts"));
}

TEST(CameraFrame, HasItsPlanesWhereDecodersPutThem) {
  std::vector<std::byte> memory(200);
  const auto offsets = [&](const char* name, int width, std::ptrdiff_t stride) {
    const ImageView view(std::span<std::byte>(memory), {width, 3, Format::parse(name)}, {.row_stride = stride});
    return std::array{view.address(3, 2, 0) - memory.data(), view.address(3, 2, 1) - memory.data(),
                      view.address(3, 2, 2) - memory.data()};
  };
  EXPECT_THAT(offsets("nv12", 5, 0), testing::ElementsAre(13, 15 + 6 + 2, 15 + 6 + 3));
  EXPECT_THAT(offsets("nv12", 4, 16), testing::ElementsAre(35, 48 + 16 + 2, 48 + 16 + 3));
  EXPECT_THAT(offsets("i420", 4, 16), testing::ElementsAre(35, 48 + 8 + 1, 48 + 16 + 8 + 1));
  EXPECT_THAT(offsets("yuyv", 4, 0), testing::ElementsAre(22, 21, 23));
  EXPECT_EQ((ImageSpec{5, 3, Format::parse("i420-bt709-full")}.bytes()), 15U + 2 * 6);
}

TEST(CameraFrame, RefusesToSplitItsChromaOrToLackIt) {
  const Image frame({8, 8, Format::parse("NV12-bt601-limited")});
  EXPECT_THAT(message_of<ImageError>([&] { return frame.view().region({1, 0, 4, 4}); }),
              HasSubstr("splits the chroma"));
  EXPECT_THAT(message_of<ImageError>([] { return Image({7, 8, {ColorModel::yuyv}}); }), HasSubstr("even width"));
  std::vector<std::byte> luma(64);
  EXPECT_THAT(message_of<ImageError>([&] { return ImageView(std::span(luma), frame.spec()); }), HasSubstr("needs 96"));
}

}  // namespace
}  // namespace pixlane::test
