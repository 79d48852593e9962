// A formula's expression: what its text means, how it prints, and where its errors point.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/helpers/graphs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using apps::sample_at;
using testing::HasSubstr;

template <class Make>
std::string refusal_of(const Make& make) {
  const std::vector<NamedSpec> with{{"dark", {8, 8, gray8}}, {"small", {4, 4, gray8}}};
  return message_of<PipelineError>([&] { return Pipeline(make()).output_spec({8, 8, rgb8}, with); });
}

// The text from the place that a message's caret marks.
std::string marked_in(const std::string& message) {
  const std::size_t carets = message.rfind('\n');
  const std::size_t line = message.rfind('\n', carets - 1);
  if (!message.ends_with('^') || line == std::string::npos) return "(no caret)";
  return message.substr(line + 1, carets - line - 1).substr(message.size() - carets - 2);
}

double value_of(const std::string& expression) {
  const Image input = generate({1, 1, rgb8}, [](int, int, int c) { return 10 * (c + 1); });
  return sample_at(reference_engine().run(formula(expression, {.type = SampleType::f32}), input), 0, 0, 0);
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST(Expressions, HavePythonsPrecedence) {
  for (const auto& [expression, value] :
       std::vector<std::pair<std::string, double>>{{"2 + 3 * 4", 14},
                                                   {"r - g - b", -40},
                                                   {"r-1", 9},
                                                   {"b / r / 2", 1.5},
                                                   {"-r * -2 + +1", 21},
                                                   {"1 + 2 < 2 * 2", 1},
                                                   {"not r == g", 1},
                                                   {"1 or 0 and 0", 1},
                                                   {"not 0 and 0", 0},
                                                   {"r and g", 1},
                                                   {"(r > g) == (g > b)", 1},
                                                   {"20% + full", 306},
                                                   {"round(-2.5) + round(0.5)", -1},
                                                   {"mod(-7, 3) * 10 + mod(7, -3)", 18},
                                                   {"mix(r, g, 0.25)", 12.5},
                                                   {"min(b,g,r)", 10},
                                                   {"IF(R, 1e1, .5,)", 10}}) {
    EXPECT_EQ(value_of(expression), value) << expression;
  }
}

TEST(Expressions, NameChannelsByMeaningInAnyOrderOfStorage) {
  const Image stored = generate({1, 1, Format::parse("bgra8")}, [](int, int, int c) { return c + 1; });
  const Image result = reference_engine().run(formula("[r, v.b, c0 + 10 * v.c1, a]"), stored);
  EXPECT_EQ(result.format(), rgba8);
  for (int c = 0; c < 4; ++c) EXPECT_EQ(sample_at(result, 0, 0, c), (std::array{3, 1, 21, 4}.at(c)));
}

TEST(Expressions, GiveTheFormatThatTheirNamesImply) {
  for (const auto& [text, format] :
       std::vector<std::pair<std::string, std::string>>{{"formula(v * 2)", "rgba16"},
                                                        {"formula(r - g, type=f32)", "gray32f"},
                                                        {"formula(7)", "gray16"},
                                                        {"formula([r, a])", "graya16"},
                                                        {"formula([b, g, r], color=bgr, type=u8)", "bgr8"},
                                                        {"formula([x, y], color=bands)", "bands2x16"}}) {
    EXPECT_EQ(Pipeline(text).output_spec({5, 3, Format::parse("rgba16")}), (ImageSpec{5, 3, Format::parse(format)}))
        << text;
  }
}

TEST(Expressions, PreferAStatementToABuiltInNameAndThatToAnInput) {
  const auto flat = [](int level) { return generate({1, 1, rgb8}, [=](int, int, int c) { return level + c; }); };
  const Image main = flat(10);
  const Image supplied = flat(50);
  const auto first_sample = [&](const char* text) {
    return sample_at(reference_engine().run(text, main, {.with = {{"b", supplied}}}), 0, 0, 0);
  };
  EXPECT_EQ(first_sample("formula(b + input(b) * 0)"), 12);
  EXPECT_EQ(first_sample("formula(input(b).g)"), 51);
  EXPECT_EQ(first_sample("x = input(b) | add(1); formula(x)"), 51);
}

TEST(Expressions, PrintAsTextThatParsesToTheSame) {
  EXPECT_EQ(formula("((V.R)-(g-b))*-(x+1)/$gain").text(), "formula((r - (g - b)) * -(x + 1) / $gain)");
  EXPECT_EQ(formula("input(b)[1, -2] + b + input(dark).a").text(), "formula(input(b)[1, -2] + b + dark.a)");
  std::vector<Pipeline> pipelines{"x = box(3); r = measure(max); formula(x[1, 0] / r + v.r + y)",
                                  "v = invert; formula(v - input, type=f32, fill=-5%)", "formula(1e-7 * 1e30 + 0.1%)"};
  Random random(5);
  for (int i = 0; i < 2000; ++i) pipelines.push_back(formula(draw_expression(random, 4)));
  for (const Pipeline& pipeline : pipelines) ASSERT_EQ(Pipeline(pipeline.text()), pipeline) << pipeline.text();
}

TEST(Expressions, HaveErrorsThatPointAtTheirPlaceInTextAndInStrings) {
  struct Mistake {
    const char* expression;
    const char* place;
    const char* words;
  };
  for (const Mistake& mistake :
       std::vector<Mistake>{{"1 + sqr(v)", "sqr(v)", "unknown function 'sqr'; did you mean 'sqrt'?"},
                            {"where(v, 1, 0)", "where", "did you mean 'if'?"},
                            {"v - box(3)", "box", "it is a stage"},
                            {"v - drak", "drak", "did you mean 'dark'?"},
                            {"x / widht", "widht", "did you mean 'width'?"},
                            {"v * a + 1", "a + 1", "rgb8 has no channel 'a'"},
                            {"v * dark.g", "dark.g", "gray8 has no channel 'g'; it has c0"},
                            {"v.red", "red", "'red' is no channel"},
                            {"2 * np.sqrt(v)", "np.sqrt", "write sqrt(a)"},
                            {"np.clip(v, 0, 9)", "clip", "did you mean 'clamp'?"},
                            {"v - v.mean()", "mean", "measure(mean)"},
                            {"sin(x * pi)", "pi", "write 3.14159265"},
                            {"v + small", "small", "this image is 4x4"},
                            {"1 + clamp(v, 3)", "clamp", "clamp takes 3 arguments, not 2"},
                            {"min(v)", "min", "min takes 2 arguments or more, not 1"},
                            {"if(r = g, 1, 0)", "= g", "to compare, write '=='"},
                            {"v ^ 2", "^ 2", "write pow(a, b)"},
                            {"v ** 2", "** 2", "write pow(a, b)"},
                            {"x % 2", "% 2", "write mod(a, b)"},
                            {"v * 0,5", "0,5", "'0,5' has a decimal comma; write 0.5"},
                            {"pow(v, 2,2)", "2,2", "write 2.2"},
                            {"(v + 1,5) * 2", "1,5", "write 1.5"},
                            {"v[x, 0]", "x, 0", "an offset is a whole constant"},
                            {"v[0, 0.5]", "0.5", "an offset is a whole constant"},
                            {"v[-128, 0]", "-128", "at most 127"},
                            {"v[1]", "1]", "two offsets"},
                            {"0 < v < 9", "< 9", "comparisons do not chain"},
                            {"2 v", "v", "expected an operator"},
                            {"v * 1e39", "1e39", "beyond the range of f32"},
                            {"[r, g, b, r, g]", "[r", "from 1 to 4 channels"}}) {
    for (const std::string& message : {refusal_of([&] { return formula(mistake.expression); }),
                                       refusal_of([&] { return fmt::format("formula({})", mistake.expression); })}) {
      EXPECT_THAT(message, HasSubstr(mistake.words));
      EXPECT_THAT(marked_in(message), testing::StartsWith(mistake.place)) << message;
    }
  }
  EXPECT_EQ(value_of("clamp(r,0,5)"), 5);
}

TEST(Expressions, OutsideAFormulaAreToldToUseOne) {
  for (const char* text :
       {"(nir - red) / (nir + red)", "nir - red", "input*2", "v+1", "a = gray; a -2", "add(v * 2)", "ndvi = nir / red"})
    EXPECT_THAT(refusal_of([&] { return text; }), HasSubstr("formula(")) << text;
}

TEST(Expressions, AreRefusedJustPastEachLimit) {
  const std::string accepted = refusal_of([] { return "gray"; });
  const auto refusal = [](const std::string& expression) { return refusal_of([&] { return formula(expression); }); };
  EXPECT_EQ(refusal("r" + repeated(" + g", 10000)), accepted);
  EXPECT_THAT(refusal("r" + repeated(" + g", 10001)), HasSubstr("more than 10000 operations"));
  EXPECT_THAT(refusal(fmt::format("max(r{})", repeated(", g", 10001))), HasSubstr("more than 10000 operations"));
  for (const auto& [opener, closer] : {std::pair{"(", ")"}, {"abs(", ")"}, {"-", ""}, {"not ", ""}}) {
    EXPECT_EQ(refusal(repeated(opener, 64) + "v" + repeated(closer, 64)), accepted);
    for (const int depth : {65, 100000})
      EXPECT_THAT(refusal(repeated(opener, depth) + "v" + repeated(closer, depth)), HasSubstr("more than 64 deep"));
  }
}

}  // namespace
}  // namespace pixlane::test
