// Variables, `when` and `output` in pipeline text and in C++.
#include <gmock/gmock.h>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string refusal_with(const std::string& text, const Values& values = {}) {
  return message_of<PipelineError>(
      [&] { return reference_engine().run(text, flat({8, 6, rgb8}, 1), {.values = values}); });
}

TEST(Variables, StandForNumbersAndListsAndPrintBack) {
  const Pipeline pipeline = "linear($Gain, [1, $b, 3]) | flip(x, when=$mirror) | warp_affine($m) | add($gain)";
  EXPECT_THAT(pipeline.variables(), ElementsAre("gain", "b", "mirror", "m"));
  EXPECT_EQ(Pipeline(pipeline.text()).text(), pipeline.text());
  EXPECT_EQ(pipeline.with_values({{"GAIN", 2}, {"b", -4}, {"mirror", 0}, {"m", {{1, 0, 3}, {0, 1, 4}}}}).text(),
            Pipeline("linear(2, [1, -4, 3]) | flip(x, when=0) | warp_affine([[1, 0, 3], [0, 1, 4]]) | add(2)").text());
}

TEST(Variables, AreTheSameFromFunctions) {
  EXPECT_EQ((crop(variable("x"), 0, variable("w"), 5) | gamma(variable("g")).when(variable("on"))).text(),
            Pipeline("crop($x, 0, $w, 5) | gamma($g, when=$on)").text());
  EXPECT_EQ(Pipeline("gaussian(1)").with_argument("sigma", variable("s")).text(), "gaussian($s)");
}

TEST(Variables, StandInEveryNumericParameterOfEveryStage) {
  for (const StageInfo& info : stages()) {
    for (const ParameterInfo& parameter : info.parameters) {
      if (parameter.kind == ParameterKind::word || parameter.kind == ParameterKind::image) continue;
      std::vector<Argument> arguments{{parameter.name, variable("v")}};
      for (const ParameterInfo& other : info.parameters) {
        if (!other.required || other.name == parameter.name) continue;
        arguments.push_back({other.name, other.kind == ParameterKind::word    ? Value(other.words[0])
                                         : other.kind == ParameterKind::image ? Value(Pipeline())
                                                                              : variable("v")});
      }
      EXPECT_THAT(stage(info.name, arguments).variables(), ElementsAre("v")) << info.name << ", " << parameter.name;
    }
  }
}

TEST(Variables, NeedOneValueEachThatSuitsThem) {
  EXPECT_THAT(refusal_with("linear($gain)"), HasSubstr("$gain has no value"));
  EXPECT_THAT(refusal_with("linear($gain)", {{"gian", 1}}), HasSubstr("did you mean 'gain'"));
  EXPECT_THAT(refusal_with("linear($gain)", {{"$gain", 1}}), HasSubstr("without the $"));
  EXPECT_THAT(refusal_with("invert", {{"gain", 1}}), HasSubstr("no such variable"));
  EXPECT_THAT(refusal_with("linear($gain)", {{"gain", 1}, {"Gain", 2}}), HasSubstr("$gain is given two values"));
  EXPECT_THAT(refusal_with("gaussian($s)", {{"s", -1}}), HasSubstr("$s = -1: gaussian"));
  EXPECT_THAT(refusal_with("linear($g)", {{"g", {1, 2}}}), HasSubstr("$g = [1, 2]"));
  EXPECT_THAT(refusal_with("add($n)", {{"n", Pipeline("invert")}}), HasSubstr("a number or a list of numbers"));
  EXPECT_THAT(refusal_with("flip($axis)"), HasSubstr("axis"));
  EXPECT_THAT(refusal_with("linear($)"), HasSubstr("name"));
}

TEST(When, PassesTheImageUnchangedAtZero) {
  const Image image = image_of("gray8", {{1, 2}});
  for (const char* off : {"0", "false"})
    EXPECT_TRUE(same(image, reference_engine().run(std::string("invert(when=") + off + ")", image)));
  for (const char* on : {"1", "true"})
    EXPECT_TRUE(
        same(image_of("gray8", {{2, 1}}), reference_engine().run(std::string("flip(x, when=") + on + ")", image)));
}

TEST(When, IsRefusedOnAChangeOfSizeOrFormatWhateverItsValue) {
  for (const int value : {0, 1}) {
    for (const char* text : {"gray(when=$w)", "transpose(when=$w)", "resize(4, 4, when=$w)"})
      EXPECT_THAT(refusal_with(text, {{"w", value}}), HasSubstr("keeps the size and format")) << text;
  }
  EXPECT_THAT(refusal_with("invert(when=$w)", {{"w", 0.5}}), HasSubstr("$w = 0.5"));
  EXPECT_THAT(refusal_with("invert(when=2)"), HasSubstr("0, 1"));
}

TEST(Output, ListsNamesAndPrintsBack) {
  const Pipeline pipeline =
      "smooth = gray | box(3)\nmask = smooth | otsu\ncounts = smooth | histogram\noutput(mask, counts)";
  EXPECT_THAT(pipeline.results(), ElementsAre("mask", "counts"));
  EXPECT_EQ(Pipeline(pipeline.text()).text(), pipeline.text());
  EXPECT_EQ(pipeline.only("mask").text(), "gray | box(3) | otsu");
  const Pipeline smooth = "gray | box(3)";
  EXPECT_EQ(output({{"mask", smooth | otsu()}, {"counts", smooth | histogram()}}).text(), pipeline.text());
}

TEST(Output, IsAKeywordOnlyBeforeABracketAndEndsTheText) {
  EXPECT_EQ(Pipeline("output = gray; output | invert").text(), "gray | invert");
  EXPECT_THAT(refusal_with("a = gray; output(a); invert"), HasSubstr("last statement"));
  EXPECT_THAT(refusal_with("a = gray; output(a, a)"), HasSubstr("twice"));
  EXPECT_THAT(refusal_with("mask = gray; output(maks)"), HasSubstr("maks"));
  EXPECT_THAT(message_of<PipelineError>([] { return Pipeline("a = gray; output(a)") | invert(); }),
              HasSubstr("output"));
}

}  // namespace
}  // namespace pixlane::test
