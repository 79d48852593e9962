// Reading and writing image files.
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/validation.hpp"

namespace pixlane::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string npy_file(const std::string& header, const std::string& samples) {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + samples;
}

TEST(Files, LosslessFormatsGiveBackTheSameSamples) {
  const Scratch folder;
  Random random(1);
  const std::vector<std::pair<const char*, std::vector<const char*>>> cases{
      {"a.png", {"gray8", "graya8", "rgb8", "rgba8", "gray16", "rgba16"}},
      {"a.PNM", {"gray8", "gray16", "rgb8", "rgb16"}},
      {"a.npy", {"gray8", "graya16", "rgb16s", "rgba32f", "gray32f"}}};
  for (const auto& [name, formats] : cases) {
    for (const char* format : formats) {
      for (int round = 0; round < 4; ++round) {
        const Image image = random.image({13, 7, Format::parse(format)});
        write(folder / name, Arranged(image, Arrangement::draw(random, image.format().type, false)).view());
        EXPECT_TRUE(same(image, read(folder / name))) << name << " " << format;
      }
    }
  }
}

TEST(Files, PicturesAreWrittenRedFirstAndArraysAsStored) {
  const Scratch folder;
  for (const char* format : {"bgr8", "bgr8p"}) {
    write(folder / "a.ppm", image_of(format, {{1, 2, 3, 4, 5, 6}}));
    EXPECT_EQ(content_of(folder / "a.ppm"), "P6\n2 1\n255\n\x03\x02\x01\x06\x05\x04");
    write(folder / "a.npy", image_of(format, {{1, 2, 3, 4, 5, 6}}));
    std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 2, 3), }";
    header.resize(117, ' ');
    EXPECT_EQ(content_of(folder / "a.npy"), npy_file(header + '\n', "\x01\x02\x03\x04\x05\x06"));
  }
}

TEST(Files, JpegKeepsASmoothPictureNearlyAsItWas) {
  const Scratch folder;
  for (const Format format : {gray8, rgb8}) {
    const Image image = generate({64, 48, format}, [](int x, int y, int c) { return x + y + 50 * c; });
    write(folder / "a.jpg", image);
    const Image worst =
        reference_engine().run("absdiff(again) | tile_max(64)", image, {.with = {{"again", read(folder / "a.jpg")}}});
    for (const std::byte error : worst.bytes()) EXPECT_LE(static_cast<int>(error), 3);
  }
}

TEST(Files, OtherWritersVariantsAreRead) {
  const Scratch folder;
  const auto decoded = [&](const std::string& content) { return read(folder.put("misnamed.png", content)); };
  EXPECT_TRUE(same(image_of("gray8", {{0, 255, 0}}), decoded("P1 3 1\n101")));
  EXPECT_TRUE(same(image_of("gray8", {{0, 255, 255}, {255, 255, 0}}), decoded("P4 3 2\n\x80\x20")));
  EXPECT_TRUE(same(image_of("gray8", {{0, 85, 255}}), decoded("P2\r\n# a comment\r\n3 1\r\n15\r\n0 5 15\r\n")));
  EXPECT_TRUE(same(image_of("gray16", {{258}}), decoded("P5 1 1 65535\n\x01\x02")));
  EXPECT_TRUE(same(image_of("gray16", {{1, 3}, {2, 260}}),
                   decoded(npy_file("{'shape':(2,2),'fortran_order':True,'descr':'>u2'}", "\0\1\0\2\0\3\1\4"s))));
}

TEST(Files, EveryTruncationIsAnErrorThatSaysSo) {
  const Scratch folder;
  for (const char* name : {"a.png", "a.jpg", "a.ppm", "a.npy"}) {
    write(folder / name, support::noise({19, 11, rgb8}, 1));
    const std::string whole = content_of(folder / name);
    for (std::size_t size = 1; size < whole.size(); ++size) {
      ASSERT_THAT(message_of<FileError>([&] { return read(folder.put("cut", whole.substr(0, size))); }),
                  HasSubstr(size < 8 ? "cannot read" : "truncated"))
          << name << " " << size;
    }
  }
}

TEST(Files, ThatCannotBeReadNameTheFileAndTheCause) {
  const Scratch folder;
  const auto error = [&](const fs::path& path) { return message_of<FileError>([&] { return read(path); }); };
  EXPECT_THAT(error(folder / "gone.png"), HasSubstr("gone.png': No such file"));
  EXPECT_THAT(error(folder.path()), HasSubstr("Is a directory"));
  EXPECT_THAT(error(folder.put("a", "")), HasSubstr("the file is empty"));
  EXPECT_THAT(error(folder.put("a", "GIF89a")), HasSubstr("GIF files are not read"));
  EXPECT_THAT(error(folder.put("a", "P5 500000000 500000000 255\n")), HasSubstr("truncated"));
  EXPECT_THAT(error(folder.put("a", "P5 0 1 255\n")), HasSubstr("a size of 0x1"));
  EXPECT_THAT(error(folder.put("a", "P2 1 1 9\n10")), HasSubstr("above the maximum"));
  EXPECT_THAT(error(folder.put("a", npy_file("{'descr': '<c8', 'fortran_order': False, 'shape': (1, 1)}", "12345678"))),
              HasSubstr("'<c8'"));
  EXPECT_THAT(error(folder.put("a", npy_file("{'descr': '|u1', 'fortran_order': False, 'shape': (1, 1, 5)}", "12345"))),
              HasSubstr("shape (1, 1, 5)"));
}

TEST(Files, ThatCannotBeWrittenLeaveWhatWasThere) {
  const Scratch folder;
  folder.put("old.jpg", "precious");
  const auto error = [&](const char* name, const char* format) {
    return message_of<FileError>([&] { write(folder / name, flat({2, 2, Format::parse(format)}, 0)); });
  };
  EXPECT_THAT(error("old.jpg", "rgb32f"), HasSubstr("convert(u8)"));
  EXPECT_THAT(error("old.jpg", "rgba8"), HasSubstr("flatten"));
  EXPECT_THAT(error("new.png", "hsv8"), HasSubstr("color(rgb)"));
  EXPECT_THAT(error("new.gif", "rgb8"), HasSubstr("use .png, .jpg"));
  EXPECT_THAT(error("missing/new.png", "rgb8"), HasSubstr("there is no folder"));
  EXPECT_THAT(folder.names(), ElementsAre("old.jpg"));
  EXPECT_EQ(content_of(folder / "old.jpg"), "precious");
}

TEST(Files, ReplacingOneKeepsItsPermissionsAndItsLinks) {
  const Scratch folder;
  fs::permissions(folder.put("real.pgm", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real.pgm", folder / "link.pgm");
  write(folder / "link.pgm", flat({1, 1, gray8}, 'x'));
  EXPECT_TRUE(fs::is_symlink(folder / "link.pgm"));
  EXPECT_EQ(content_of(folder / "real.pgm"), "P5\n1 1\n255\nx");
  EXPECT_EQ(fs::status(folder / "real.pgm").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

// In PngSuite a name that starts with x is damaged, and an i in fourth place is the interlaced twin of an n.
TEST(Files, PngSuiteReadsOrIsRefusedAsItShouldBe) {
  if (!fs::is_directory(test_images() / "pngsuite")) GTEST_SKIP() << "no test images in " << test_images();
  int twins = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(test_images() / "pngsuite")) {
    std::string name = entry.path().filename();
    if (name[0] == 'x') {
      EXPECT_THROW(read(entry), FileError) << name;
      continue;
    }
    const Image image = read(entry);
    if (std::exchange(name[3], 'n') != 'i' || !fs::exists(entry.path().parent_path() / name)) continue;
    EXPECT_TRUE(same(read(entry.path().parent_path() / name), image)) << name;
    ++twins;
  }
  EXPECT_GT(twins, 0);
}

}  // namespace
}  // namespace pixlane::test
