// A message's advice, followed to the letter, leads somewhere.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

const std::string nothing_thrown = message_of<Error>([] {});

std::vector<Format> every_format() {
  std::vector<Format> formats{Format::parse("nv12"), Format::parse("i420"), Format::parse("bands4x8-rgb")};
  for (const char* model : {"gray", "graya", "rgb", "bgra", "ycbcr", "hsv", "bands2x", "bands3x", "bands4x"}) {
    for (const char* type : {"8", "16", "16s", "16f", "32s", "32f"})
      formats.push_back(Format::parse(std::string(model) + type));
  }
  return formats;
}

// The choices between `before` and `after`, or the end of the clause; none if the message has no such advice.
std::vector<std::string> advised(std::string message, std::string_view before, std::string_view after) {
  if (message.find(before) == std::string::npos) return {};
  message.erase(0, message.find(before) + before.size());
  message.resize(std::min({message.find(after), message.find(';'), message.size()}));
  std::vector<std::string> choices;
  for (std::size_t end = 0; (end = message.find(" or ")) != std::string::npos; message.erase(0, end + 4))
    choices.push_back(message.substr(0, end));
  choices.push_back(message);
  return choices;
}

// Follows every choice of stages to put first. One may lead to further advice, but not for ever.
void follow(const std::string& first, const std::string& text, const ImageSpec& spec, int steps_left) {
  const std::string message = message_of<PipelineError>([&] { return Pipeline(first).then(text).output_spec(spec); });
  // No stage gives labels a full scale.
  if (message == nothing_thrown || message.find("percentage of; give a number") != std::string::npos) return;
  const std::vector<std::string> choices = advised(message, "; put ", " before it");
  ASSERT_TRUE(steps_left > 0 && !choices.empty()) << spec.name() << " through " << first << ": " << message;
  for (const std::string& stages : choices) follow(fmt::format("{} | {}", first, stages), text, spec, steps_left - 1);
}

TEST(Advice, MakesEveryStageTakeEveryFormat) {
  for (const StageInfo& stage : stages()) {
    // A 16-bit image with a table for bytes is a mistake in the table.
    for (const Format format : every_format()) {
      if (stage.name != "lut" || format.type != SampleType::u16)
        follow("input", stage.examples[0], {256, 256, format}, 3);
    }
  }
}

TEST(Advice, MakesEveryFormatServeAsTheOtherImageOfEveryFormat) {
  for (const Format format : every_format()) {
    if (format.type != SampleType::u8 || format.is_camera()) continue;
    for (const Format others : every_format()) {
      std::string stages = "input(other)";
      const auto refusal = [&] {
        const std::vector<NamedSpec> with{{"other", {8, 8, others}}};
        return message_of<PipelineError>(
            [&] { return Pipeline(fmt::format("o = {}; add(o)", stages)).output_spec({8, 8, format}, with); });
      };
      for (int step = 0; step < 2 && refusal() != nothing_thrown; ++step)
        stages += " | " + advised(refusal(), "; put ", " on the other").at(0);
      EXPECT_EQ(refusal(), nothing_thrown) << format.name() << " and " << others.name();
    }
  }
}

TEST(Advice, GetsEveryFormatIntoEveryKindOfFile) {
  const Scratch folder;
  for (const Format format : every_format()) {
    const Image image = apps::noise({6, 4, format}, 1);
    for (const char* extension :
         {".png", ".jpg", ".tif", ".webp", ".bmp", ".ppm", ".pbm", ".pam", ".pfm", ".npy", ".y4m", ".csv"}) {
      const std::string name = folder / "a";
      const std::string message = message_of<FileError>([&] { write(name + extension, image); });
      if (message == nothing_thrown) continue;
      const std::vector<std::string> endings = advised(message, "end the pipeline with ", ", or write");
      const std::vector<std::string> others = advised(message, ", or write ", ";");
      ASSERT_FALSE(endings.empty() || others.empty()) << message;
      for (const std::string& ending : endings)
        EXPECT_NO_THROW(write(name + extension, reference_engine().run(ending, image))) << message;
      for (const std::string& other : others) EXPECT_NO_THROW(write(name + other, image)) << message;
    }
  }
}

TEST(Advice, GetsALongImageIntoWebp) {
  const Scratch folder;
  const Image image = flat({20'000, 2, rgb8}, 0);
  const std::string message = message_of<FileError>([&] { write(folder / "a.webp", image); });
  const Pipeline ending = advised(message, "end the pipeline with ", ", or write").at(0);
  EXPECT_NO_THROW(write(folder / "a.webp", reference_engine().run(ending, image)));
}

TEST(Advice, OnConvertingClipsNothingOrSaysHowNotTo) {
  const auto levels_after = [](const std::string& stages, const Image& image) {
    const Table counts = reference_engine().run(stages + " | histogram(65536)", image);
    int levels = 0;
    for (int bin = 0; bin < counts.rows(); ++bin) levels += counts.count(bin) > 0 ? 1 : 0;
    return levels;
  };
  const auto refusal = [](const Image& image) {
    return message_of<PipelineError>([&] { return reference_engine().run("equalize", image); });
  };
  const Image depths = image_of("gray16s", {{-900, -5, 0, 70}});
  EXPECT_EQ(levels_after(advised(refusal(depths), "; put ", " before it").at(0), depths), 4);
  const Image counts = image_of("gray32f", {{0, 12, 100, 400}});
  EXPECT_THAT(refusal(counts), HasSubstr("convert(u16) is for samples from 0 to 1 and clips the rest"));
  EXPECT_EQ(levels_after(advised(refusal(counts), "as in ", "\n").at(0), counts), 4);
}

class AdviceOnPages : public testing::Test {
 protected:
  AdviceOnPages() { write_pages(folder_ / "a.tif", std::vector<ImageView>(2, page_)); }

  const Image page_ = apps::noise({6, 4, gray8}, 1);
  Scratch folder_;
};

TEST_F(AdviceOnPages, OffersTiffOnlyForWhatTiffHolds) {
  for (const auto& [pipeline, extension] :
       {std::pair{"statistics", "npy"}, {"convert(f16)", "npy"}, {"invert", "png"}}) {
    const auto run = [&, text = pipeline](const std::string& output) {
      return folder_.run(fmt::format("pixlane run '{}' a.tif -o {}", text, output));
    };
    const std::string message = run(fmt::format("b.{}", extension)).err;
    EXPECT_THAT(message, testing::AllOf(HasSubstr("{page}"), HasSubstr("--page")));
    EXPECT_EQ(run(fmt::format("b{{page}}.{}", extension)).status, 0);
    EXPECT_EQ(run(fmt::format("b.{} --page 2", extension)).status, 0);
    EXPECT_EQ(run("b.tif").status == 0, message.find("write .tif") != std::string::npos) << message;
  }
}

TEST_F(AdviceOnPages, GivesACommandThatTakesOneOut) {
  std::string command = advised(folder_.run("pixlane verify invert a.tif").err, "with `", "`").at(0);
  command.replace(command.find("FILE"), 4, "a.tif");
  EXPECT_EQ(folder_.run(command + " && pixlane verify invert page.tif").status, 0);
}

TEST_F(AdviceOnPages, IsNotNeededForAnInputWhoseExtensionNamesNoFormat) {
  EXPECT_EQ(folder_.run("mkdir in && cp a.tif in/scan && cp a.tif in/slide.svs && pixlane run invert in -o out/").err,
            "");
  for (const char* name : {"out/scan", "out/slide.svs"}) EXPECT_EQ(ImageReader(folder_ / name).format(), "TIFF");
}

}  // namespace
}  // namespace pixlane::test
