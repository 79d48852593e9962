// Streaming from file to file, and reading and writing a page in parts.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::uint64_t mebibyte = 1 << 20;

// Smooth enough to compress quickly, and nowhere twice the same.
Image picture(const ImageSpec& spec) {
  Image image(spec);
  const std::size_t row = spec.bytes() / spec.height;
  std::size_t i = 0;
  for (std::byte& sample : image.bytes())
    sample = static_cast<std::byte>(i % row / 7 + i / row / 3 + i % 3 * 50 + i * i / 1024 % 5), ++i;
  return image;
}

class StreamedFiles : public OnEachBackend {
 protected:
  std::string put(const char* name, const char* format, const WriteOptions& options = {.compression = "1"}) {
    const bool has_levels = std::string_view(name).ends_with("png") || std::string_view(name).ends_with("tif");
    write(scratch_ / name, picture({1100, 1300, Format::parse(format)}), has_levels ? options : WriteOptions{});
    return scratch_ / name;
  }

  // Returns the error.
  std::string convert(const char* text, const std::string& input, const std::string& output, BatchOptions options) {
    options.progress_in_page = [this](std::string_view /*input*/, double share) { shares_.push_back(share); };
    shares_.clear();
    const Engine& own = GetParam() == Backend::cpu ? two_threads_ : engine();
    return convert_files(own, text, {input}, scratch_ / output, options).at(0).error;
  }

  void expect_whole_bytes(const char* text, const std::string& input, const std::string& extension,
                          BatchOptions options = {}, std::uint64_t memory = 7 * mebibyte) {
    SCOPED_TRACE(std::string(text) + " from " + input + " to " + extension);
    ASSERT_EQ(convert(text, input, "whole" + extension, options), "");
    EXPECT_TRUE(shares_.empty());
    options.memory = memory;
    ASSERT_EQ(convert(text, input, "streamed" + extension, options), "");
    EXPECT_GT(shares_.size(), 1U);
    EXPECT_TRUE(std::ranges::is_sorted(shares_));
    EXPECT_TRUE(content_of(scratch_ / ("whole" + extension)) == content_of(scratch_ / ("streamed" + extension)));
  }

  // Each thread has working memory, and these caps leave room for few.
  Engine two_threads_{{.backend = Backend::cpu, .threads = 2}};
  Scratch scratch_;
  std::vector<double> shares_;
};

TEST_P(StreamedFiles, EachFormatGivesTheFileOfAWholeRun) {
  const char* const text = "box(3) | resize(scale=0.8)";
  expect_whole_bytes(text, put("a.png", "rgb8"), ".jpg");
  expect_whole_bytes(text, put("a.jpg", "rgb8"), ".png", {.writing = {.compression = "1"}});
  expect_whole_bytes(text, put("a.pgm", "gray16"), ".npy");
  expect_whole_bytes(text, put("a.npy", "rgba8"), ".pam");
  expect_whole_bytes(text, put("strips.tif", "rgb8"), ".tif",
                     {.writing = {.compression = "jpeg", .tile = 64, .pyramid = true}});
  expect_whole_bytes(text, put("tiles.tif", "rgb8", {.compression = "zstd", .tile = 96}), ".tif",
                     {.writing = {.compression = "lzw"}});
}

TEST_P(StreamedFiles, StagesThatMeasureTakeFurtherPasses) {
  const std::string input = put("a.png", "rgb8");
  // The input alone is over the cap, since a GPU needs no host memory between the stages.
  expect_whole_bytes("convert(u8) | gray | clahe | stretch | otsu", put("deep.png", "rgb16"), ".tif",
                     {.writing = {.compression = "group4"}});
  expect_whole_bytes("histogram", input, ".csv");
  expect_whole_bytes("statistics", input, ".npy");
  expect_whole_bytes("measure(median)", input, ".json");
}

TEST_P(StreamedFiles, PixelsMayBeWantedInAnyOrder) {
  for (const std::string& input : {put("a.png", "rgb8"), put("a.tif", "rgb8", {.compression = "none", .tile = 64})}) {
    for (const char* text : {"flip(y)", "transpose", "rotate(30)", "pad(200, border=reflect101)"})
      expect_whole_bytes(text, input, ".ppm");
  }
}

TEST_P(StreamedFiles, AStageThatNeedsAllOfASmallerImageRunsAfterTheStream) {
  expect_whole_bytes("resize(scale=0.2) | gray | otsu | label | regions", put("a.ppm", "rgb8"), ".csv");
}

TEST_P(StreamedFiles, AJpegShrinksOnLoadAsInAWholeRun) {
  expect_whole_bytes("resize(width=200)", put("a.jpg", "rgb8"), ".ppm", {.shrink_on_load = true}, mebibyte);
}

TEST_P(StreamedFiles, WhatCannotFitIsRefusedWithItsCauseAndItsNeed) {
  const std::string input = put("a.ppm", "rgb8");
  const auto refusal = [&](const char* text, const char* output, const WriteOptions& writing = {}) {
    return convert(text, input, output, {.writing = writing, .memory = 3 * mebibyte});
  };
  EXPECT_THAT(refusal("gray | otsu | fill_holes", "b.pgm"),
              AllOf(HasSubstr("fill_holes needs the whole image"), HasSubstr("allows 3 MiB")));
  EXPECT_THAT(refusal("box(3) | resize(1, 1)", "b.ppm"), HasSubstr("resize reads 1100x1300 pixels"));
  EXPECT_THAT(refusal("invert", "b.webp"), HasSubstr("WebP file can only be written whole"));
  EXPECT_THAT(refusal("invert", "b.jpg", {.progressive = true}), HasSubstr("JPEG file can only be written whole"));
  EXPECT_THAT(refusal("resize(scale=0.9)", "b.png"),
              AllOf(HasSubstr("allows 3 MiB"), testing::Not(HasSubstr("whole"))));
  EXPECT_THAT(scratch_.names(), testing::ElementsAre("a.ppm"));

  const std::string message = refusal("box(901)", "b.ppm");
  const std::uint64_t needed = std::stoull(message.substr(message.find("need ") + 5));
  EXPECT_EQ(convert("box(901)", input, "b.ppm", {.memory = needed * mebibyte}), "");
}

TEST_P(StreamedFiles, DamageAfterTheRowsThatAreReadStillCounts) {
  const std::string whole = content_of(put("a.jpg", "rgb8"));
  const std::string cut = scratch_.put("cut.jpg", whole.substr(0, whole.size() * 9 / 10));
  EXPECT_THAT(convert("crop(0, 0, 1000, 100)", cut, "b.ppm", {.memory = 2 * mebibyte}), HasSubstr("truncated"));
  EXPECT_THAT(scratch_.names(), testing::ElementsAre("a.jpg", "cut.jpg"));
}

// The reference backend holds every plane whole.
INSTANTIATE_TEST_SUITE_P(On, StreamedFiles, testing::Values(Backend::cpu, Backend::cuda),
                         testing::PrintToStringParamName());

TEST(FileRegions, AreThePixelsOfTheWholeImageInEveryFormat) {
  const Image image = picture({150, 90, rgb8});
  const Rect region{33, 17, 101, 50};
  for (const char* format : {"png", "jpg", "tif", "ppm", "npy", "bmp", "webp"}) {
    const std::vector<std::byte> file = encode(image, format);
    EXPECT_TRUE(same(read(file).view().region(region), read(file, {.region = region}))) << format;
    EXPECT_TRUE(same(read(file, {.shrink = 2}).view().region({3, 5, 20, 9}),
                     read(file, {.shrink = 2, .region = Rect{3, 5, 20, 9}})))
        << format;
    EXPECT_THAT(message_of<FileError>([&] { read(file, {.region = Rect{100, 0, 51, 1}}); }),
                HasSubstr("not inside its 150x90"));
  }
}

TEST(FileRegions, DecodeOnlyTheirTiles) {
  const Image image = picture({512, 512, rgb8});
  std::vector<std::byte> file = encode(image, "tif", {.tile = 64});
  std::fill_n(file.begin() + std::ssize(file) / 2, 2000, std::byte{0xFF});
  EXPECT_THROW(read(file), FileError);
  EXPECT_TRUE(same(image.view().region({60, 3, 400, 100}), read(file, {.region = Rect{60, 3, 400, 100}})));
  const Engine engine({.backend = Backend::cpu});
  EXPECT_TRUE(
      same(image.view().region({9, 450, 50, 60}), engine.run("crop(9, 450, 50, 60)", EncodedImage(file)).at(0)));
}

TEST(RowsOfAPage, MakeTheFileThatTheWholePageMakesOnAnyThreads) {
  const Scratch scratch;
  const Image image = picture({700, 1100, bgr8});
  for (const char* name : {"a.png", "a.jpg", "a.tif", "a.ppm", "a.npy", "a.bmp", "a.raw"}) {
    write(scratch / name, image, {.threads = 1});
    const std::string expected = content_of(scratch / name);
    ImageWriter writer(scratch / name);
    writer.begin({image.spec()});
    for (int top = 0, rows = 1; top < 1100; top += rows, rows = 3 * rows + 1)
      writer.add_rows(image.view().region({0, top, 700, std::min(rows, 1100 - top)}));
    writer.commit();
    EXPECT_TRUE(content_of(scratch / name) == expected) << name;
  }
}

TEST(RowsOfAPage, MustAllBeThereAndNoMore) {
  const Scratch scratch;
  const Image rows = picture({8, 3, gray8});
  ImageWriter short_one(scratch / "a.png");
  short_one.begin({{8, 4, gray8}});
  short_one.add_rows(rows);
  EXPECT_THAT(message_of<FileError>([&] { short_one.commit(); }), HasSubstr("lacks 1 of its rows"));
  ImageWriter long_one(scratch / "a.tif");
  long_one.begin({{8, 2, gray8}});
  EXPECT_THAT(message_of<FileError>([&] { long_one.add_rows(rows); }), HasSubstr("cannot follow"));
  EXPECT_THAT(scratch.names(), testing::IsEmpty());
}

}  // namespace
}  // namespace pixlane::test
