// Files that claim to be enormous, and images that are.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cstdlib>
#include <cstring>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string little(std::uint32_t value, int bytes) {
  return {reinterpret_cast<const char*>(&value), static_cast<std::size_t>(bytes)};
}

std::string big(std::uint32_t value, int bytes) {
  const std::string reversed = little(value, bytes);
  return {reversed.rbegin(), reversed.rend()};
}

std::string png_chunk(const std::string& type, const std::string& content) {
  std::uint32_t check = ~0U;
  for (const unsigned char byte : type + content) {
    check ^= byte;
    for (int bit = 0; bit < 8; ++bit) check = check >> 1 ^ ((check & 1) != 0 ? 0xEDB88320 : 0);
  }
  return big(content.size(), 4) + type + content + big(~check, 4);
}

// Each of about 100 bytes, with a sound header for a square of `side`.
std::vector<std::string> claims_of(std::uint32_t side) {
  const std::string filler(16, '\1');
  const auto jpeg = [&](char kind) {
    return "\xFF\xD8\xFF\xDB\0\x43\0"s + std::string(64, '\1') + "\xFF" + kind + "\0\x0B\x08"s + big(side, 2) +
           big(side, 2) + "\1\1\x11\0\xFF\xDA\0\x08\1\1\0\0\x3F\0\xFF\xD9"s;
  };
  const auto bmp = [&](int compression) {
    return "BM" + std::string(8, '\0') + little(58, 4) + little(40, 4) + little(side, 4) + little(side, 4) +
           "\1\0\x08\0"s + little(compression, 4) + std::string(24, '\0') + "\0\1"s;
  };
  const auto tiff = [&](const std::vector<std::pair<int, std::uint32_t>>& tags) {
    std::string file = "II*\0"s + little(8, 4) + little(tags.size(), 2);
    for (const auto& [tag, value] : tags) file += little(tag, 2) + little(4, 2) + little(1, 4) + little(value, 4);
    return file + little(0, 4);
  };
  const std::string sides = std::to_string(side) + " " + std::to_string(side);
  const std::string shape = "{'descr':'|u1','fortran_order':False,'shape':(" + sides + ")}";
  const std::uint32_t webp_side = std::min(side, 16383U) - 1;
  return {"\x89PNG\r\n\x1A\n" + png_chunk("IHDR", big(side, 4) + big(side, 4) + "\x08\0\0\0\0"s) +
              png_chunk("IDAT", filler) + png_chunk("IEND", ""),
          jpeg('\xC0'),
          jpeg('\xC9'),  // Arithmetic coding makes a picture out of no data at all.
          bmp(0),
          bmp(1),
          tiff({{256, side}, {257, side}, {259, 4}, {262, 0}, {273, 8}, {279, 16}}),
          tiff({{256, 16}, {257, 16}, {258, 8}, {259, 8}, {262, 1}, {322, side}, {323, side}, {324, 8}, {325, 16}}),
          "RIFF" + little(20, 4) + "WEBPVP8L" + little(8, 4) + "/" + little(webp_side | webp_side << 14, 4) +
              "\x88\x88\x08",
          "P5 " + sides + " 255\n" + filler,
          "Pf " + sides + " -1\n" + filler,
          "\x93NUMPY\1\0"s + little(shape.size(), 2) + shape + filler};
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(Limits, ATinyFileThatClaimsToBeEnormousIsRefusedInLittleMemory) {
  const Scratch folder;
  const long before = peak_kilobytes();
  for (const std::uint32_t side : {16'000U, 65'488U}) {
    for (const std::string& content : claims_of(side)) {
      EXPECT_THAT(message_of<FileError>([&] { return read(folder.put("a", content)); }),
                  testing::ContainsRegex("truncated|claim to hold"))
          << side << " " << testing::PrintToString(content);
    }
  }
  EXPECT_LT(peak_kilobytes() - before, 30'000);
}

TEST(Limits, PixelsAndMemoryAreBoundedAndTheBoundCanBeMoved) {
  const Scratch folder;
  const auto blank_bmp = [&](std::uint32_t side) { return folder.put("a", claims_of(side)[4]); };
  const auto error = [&](std::uint32_t side, const ReadOptions& options) {
    return message_of<FileError>([&] { return read(blank_bmp(side), options); });
  };
  EXPECT_THAT(error(100'000, {}), HasSubstr("more than the limit of 8589934592"));
  EXPECT_THAT(error(1 << 24, {.max_pixels = UINT64_MAX}), HasSubstr("MiB are available"));
  EXPECT_THAT(error(10, {.max_pixels = 99}), HasSubstr("10x10 pixels are more than the limit of 99"));
  EXPECT_THAT(error(2400, {}), HasSubstr("give --max-pixels"));
  EXPECT_EQ(read(blank_bmp(2400), {.max_pixels = 2400 * 2400}).spec(), (ImageSpec{2400, 2400, rgb8}));
}

class HugeImages : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(On, HugeImages, testing::Values(Backend::cpu, Backend::cuda),
                         testing::PrintToStringParamName());

TEST_P(HugeImages, OfMoreThanTwoToThe32BytesGiveTheRightLastRows) {
  constexpr ImageSpec spec{40'000, 35'840, rgb8};
  static_assert(spec.bytes() - 32 * 3 * 40'000 > std::uint64_t{1} << 32);
  if (std::getenv("PIXLANE_TEST_SMALL") != nullptr) GTEST_SKIP() << "PIXLANE_TEST_SMALL is set";
  if (available_memory() < spec.bytes() * 5 / 2) GTEST_SKIP() << "it needs 11 GB of memory";
  Image input(spec);
  std::memset(input.bytes().data(), 7, spec.bytes());
  const Image foot = apps::noise({spec.width, 64, rgb8}, 1);
  copy(foot, input.view().region({0, spec.height - foot.height(), spec.width, foot.height()}));
  const auto last_row = [](const Image& image) {
    return image.view().region({0, image.height() - 1, image.width(), 1});
  };
  for (const char* pipeline : {"invert", "box(3)", "gray | tile_median(32)"}) {
    const Image expected = reference_engine().run(pipeline, foot);
    EXPECT_TRUE(same(last_row(expected), last_row(engine().run(pipeline, input)))) << pipeline;
    if (GetParam() != Backend::cuda) continue;
    // From the host it goes in bands, so only this makes the kernels count past 2^32.
    const Image result = engine().run(pipeline, input.to({Memory::device})).to({});
    EXPECT_TRUE(same(last_row(expected), last_row(result))) << pipeline << ", in device memory";
  }
}

}  // namespace
}  // namespace pixlane::test
