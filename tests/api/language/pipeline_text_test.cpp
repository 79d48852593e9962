// Pipeline text: what it means, how it prints, and where its errors point.
#include <gmock/gmock.h>

#include "pixlane/pipeline_text.hpp"
#include "tests/helpers/graphs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

std::string error_in(const std::string& text, const ImageSpec& spec = {8, 8, rgb8}) {
  return message_of<PipelineError>([&] { return Pipeline(text).output_spec(spec); });
}

TEST(PipelineText, SpellingMakesNoDifference) {
  for (const char* text :
       {"gray|tile_median(32)", "GRAY | Tile_Median( SIZE = 32, )", "\xEF\xBB\xBFgray | tile_median\r\n",
        "input | gray() | tile_median(3.2e1);", "# steps \xC3\xA9\n\ngray |  # luma\n\ttile_median(\n+32\n)",
        "gray\r\n  | tile_median(32)", "g = gray; unused = invert\nm = g | tile_median(32)"}) {
    EXPECT_EQ(Pipeline(text).text(), "gray | tile_median(32)") << text;
  }
}

TEST(PipelineText, ReadsTheSameHoweverAnEditorSavedIt) {
  const std::u32string_view text = U"\uFEFF# \u00B5m\r\n\r\ngray\u00A0|\r\n\r\n\tthreshold(50\u202F%)\r\n\x1A";
  for (const int width : {2, 4}) {
    for (const bool big_endian : {false, true}) {
      std::string saved;
      for (const char32_t code : text) {
        for (int i = 0; i < width; ++i) saved += static_cast<char>(code >> 8 * (big_endian ? width - 1 - i : i));
      }
      EXPECT_EQ(Pipeline(saved).text(), "gray | threshold(50%)");
      EXPECT_THAT(error_in(saved + 'x'), HasSubstr("save it as UTF-8"));
      EXPECT_THAT(error_in(saved.substr(width)), HasSubstr("UTF-16 without a byte-order mark"));
    }
  }
  EXPECT_THAT(error_in("# \xB5m\ra = gray\ra | oops(1)"), HasSubstr("line 3: unknown stage"));
}

TEST(PipelineText, ADecimalCommaIsNamed) {
  EXPECT_EQ(error_in("gamma(2,2)"), "'2,2' has a decimal comma; write 2.2\n  gamma(2,2)\n        ^");
  for (const char* text : {"gaussian(0,8)", "gaussian(sigma=1,5)", "threshold(12,5%)", "linear(1,5, -0,25)",
                           "normalize([0,485, 0,456, 0,406], 1)"}) {
    EXPECT_THAT(error_in(text), HasSubstr("has a decimal comma")) << text;
  }
  EXPECT_THAT(error_in("box(3,5)"), HasSubstr("too many values"));
  EXPECT_EQ(Pipeline("gaussian(1,5)"), Pipeline("gaussian(1, 5)"));
  EXPECT_THAT(doubts_about("gaussian(1,5)"), testing::ElementsAre(HasSubstr("write 1.5 if that is a decimal comma")));
  for (const char* text : {"gaussian(1, 5)", "gaussian(1.5,5)", "clamp(10,200)", "box([5,3])", "correlate([1,2,1])"})
    EXPECT_THAT(doubts_about(text), testing::IsEmpty()) << text;
}

TEST(PipelineText, FunctionsBuildWhatTextDoes) {
  const Pipeline page = gray();
  const std::vector<std::pair<Pipeline, const char*>> pairs{
      {gray() | tile_median({.size = 20}), "gray | tile_median(20)"},
      {tile_percentile({.size = 8, .percent = 90}) | tile_min() | tile_max({4}) | tile_mean({2}),
       "tile_percentile(8, 90) | tile_min | tile_max(4) | tile_mean(2)"},
      {color(ColorModel::bgra) | flatten({Percent{20}}) | channel(1) | layout(Layout::planar),
       "color(bgra) | flatten(20%) | channel(1) | layout(planar)"},
      {convert(SampleType::i16, {.scale = 2, .offset = -1}) | linear({3, 4}) | invert() | abs(),
       "convert(i16, scale=2, offset=-1) | linear(3, 4) | invert | abs"},
      {clamp({1, 9}) | gamma(2) | lut({3, 4}) | threshold({1, 2, 3}) | normalize({0.5, 0.25}),
       "clamp(1, 9) | gamma(2) | lut([3, 4]) | threshold([1, 2, 3]) | normalize(0.5, 0.25)"},
      {color_matrix({{1, 0, 0}, {0, 2, 0}, {0, 0, 3}}), "color_matrix([[1, 0, 0], [0, 2, 0], [0, 0, 3]])"},
      {add(1) | subtract(input("dark"), {SampleType::i16}) | absdiff("dark") | minimum(2) | maximum(input()),
       "add(1) | subtract(dark, type=i16) | absdiff(dark) | minimum(2) | maximum(input)"},
      {multiply(2, {.scale = 3}) | divide(4, {.type = SampleType::f32}) | blend(5, {0.25}),
       "multiply(2, scale=3) | divide(4, type=f32) | blend(5, 0.25)"},
      {gaussian({.sigma = 2, .size = {5, 3}, .border = Border::wrap}) | box({.size = 3, .fill = 7}),
       "gaussian(2, [5, 3], border=wrap) | box(3, fill=7)"},
      {correlate({1, 2, 3}) | convolve({3, 2, 1}, {Border::symmetric}) | sobel({Axis::y}) | laplacian(),
       "correlate([1, 2, 3]) | convolve([3, 2, 1], border=symmetric) | sobel(y) | laplacian"},
      {unsharp({2, 3}) | jacobi({4}) | erode({5, Shape::disk, 2}) | dilate() | open({7}) |
           close({.shape = Shape::cross}),
       "unsharp(2, 3) | jacobi(4) | erode(5, disk, 2) | dilate | open(7) | close(shape=cross)"},
      {page | divide(page | box({31})), "page = gray; paper = page | box(31); page | divide(paper)"},
      {gray().then("blur = box(3); subtract(blur)"), "g = gray; blur = g | box(3); g | subtract(blur)"}};
  for (const auto& [built, text] : pairs) EXPECT_EQ(built.text(), Pipeline(text).text());
  EXPECT_NE(Pipeline("box(3)"), Pipeline("box(5)"));
}

TEST(PipelineText, RandomGraphsPrintAsTextThatParsesToTheSame) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Graph graph = draw_graph(random);
    const Pipeline again = graph.pipeline.text();
    ASSERT_EQ(again.text(), graph.pipeline.text());
    ASSERT_EQ(again.inputs(), graph.pipeline.inputs());
    ASSERT_EQ(again.output_spec(graph.input, graph.with), graph.pipeline.output_spec(graph.input, graph.with));
  }
}

TEST(PipelineText, AUsersNameHidesAStage) {
  EXPECT_EQ(Pipeline("gray = invert; gray | box(3)").text(), "invert | box(3)");
  const std::vector<std::string> inputs{"Gray"};
  const Pipeline named = Pipeline::parse("gray | invert", inputs);
  EXPECT_EQ(named.text(), "input(gray) | invert");
  EXPECT_THAT(Pipeline(named.text()).inputs(), testing::ElementsAre("gray"));
}

TEST(PipelineText, AFurtherInputCanStartAChain) {
  EXPECT_EQ(Pipeline("smooth = dark | box(3); subtract(smooth)").text(), "v1 = input(dark) | box(3); subtract(v1)");
  EXPECT_EQ(Pipeline("smooth = box(3); v1 | add(smooth)").text(), "v2 = box(3); input(v1) | add(v2)");
}

TEST(PipelineText, AnErrorPointsAtItsPlace) {
  EXPECT_EQ(error_in("gray | box(4)"), "box(size=4): size must be odd; try 3 or 5\n  gray | box(4)\n             ^");
  EXPECT_EQ(error_in("a = gray\r\na | tile_medain\r\n"),
            "line 2: unknown stage 'tile_medain'; did you mean 'tile_median'?\n  a | tile_medain\n      ^");
  EXPECT_EQ(error_in("invert | lut([1])", {2, 2, gray8}),
            "lut(table=[1]): a table for u8 samples has 256 entries, not 1\n  invert | lut([1])\n               ^");
  EXPECT_THAT(error_in("invert | lut([1])", {2, 2, gray32f}), testing::EndsWith("\n  invert | lut([1])\n           ^"));
}

TEST(PipelineText, EveryMistakeNamesItsCause) {
  const std::vector<std::pair<std::string, const char*>> mistakes{
      {"", "is empty"},
      {"# nothing", "is empty"},
      {"grey | tile_median", "unknown stage 'grey'; did you mean 'gray'?"},
      {"zzzzzz(3)", "`pixlane stages` lists"},
      {"gray |", "expected a stage"},
      {"| gray", "expected a stage"},
      {"gray invert", "expected '|'"},
      {"box(3", "expected ',' or ')'"},
      {"box(,)", "expected a value"},
      {"box", "box needs size"},
      {"gray(1)", "takes no parameters"},
      {"box(3, wrap)", "too many values"},
      {"box(sise=3)", "did you mean 'size'?"},
      {"box(3, size=5)", "given twice"},
      {"gaussian(size=3, 1)", "cannot follow a named one"},
      {"box(5x3)", "a size as [5, 3]"},
      {"box([3, 4])", "must be odd"},
      {"box(-3)", "an odd number from 1"},
      {"tile_median(0)", "a whole number from 1"},
      {"tile_median(2.5)", "a whole number"},
      {"tile_median(1e999)", "out of range"},
      {"tile_percentile(8, 101)", "from 0 to 100"},
      {"stretch(1%, 99%)", "from 0 to 100, without '%'"},
      {"adjust(contrast=120%)", "without '%'"},
      {"linear(nan)", "must be a number"},
      {"linear(1e39)", "must be a number"},
      {"gaussian(0)", "above 0"},
      {"gamma(-1)", "above 0"},
      {"box(3, border=reflect)", "reflect101 (dcb|abcd, NumPy's) or symmetric"},
      {"box(3, border=warp)", "did you mean 'wrap'?"},
      {"box(3, border=wrap, fill=1)", "implies border=constant"},
      {"box(3, fill=[1, 2])", "has 2 values, but applies to 3"},
      {"color('rgb')", "quoted strings are reserved"},
      {"gray \xE2\x80\x94 invert", "plain ASCII"},
      {"linear(1, \u22125)", "a minus is '-'"},
      {"color(\u201Crgb\u201D)", "quoted strings are reserved"},
      {"linear(1,5; 2)", "separated by ','"},
      {"gray // luma", "a comment starts with '#'"},
      {"correlate([1, 2])", "odd sides"},
      {"correlate([[1], [1, 2, 3], [1]])", "equally long"},
      {"correlate([])", "a list of numbers"},
      {"lut([1, 2])", "256 entries, not 2"},
      {"color_matrix([1, 2, 3])", "3 rows"},
      {"gray | color_matrix([[1,0,0],[0,1,0],[0,0,1]])", "put color(rgb) before it"},
      {"channel(3)", "has 3 channel(s)"},
      {"clamp(9, 1)", "above high"},
      {"normalize(0, 0)", "must not be 0"},
      {"gray\ninvert", "never used"},
      {"input = gray", "main input"},
      {"a = gray; invert | a", "an image, not a stage"},
      {"subtract(dark)", "--with dark=FILE"},
      {"subtract(box(3))", "name it first"},
      {"small = tile_max(2); add(small)", "8x8 here, and the other is 4x4"},
      {"gray | add(input)", "put gray on the other"},
      {"lut(" + std::string(100, '['), "nested"},
      {std::string(5 << 20, ' '), "the limit is"}};
  for (const auto& [text, cause] : mistakes) EXPECT_THAT(error_in(text), HasSubstr(cause)) << text.substr(0, 60);
}

TEST(PipelineText, TheLongestChainRunsAndALongerOneIsRefused) {
  std::string text = "invert";
  for (int i = 1; i < 1000; ++i) text += " | invert";
  const Image image = image_of("gray8", {{1, 2}});
  EXPECT_TRUE(same(image, Engine().run(text, image)));
  EXPECT_THAT(error_in(text + " | invert"), HasSubstr("more than 1000 stages"));
}

TEST(PipelineText, ABadParameterInCppThrowsAtOnce) {
  EXPECT_EQ(message_of<PipelineError>([] { return box({.size = 4}); }), "box(size=4): size must be odd; try 3 or 5");
  EXPECT_THAT(message_of<PipelineError>([] { return gray() | input("dark"); }), HasSubstr("cannot follow"));
  EXPECT_THAT(message_of<PipelineError>([] { return stage("invret"); }), HasSubstr("did you mean 'invert'?"));
}

}  // namespace
}  // namespace pixlane::test
