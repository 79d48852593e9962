// `pixlane run` on folders, pages and pipes, and under faults; and `pixlane info`.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <future>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class Batches : public testing::Test {
 protected:
  // Each picture differs from the others.
  void add(const std::string& name) {
    fs::create_directories((folder_ / name).parent_path());
    write(folder_ / name, apps::noise({24, 16, rgb8}, ++seed_), {.format = "png"});
  }

  // Returns its messages.
  std::string run(const std::string& command, int status = 0) const {
    const Scratch::Outcome outcome = folder_.run(command);
    EXPECT_EQ(outcome.status, status) << command << "\n" << outcome.err;
    return outcome.err;
  }

  [[nodiscard]] std::string printed(const std::string& command) const { return folder_.run(command).out; }
  [[nodiscard]] std::string files_in(const std::string& folder) const {
    return printed(fmt::format("cd {} && find . -type f | cut -c3- | LC_ALL=C sort | tr '\\n' ' '", folder));
  }

  void expect_result(const char* pipeline, const std::string& input, const std::string& output) const {
    EXPECT_TRUE(same(reference_engine().run(pipeline, read(folder_ / input)), read(folder_ / output))) << output;
  }

  std::vector<Image> add_pages(const std::string& name, int count) {
    std::vector<Image> pages;
    pages.reserve(count);
    for (int page = 0; page < count; ++page) pages.push_back(apps::noise({8 + page / 10, 6, rgb8}, ++seed_));
    write_pages(folder_ / name, std::vector<ImageView>(pages.begin(), pages.end()));
    return pages;
  }

  Scratch folder_;
  int seed_ = 0;
};

TEST_F(Batches, AFolderGivesItsImagesWhateverTheirNames) {
  for (const char* name : {"in/a.PNG", "in/no extension", "in/.hidden.png", "in/sub/deep/a.jpg", "more/{stem}.png"})
    add(name);
  folder_.put("in/notes.txt", "BMW, P1");
  EXPECT_THAT(run("pixlane run invert in more/*.png -o 'flat/{stem}.bmp'"), HasSubstr("--recursive takes them"));
  EXPECT_EQ(files_in("flat"), "a.bmp no extension.bmp {stem}.bmp ");
  EXPECT_THAT(run("pixlane run invert in/ --recursive -o 'out/{dir}/{stem}.tif' --threads 3"),
              HasSubstr("1 file(s) left out"));
  EXPECT_EQ(files_in("out"), "a.tif no extension.tif sub/deep/a.tif ");
  expect_result("invert", "in/a.PNG", "out/a.tif");
  expect_result("invert", "in/sub/deep/a.jpg", "out/sub/deep/a.tif");
  run("pixlane run gray in/a.PNG in/sub/deep/a.jpg ./in/a.PNG -o same/");
  EXPECT_EQ(files_in("same"), "a.PNG sub/deep/a.jpg ");
  run("pixlane run gray more -o '{dir}/beside.pgm'");
  EXPECT_EQ(files_in("more"), "beside.pgm {stem}.png ");
  EXPECT_THAT(run("pixlane run gray in/sub -o none/", 1), HasSubstr("there is no image in 'in/sub'"));
}

TEST_F(Batches, BadFilesAreReportedAndTheOthersGoOn) {
  for (const char* name : {"in/a.png", "in/z.png"}) add(name);
  folder_.put("in/cut.png", content_of(folder_ / "in/a.png").substr(0, 200));
  folder_.put("in/layers", "8BPS");
  write(folder_ / "in/real.npy", flat({2, 2, gray32f}, 0));
  const std::string messages = run("pixlane run invert in -o 'out/{stem}.png'", 1);
  for (const char* words :
       {"cut.png': the file is truncated", "Photoshop files", "convert(u8)", "3 of 5 inputs failed; 2 written"})
    EXPECT_THAT(messages, HasSubstr(words));
  EXPECT_EQ(files_in("out"), "a.png z.png ");
}

TEST_F(Batches, ANoticeThatManyFilesShareIsCounted) {
  add("one.png");
  const std::string messages =
      run("mkdir in; for i in 1 2 3 4 5; do cat one.png one.png >in/$i.png; done; pixlane run gray in -o out/");
  EXPECT_EQ(std::ranges::count(messages, '\n'), 4);
  EXPECT_THAT(messages, HasSubstr("notice: 2 more file(s): another image follows"));
}

TEST_F(Batches, ClashesAreRefusedBeforeAnythingIsWritten) {
  for (const char* name : {"in/a.png", "in/b.png", "in/b.jpg", "in/c1.png"}) add(name);
  add_pages("in/c.tif", 11);
  fs::create_directory_symlink("in", folder_ / "link");
  const std::string before = printed("cksum in/*");
  EXPECT_THAT(run("pixlane run gray in -o 'out/{stem}.png'", 2), HasSubstr("'in/b.jpg' and 'in/b.png' would both"));
  EXPECT_THAT(run("pixlane run gray in/c* -o 'out/{stem}{page}.png'", 2), HasSubstr("'out/c11.png'"));
  EXPECT_THAT(run("pixlane run gray in -o link", 2), HasSubstr("would overwrite an input"));
  EXPECT_THAT(run("pixlane run gray - -o in/a.png <in/a.png", 2), HasSubstr("would overwrite an input"));
  EXPECT_THAT(run("pixlane run 'add(b)' in/a.png --with b=in/a.png in/b.jpg -o 'in/{stem}.jpg'", 2),
              HasSubstr("--in-place"));
  run("pixlane run gray in/c.tif --page 2 --in-place -o in/c.tif", 2);
  EXPECT_THAT(folder_.names(), ElementsAre("in", "link"));
  EXPECT_EQ(printed("cksum in/*"), before);
}

TEST_F(Batches, SkipExistingResumesEvenAmongItsOwnResults) {
  for (const char* name : {"in/a.png", "in/b.png"}) add(name);
  folder_.put("in/a-small.png", "done");
  EXPECT_THAT(run("pixlane run gray in -o 'in/{stem}-small.png' --skip-existing"), HasSubstr("1 written, 1 skipped"));
  EXPECT_EQ(files_in("in"), "a-small.png a.png b-small.png b.png ");
  EXPECT_EQ(content_of(folder_ / "in/a-small.png"), "done");
}

TEST_F(Batches, EveryPageIsProcessedOrTheFileIsRefused) {
  const std::vector<Image> pages = add_pages("scan.tif", 12);
  EXPECT_THAT(run("pixlane run gray scan.tif -o one.png", 1), HasSubstr("has 12 pages, and PNG holds one; put {page}"));
  EXPECT_THAT(run("pixlane run gray scan.tif -o one.png --page 13", 1), HasSubstr("only 12 page(s)"));
  EXPECT_THAT(folder_.names(), ElementsAre("scan.tif"));
  run("pixlane run gray scan.tif -o 'each/{page}.png' && pixlane run gray scan.tif -o one.png --page 11");
  run("cat scan.tif | pixlane run gray - -o - | cat >all.tif");
  const std::vector<Image> all = read_pages(folder_ / "all.tif");
  ASSERT_EQ(all.size(), pages.size());
  for (std::size_t page = 0; page < pages.size(); ++page) {
    EXPECT_TRUE(same(reference_engine().run("gray", pages[page]), all[page]));
    EXPECT_TRUE(same(all[page], read(folder_ / fmt::format("each/{:02}.png", page + 1))));
  }
  EXPECT_TRUE(same(all[10], read(folder_ / "one.png")));
  folder_.put("each/03.png", "done");
  run("rm each/04.png && pixlane run gray scan.tif -o 'each/{page}.png' --skip-existing");
  EXPECT_EQ(content_of(folder_ / "each/03.png"), "done");
  EXPECT_TRUE(same(all[3], read(folder_ / "each/04.png")));
}

TEST_F(Batches, WhatCannotBeWrittenIsRefusedBeforeDecoding) {
  // Its header is sound, and its samples are not.
  folder_.put("a.pgm", "P2 2 1 999\nxx xx");
  EXPECT_THAT(run("pixlane run 'color(rgba)' a.pgm -o a.jpg", 1), HasSubstr("with flatten | convert(u8)"));
  EXPECT_THAT(run("pixlane run gray a.pgm -o a.png --compression lzw", 1), HasSubstr("PNG has no compression 'lzw'"));
  EXPECT_THAT(run("pixlane run gray a.pgm -o a.png --max-pixels 1", 1), HasSubstr("limit of 1;"));
  EXPECT_THAT(run("pixlane run 'resize(scale=3)' a.pgm -o a.png --max-pixels 9", 1), HasSubstr("a result of 6x3"));
  EXPECT_THAT(run("pixlane run gray a.pgm -o a.png", 1), HasSubstr("'xx' is not a number"));
  run("pixlane run gray a.pgm -o a.jpg --quality 101", 2);
}

TEST_F(Batches, ImagesAndTablesPassThroughPipes) {
  add("a.png");
  run("cat a.png | pixlane run invert - -o - --to bmp | pixlane run gray - -o - >b");
  EXPECT_EQ(ImageReader(folder_ / "b").format(), "BMP");
  expect_result("invert | gray", "a.png", "b");
  EXPECT_EQ(printed("pixlane run histogram a.png -o -"),
            Table(Engine().run("histogram", read(folder_ / "a.png"))).csv());
  EXPECT_THAT(run("yes | pixlane run gray - -o c.png", 1), HasSubstr("'standard input': unsupported format"));
  EXPECT_THAT(run("pixlane run gray a.png -o - >/dev/full", 1), HasSubstr("No space left"));
}

TEST_F(Batches, RawFramesKeepTheirOrderAndAPartialOneIsAnError) {
  const Image frames = apps::noise({6, 4 * 50, rgb8}, 1);
  write(folder_ / "in.rgb", frames);
  write(folder_ / "expected.gray", reference_engine().run("gray", frames));
  EXPECT_THAT(run("cat in.rgb | pixlane run gray - --size 6x4 --format rgb8 -o - | cmp - expected.gray"),
              HasSubstr("are 6x4 gray8"));
  run("pixlane run gray in.rgb --size 6x4 --format rgb8 --page 50 -o last.png");
  EXPECT_TRUE(same(reference_engine().run("gray", frames.view().region({0, 196, 6, 4})), read(folder_ / "last.png")));
  EXPECT_THAT(run("pixlane run gray in.rgb --size 6x4 --format rgb8 -o one.png", 1),
              HasSubstr("several frames, and PNG holds one"));
  EXPECT_THAT(run("pixlane run gray in.rgb --size 7x4 --format rgb8 -o out.raw", 1),
              HasSubstr("after 42 whole frame(s)"));
  EXPECT_THAT(folder_.names(), ElementsAre("expected.gray", "in.rgb", "last.png"));
}

TEST_F(Batches, ItSitsBetweenTwoFfmpegCommands) {
  if (folder_.run("command -v ffmpeg").status != 0) GTEST_SKIP() << "ffmpeg is not installed";
  const std::string source = "ffmpeg -v error -f lavfi -i testsrc=size=130x75:rate=30000/1001 -frames:v 12";
  const std::string decoder = "ffmpeg -v error -f yuv4mpegpipe -i - -f rawvideo";
  for (const char* format : {"yuv420p", "yuvj420p", "yuv422p", "yuv444p", "gray"}) {
    SCOPED_TRACE(format);
    run(fmt::format("{} -y -vf format=rgb24,gblur=sigma=4 -pix_fmt {} in.y4m", source, format));
    run(fmt::format("cat in.y4m | pixlane run invert - -o - | tee out.y4m | {} -y -pix_fmt rgb24 ours.rgb", decoder));
    run(fmt::format("{} -y -vf format=rgb24,negate theirs.rgb <in.y4m", decoder));
    EXPECT_THAT(content_of(folder_ / "out.y4m"), testing::StartsWith("YUV4MPEG2 W130 H75 F30000:1001 Ip A1:1 C"));
    const std::string ours = content_of(folder_ / "ours.rgb");
    const std::string theirs = content_of(folder_ / "theirs.rgb");
    ASSERT_EQ(ours.size(), 130U * 75 * 3 * 12);
    ASSERT_EQ(theirs.size(), ours.size());
    double error = 0;
    for (std::size_t i = 0; i < ours.size(); ++i) error += std::abs((ours[i] & 0xFF) - (theirs[i] & 0xFF));
    // Rounding and resampling chroma cost up to 4.3 levels here, and a wrong range would cost 11.
    EXPECT_LT(error / static_cast<double>(ours.size()), 6);
  }
  run(fmt::format(
      "{} -pix_fmt rgb24 -f rawvideo - | pixlane run 'flip(x)' - --size 130x75 --format rgb8 -o - >ours.rgb", source));
  run(fmt::format("{} -vf hflip -pix_fmt rgb24 -f rawvideo - | cmp - ours.rgb", source));
}

// The program waits for more frames with the output half written, and is stopped there.
TEST_F(Batches, AnInterruptedOrKilledRunLeavesWhatWasThere) {
  folder_.put("out.tif", "precious");
  for (const char* signal : {"INT", "KILL"}) {
    run(
        fmt::format("mkfifo frames; env --default-signal pixlane run invert frames --size 512x512 --format gray8 -o "
                    "out.tif & exec 3>frames; head -c 8388608 /dev/zero >&3; kill -{} $!; wait $!; [ $? -gt 128 ] && "
                    "rm frames",
                    signal));
    EXPECT_EQ(content_of(folder_ / "out.tif"), "precious");
    EXPECT_EQ(printed("ls"), "out.tif\n");
  }
}

TEST_F(Batches, AFullDiskLeavesWhatWasThereInEveryFormat) {
  write(folder_ / "in.npy", apps::noise({200, 200, rgb8}, 1));
  for (const char* name : {"a.png", "a.jpg", "a.tif", "a.webp", "a.bmp", "a.ppm", "a.npy", "a.y4m", "a.raw"}) {
    folder_.put(name, "precious");
    EXPECT_THAT(run(fmt::format("ulimit -f 8; pixlane run invert in.npy -o {}", name), 1), HasSubstr("File too large"));
    EXPECT_EQ(content_of(folder_ / name), "precious");
    fs::remove(folder_ / name);
  }
  EXPECT_THAT(folder_.names(), ElementsAre("in.npy"));
}

TEST_F(Batches, OnlyATerminalGetsAProgressBar) {
  if (folder_.run("command -v script").status != 0) GTEST_SKIP() << "script, which makes a terminal, is not installed";
  for (const char* name : {"in/a.png", "in/b.png"}) add(name);
  EXPECT_EQ(run("pixlane run gray in -o out/"), "");
  EXPECT_THAT(printed("script -qec 'pixlane run gray in -o out/' /dev/null </dev/null"),
              ContainsRegex("#+] 2/2 files, [0-9.]+/s, 0:00 left.*2 written"));
  EXPECT_THAT(printed("script -qec 'pixlane run gray in/a.png -o -' /dev/null </dev/null"), HasSubstr("is a terminal"));
}

TEST_F(Batches, NamesStayTextOnTheTerminalAndInJson) {
  add("in/a\x1B[2J\n\xC2\x9B\xFF\"\xC3\xA9.png");
  const std::string shown = "in/a\\x1B[2J\\x0A\\xC2\\x9B\\xFF\"\xC3\xA9.png";
  EXPECT_EQ(printed("pixlane info in"), shown + ": PNG, 24x16 rgb8, 1 page\n");
  EXPECT_THAT(printed("pixlane info in --json"), HasSubstr(R"("in/a\u001b[2J\n\u009b\ufffd\"\u00e9.png")"));
  EXPECT_THAT(run("pixlane run gray in -o out.png --timings"), HasSubstr(shown));
  EXPECT_THAT(run("pixlane run gray in -o in", 2), HasSubstr(shown));
  EXPECT_THAT(run("truncate -s 50 in/*; pixlane run gray in -o out.png", 1), HasSubstr(shown));
}

TEST_F(Batches, InfoPrintsSizeFormatAndPages) {
  add_pages("scan.tif", 12);
  write(folder_ / "a.jpg", flat({5, 4, gray8}, 0), {.metadata = {.x_dpi = 300, .y_dpi = 300}});
  write(folder_ / "a.y4m", flat({6, 4, gray8}, 0));
  const Scratch::Outcome outcome = folder_.run("pixlane info scan.tif gone a.jpg a.y4m");
  EXPECT_EQ(outcome.out,
            "scan.tif: TIFF, 8x6 rgb8, 12 pages\n  pages 11 to 12: 9x6 rgb8\na.jpg: JPEG, 5x4 gray8, 1 page, 300 dpi\n"
            "a.y4m: Y4M, 6x4 gray8, video at 25 frames a second\n");
  EXPECT_THAT(outcome.err, HasSubstr("'gone': No such file"));
  EXPECT_EQ(outcome.status, 1);
}

TEST_F(Batches, ACommaThatMayBeDecimalGetsANotice) {
  add("a.png");
  EXPECT_THAT(run("pixlane run 'gaussian(1,5)' a.png -o b.png"), HasSubstr("'1,5' is read as two values"));
  expect_result("gaussian(1, 5)", "a.png", "b.png");
}

}  // namespace
}  // namespace pixlane::test
