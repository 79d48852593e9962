// What is allowed but probably not meant, and what the commands print of other people's text.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> notices_of(const std::string& text) {
  const Engine engine({.backend = Backend::cpu});
  const Image image = flat({4, 4, gray16}, 9);
  std::ignore = engine.run(text, std::vector{image.view(), image.view()}, {.with = {{"dark", image}}});
  return engine.notices();
}

TEST(Mixing, ARescaledImageWithOneThatIsNotGivesANotice) {
  for (const char* stage : {"add", "subtract", "absdiff", "blend"}) {
    EXPECT_THAT(notices_of(fmt::format("convert(f32) | box(3) | {}(dark)", stage)),
                ElementsAre(HasSubstr("rescaled its input but not the other image")));
    EXPECT_THAT(notices_of(fmt::format("small = dark | convert(u8); {}(small)", stage)),
                ElementsAre(HasSubstr("rescaled the other image but not its input")));
  }
}

TEST(Mixing, ImagesOfOneScaleGivesNone) {
  for (const char* text :
       {"d = dark | convert(f32); convert(f32) | subtract(d)", "convert(f32, scale=1) | subtract(dark)",
        "convert(f32) | gamma(2) | convert(u16) | subtract(dark)", "convert(f32) | multiply(65535) | subtract(dark)",
        "convert(f32) | subtract(0.5)", "convert(f32) | multiply(dark)"})
    EXPECT_THAT(notices_of(text), ElementsAre()) << text;
}

TEST(Frames, ComeBackFromRgbInTheMatrixThatTheyHad) {
  const Image frame = apps::noise({8, 6, Format::parse("nv12-bt709")}, 1);
  const auto through = [&](const std::string& last) {
    return reference_engine().run("color(rgb) | box(3) | " + last, frame);
  };
  EXPECT_TRUE(same(through("color(i420, matrix=bt709)"), through("color(i420)")));
  EXPECT_EQ(through("color(nv12, matrix=bt601)").format().name(), "nv12");
}

class Commands : public testing::Test {
 protected:
  Commands() { write(folder_ / "a.png", apps::noise({40, 30, gray8}, 1)); }

  Scratch folder_;
};

TEST_F(Commands, TellOfAnUnusedFurtherInputAndOfMixedScalesOnce) {
  EXPECT_EQ(folder_.run("pixlane run 'subtract(dark)' a.png --with Dark=a.png --with flat=a.png -o b.png").err,
            "notice: the pipeline does not use 'flat', which --with gives\n");
  write(folder_ / "b.png", apps::noise({9, 9, gray8}, 1));
  EXPECT_EQ(folder_.run("pixlane run 'convert(u16) | add(input)' a.png b.png -o out/ 2>&1 | grep -c rescaled").out,
            "1\n");
}

TEST_F(Commands, ExplainAFileFromItsHeaderAlone) {
  std::string damaged = content_of(folder_ / "a.png");
  damaged.replace(100, 20, 20, 'x');
  folder_.put("a.png", damaged);
  ASSERT_EQ(folder_.run("pixlane run input a.png -o b.png").status, 1);
  EXPECT_THAT(folder_.run("pixlane explain 'subtract(dark)' a.png --with dark=a.png").out, HasSubstr("40x30 gray8"));
}

TEST_F(Commands, NeverPrintAFilesNameAsATerminalWouldObeyIt) {
  const std::string name = "a\x1B[2J\nforged";
  std::filesystem::copy(folder_ / "a.png", folder_ / (name + ".png"));
  for (const char* command :
       {"verify invert '{}.png'", "info '{}.png'", "run invert '{}.png' -o b.png --timings", "run invert '{}' -o b.png",
        "run '@{}' a.png -o b.png", "run invert a.png --with '{}' -o b.png", "run invert a.png --with 'x={}' -o b.png",
        "run invert a.png -o '{}/b.png'", "explain invert --profile '{}'", "bench invert '{}'", "crossover --from '{}'",
        "crossover invert --csv '{}/b.csv'", "crossover invert --sizes 8 --csv '{0}' --plot '{0}'", "devices '{}'",
        "calibrate --seconds 5 -o '{}.json'"}) {
    if (small_cases_only() && std::string_view(command).starts_with("calibrate")) continue;
    const std::string printed = folder_.run("pixlane " + fmt::format(fmt::runtime(command), name) + " 2>&1").out;
    EXPECT_THAT(printed, HasSubstr("a\\x1B[2J\\x0Aforged")) << command;
  }
}

}  // namespace
}  // namespace pixlane::test
