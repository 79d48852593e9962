// Reading and writing image files.
#include <gmock/gmock.h>

#include "pixlane/video.hpp"
#include "support/files/atomic_file.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/public_images.hpp"
#include "tests/helpers/validation.hpp"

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
      {"a.pam", {"graya8", "rgba16"}},
      {"a.pfm", {"gray32f", "rgb32f"}},
      {"a.bmp", {"gray8", "rgb8", "rgba8"}},
      {"a.webp", {"rgb8", "rgba8"}},
      {"a.tif", {"gray8", "graya16", "rgb16s", "rgba32f"}},
      {"a.npy", {"gray8", "graya16", "rgb16s", "rgba32f", "gray32f"}}};
  for (const auto& [name, formats] : cases) {
    for (const char* format : formats) {
      for (int round = 0; round < 4; ++round) {
        const Image image = random.image({13, 7, Format::parse(format)});
        write(folder / name, Arranged(image, Arrangement::draw(random, image.format().type, false)).view(),
              {.compression = name == "a.webp"s ? "lossless" : ""});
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

TEST(Files, QualityAndCompressionChangeTheSize) {
  const Scratch folder;
  const Image image = apps::terrain({96, 64, rgb8}, 1);
  const auto size = [&](const char* name, const WriteOptions& options) {
    write(folder / name, image, options);
    return fs::file_size(folder / name);
  };
  for (const char* name : {"a.jpg", "a.webp"}) {
    EXPECT_LT(size(name, {.quality = 50}), size(name, {}));
    EXPECT_EQ(size(name, {.quality = 90}), size(name, {}));
  }
  for (const char* name : {"a.png", "a.tif"}) EXPECT_LT(size(name, {}), size(name, {.compression = "None"}));
  EXPECT_THAT(message_of<FileError>([&] { return size("a.jpg", {.quality = 0}); }), HasSubstr("from 1 to 100"));
}

TEST(Files, PagesAreReadByNumberOrAllAndNeverDropped) {
  const Scratch folder;
  const Image first = apps::noise({5, 4, rgb8}, 1);
  const Image second = apps::noise({3, 6, gray16}, 2);
  const std::vector<ImageView> pages{first, second};
  write_pages(folder / "a.tif", pages, {.big_tiff = true});
  EXPECT_THAT(content_of(folder / "a.tif"), testing::StartsWith("II+"));
  EXPECT_TRUE(same(second, read_page(folder / "a.tif", 1)));
  EXPECT_TRUE(same(first, read_pages(folder / "a.tif").at(0)));
  EXPECT_THAT(message_of<FileError>([&] { return read(folder / "a.tif"); }), HasSubstr("it has 2 pages"));
  EXPECT_THAT(message_of<FileError>([&] { return read_page(folder / "a.tif", 2); }), HasSubstr("no page 2"));
  EXPECT_THAT(message_of<FileError>([&] { write_pages(folder / "a.png", pages); }), HasSubstr("PNG holds one page"));
  EXPECT_THAT(message_of<FileError>([&] { write_pages(folder / "a.raw", pages); }), HasSubstr("cannot follow"));
  EXPECT_THAT(folder.names(), ElementsAre("a.tif"));
  EXPECT_TRUE(same(image_of("gray8", {{'b'}}), read_pages(folder.put("b", "P5 1 1 255\naP5 1 1 255\nb\n")).at(1)));

  std::string notice;
  write(folder / "a.png", first);
  const std::string joined = content_of(folder / "a.png") + content_of(folder / "a.png");
  read(folder.put("joined", joined), {.notice = [&](const std::string& message) { notice = message; }});
  EXPECT_THAT(notice, HasSubstr("joined': another image follows"));
}

TEST(Files, APageIsReadIntoTheCallersView) {
  const Scratch folder;
  Random random(1);
  const Image image = apps::noise({13, 7, rgb8}, 1);
  write(folder / "a.png", image);
  ImageReader reader(folder / "a.png");
  for (int round = 0; round < 12; ++round) {
    const Arranged target(image.spec(), Arrangement::draw(random, SampleType::u8, false));
    reader.read(0, target.view());
    EXPECT_TRUE(target.holds(image));
  }
  EXPECT_THAT(message_of<FileError>([&] { reader.read(0, Image({7, 13, rgb8})); }), HasSubstr("13x7 rgb8 to 7x13"));
}

TEST(Files, TheResolutionHoldsUntilPixelsChangeTheirSize) {
  const ImageSpec spec{64, 64, gray8};
  const auto after = [&](const Pipeline& pipeline) {
    const Metadata metadata = Metadata{.x_dpi = 200, .y_dpi = 100}.after(pipeline, spec, pipeline.output_spec(spec));
    return std::pair(metadata.x_dpi, metadata.y_dpi);
  };
  for (const char* text : {"box(3)", "crop(1, 1, 9, 9)", "paper = tile_max(8) | untile(8, like=input); divide(paper)"})
    EXPECT_EQ(after(text), std::pair(200.0, 100.0)) << text;
  EXPECT_EQ(after("transpose"), std::pair(100.0, 200.0));
  for (const char* text : {"resize(width=32)", "tile_mean(2)", "resize(scale=2) | center_crop(64, 64)", "rotate(30)"})
    EXPECT_EQ(after(text), std::pair(0.0, 0.0)) << text;
}

TEST(Files, AVideosPixelsChangeTheirAspectSoThatThePictureKeepsItsOwn) {
  const Scratch folder;
  const auto after = [&](const std::string& aspect, const std::string& pipeline) {
    folder.put("a.y4m", "YUV4MPEG2 W16 H8 " + aspect + " C420\nFRAME\n" + std::string(192, 'x'));
    return folder.run("pixlane run '" + pipeline + "' a.y4m -o - | head -1 | grep -o ' A[0-9:]*'").out;
  };
  for (const auto& [pipeline, aspect] : {std::pair{"transpose", "11:16"},
                                         {"rotate(-90, expand=true)", "11:16"},
                                         {"resize(32, 8)", "8:11"},
                                         {"resize(32, 8) | transpose | resize(8, 8)", "11:32"},
                                         {"resize(width=7)", "16:11"},
                                         {"letterbox(9, 9) | crop(0, 0, 2, 8) | rotate(180)", "16:11"}})
    EXPECT_EQ(after("A16:11", pipeline), " A" + std::string(aspect) + "\n") << pipeline;
  EXPECT_EQ(after("A0:0", "resize(32, 8)"), " A0:0\n");
}

TEST(Files, TablesHalfFloatsAndCameraFramesGoWhereTheyFit) {
  const Scratch folder;
  const Image image = apps::noise({6, 4, rgb8}, 1);
  const auto written = [&](const char* name, const char* pipeline) {
    write(folder / name, reference_engine().run(pipeline, image));
    return content_of(folder / name);
  };
  const auto error = [&](const char* name, const char* pipeline) {
    return message_of<FileError>([&] { return written(name, pipeline); });
  };
  const Table table = reference_engine().run("statistics", image);
  EXPECT_EQ(written("a.csv", "statistics"), table.csv());
  EXPECT_EQ(written("a.json", "statistics"), table.json());
  EXPECT_EQ(written("a.csv", "formula([0.1, 2, 0 / 0], type=f32) | layout(planar) | measure(median)"),
            "statistic,red,green,blue\nvalue,0.1,2,nan\n");
  EXPECT_EQ(written("a.json", "formula(7) | measure(count)"), "{\n  \"gray\": {\"value\": 24}\n}\n");
  EXPECT_THAT(written("a.npy", "statistics"), HasSubstr("'<f8', 'fortran_order': False, 'shape': (4, 3)"));
  EXPECT_THAT(written("a.npy", "gray | histogram"), HasSubstr("'<u8', 'fortran_order': False, 'shape': (256,)"));
  written("a.npy", "convert(f16)");
  EXPECT_TRUE(same(reference_engine().run("convert(f16)", image), read(folder / "a.npy")));
  EXPECT_EQ(written("a.y4m", "color(nv12)"),
            "YUV4MPEG2 W6 H4 F25:1 Ip A0:0 C420jpeg XCOLORRANGE=LIMITED\nFRAME\n" + written("a.yuv", "color(i420)"));
  EXPECT_THAT(error("a.png", "histogram"), HasSubstr("write .csv, .json or .npy"));
  EXPECT_THAT(error("a.csv", "gray"), HasSubstr("histogram or statistics"));
  EXPECT_THAT(error("a.csv", "convert(f32) | crop(0, 0, 4, 1)"), HasSubstr("histogram or statistics"));
  EXPECT_THAT(error("a.tif", "convert(f16)"), HasSubstr("convert(f32)"));
  EXPECT_THAT(error("a.npy", "color(i420)"), HasSubstr("color(rgb)"));
}

TEST(Files, OtherWritersVariantsAreRead) {
  const Scratch folder;
  const auto decoded = [&](const std::string& content) { return read(folder.put("misnamed.png", content)); };
  EXPECT_TRUE(same(image_of("gray8", {{0, 255, 0}}), decoded("P1 3 1\n101")));
  EXPECT_TRUE(same(image_of("gray8", {{0, 255, 255}, {255, 255, 0}}), decoded("P4 3 2\n\x80\x20")));
  EXPECT_TRUE(same(image_of("gray8", {{0, 85, 255}}), decoded("P2\r\n# a comment\r\n3 1\r\n15\r\n0 5 15\r\n")));
  EXPECT_TRUE(same(image_of("gray8", {{'a', 'b'}}), decoded("P5\r\n2 1\r\n255\r\nab")));
  EXPECT_TRUE(same(image_of("gray16", {{32768}}), decoded("P5 1 1 1000\n\x01\xF4")));
  // Runs of 4 bits, from the bottom up: three literal indices, the row's end, a jump to the right, and a run of two.
  const std::string bmp = "BM\0\0\0\0\0\0\0\0\x3E\0\0\0\x28\0\0\0\3\0\0\0\2\0\0\0\1\0\4\0\2"s + std::string(23, '\0');
  EXPECT_TRUE(same(image_of("rgb8", {{3, 2, 1, 6, 5, 4, 3, 2, 1}, {6, 5, 4, 3, 2, 1, 6, 5, 4}}),
                   decoded(bmp + "\1\2\3\0\4\5\6\0\0\3\x10\x10\0\0\0\2\1\0\2\x10\0\1"s)));
  EXPECT_TRUE(same(image_of("gray16", {{258}}), decoded("P5 1 1 65535\n\x01\x02")));
  EXPECT_TRUE(same(image_of("gray16", {{1, 3}, {2, 260}}),
                   decoded(npy_file("{'shape':(2,2),'fortran_order':True,'descr':'>u2'}", "\0\1\0\2\0\3\1\4"s))));
}

// The error from reading every page of a file's first bytes; empty if that gives `whole`'s pixels with a notice.
std::string error_when_cut(std::string_view content, std::size_t size, const Image& whole) {
  bool noticed = false;
  bool right = true;
  const std::string error = message_of<FileError>([&] {
    ImageReader reader(std::as_bytes(std::span(content.substr(0, size))), "cut",
                       {.notice = [&](const std::string& /*message*/) { noticed = true; }});
    for (int page = 0; page < reader.pages(); ++page) right = same(whole, reader.read(page)) && right;
  });
  return error == "(nothing was thrown)" && noticed && right ? "" : error;
}

TEST(Files, EveryTruncationIsAnErrorThatSaysSoUnlessThePixelsAreAllThere) {
  const Scratch folder;
  Random random(1);
  const std::vector<std::pair<std::string, const char*>> kinds{
      {"a.png", ""}, {"a.jpg", ""}, {"a.tif", "none"}, {"a.tif", "lzw"}, {"a.webp", ""}, {"a.webp", "lossless"},
      {"a.bmp", ""}, {"a.ppm", ""}, {"a.pam", ""},     {"a.pfm", ""},    {"a.npy", ""}};
  for (const auto& [name, compression] : kinds) {
    for (const bool small : {true, false}) {
      const Image image =
          apps::noise({small ? 9 : 301, small ? 5 : 300, Format::parse(name == "a.pfm" ? "rgb32f" : "rgb8")}, 1);
      write_pages(folder / name, std::vector<ImageView>(name == "a.tif" ? 2 : 1, image),
                  {.compression = compression, .metadata = {.x_dpi = 72, .y_dpi = 72}});
      const std::string whole = content_of(folder / name);
      const Image pixels = read_page(folder / name, 0);
      for (std::size_t size = 1; size < whole.size();
           size += small ? 1 : random.between(1, static_cast<int>(whole.size()) / 10)) {
        // A JPEG ends in a marker, and this TIFF in its resolution.
        const std::size_t spare = name == "a.jpg" ? 2 : name == "a.tif" ? 28 : 0;
        const std::string error = error_when_cut(whole, size, pixels);
        if (error.empty() && size + spare >= whole.size()) continue;
        ASSERT_THAT(error, HasSubstr(size < 8 ? "cannot read" : "truncated")) << name << " " << size;
      }
    }
  }
}

TEST(Files, ACutOffVideoIsAnErrorUnlessItEndsBetweenFrames) {
  std::string whole = "YUV4MPEG2 W2 H2 C420mpeg2\nFRAME\n123456FRAME Ip\n123456";
  std::vector<std::size_t> accepted;
  for (std::size_t size = 1; size <= whole.size(); ++size) {
    const core::File stream(fmemopen(whole.data(), size, "rb"));
    const std::string error = message_of<FileError>([&] {
      for (VideoReader reader(stream.get(), "cut"); reader.read();) {
      }
    });
    if (error.find("truncated") == std::string::npos) accepted.push_back(size);
  }
  EXPECT_THAT(accepted, ElementsAre(26, 38, whole.size()));
}

TEST(Files, ThatCannotBeReadNameTheFileAndTheCause) {
  const Scratch folder;
  const auto error = [&](const fs::path& path) { return message_of<FileError>([&] { return read(path); }); };
  EXPECT_THAT(error(folder / "gone.png"), HasSubstr("gone.png': No such file"));
  EXPECT_THAT(error(folder.path()), HasSubstr("Is a directory"));
  EXPECT_THAT(error(folder.put("a", "")), HasSubstr("the file is empty"));
  EXPECT_THAT(error(folder.put("a", "8BPS")), HasSubstr("Photoshop files are not read"));
  EXPECT_THAT(error(folder.put("a", "hello")),
              HasSubstr("not a PNG, JPEG, TIFF, WebP, GIF, AVIF, HEIF, BMP, PNM, PFM or NPY file"));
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
  EXPECT_THAT(error("new.pfm", "gray8"), HasSubstr("convert(f32)"));
  EXPECT_THAT(error("new.jxl", "rgb8"), HasSubstr("use .png, .jpg"));
  EXPECT_THAT(error("missing/new.png", "rgb8"), HasSubstr("there is no folder"));
  EXPECT_THAT(folder.names(), ElementsAre("old.jpg"));
  EXPECT_EQ(content_of(folder / "old.jpg"), "precious");
}

TEST(Files, AWriterThatFailedOrWasAbandonedChangesNothing) {
  const Scratch folder;
  folder.put("old.pbm", "precious");
  ImageWriter(folder / "old.pbm").add(image_of("gray8", {{0, 255}}));
  ImageWriter failed(folder / "old.pbm");
  EXPECT_THAT(message_of<FileError>([&] { failed.add(image_of("gray8", {{0, 9}})); }), HasSubstr("threshold"));
  EXPECT_THROW(failed.commit(), FileError);
  EXPECT_EQ(content_of(folder / "old.pbm"), "precious");
  write(folder / "old.pbm", image_of("gray8", {{0, 255}}));
  EXPECT_EQ(content_of(folder / "old.pbm"), "P4\n2 1\n\x80");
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
  if (!fs::is_directory(apps::public_images() / "pngsuite"))
    GTEST_SKIP() << "no test images in " << apps::public_images();
  int twins = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(apps::public_images() / "pngsuite")) {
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
