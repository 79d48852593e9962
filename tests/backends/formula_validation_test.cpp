// Formulas and measured values against the reference.
#include <fmt/core.h>

#include <array>
#include <limits>

#include "tests/helpers/batches.hpp"
#include "tests/helpers/graphs.hpp"

namespace pixlane::test {
namespace {

class OwnFormulas : public OnEachBackend {
 protected:
  // The last setting of the GPU has only prebuilt kernels.
  void check(const Pipeline& pipeline, const ImageSpec& spec, bool compiled = true,
             const std::vector<NamedSpec>& with = {}) {
    const std::span<const Setting> all = settings_of(GetParam());
    if (GetParam() == Backend::cpu) {
      EXPECT_TRUE(matches_reference(pipeline, spec, all, random_, with));
      return;
    }
    EXPECT_TRUE(matches_reference(pipeline, spec, all.last(1), random_, with));
    if (compiled) {
      EXPECT_TRUE(matches_reference(pipeline, spec, all.first(1), random_, with));
    }
  }

  Format any_format() {
    return Format::parse(random_.pick<const char*>(
        {"gray8", "rgb8", "bgra8", "graya16", "rgb16s", "gray32f", "rgb32f", "rgba32f", "bands2x16"}));
  }

  Random random_{15};
};

TEST_P(OwnFormulas, DrawnAtRandomMatch) {
  for (int i = 0; i < (small_cases_only() ? 20 : 240); ++i) {
    const ImageSpec spec{random_.between(1, i % 4 == 0 ? 700 : 90), random_.between(1, 40), any_format()};
    const std::string expression = draw_expression(random_, spec.format.channels());
    const Pipeline pipeline =
        formula(expression, {.type = random_.pick<SampleType>({spec.format.type, SampleType::f32, SampleType::u8}),
                             .border = random_.pick<Border>({Border::replicate, Border::reflect101, Border::symmetric,
                                                             Border::wrap, Border::constant})});
    const ImageSpec other = random_.one_in(4) ? ImageSpec{1, 1, any_format()} : spec;
    std::vector<NamedSpec> with;
    if (expression.find("other") != std::string::npos) with.push_back({"other", other});
    // In a list, `v` may stand for a channel that the image lacks.
    if (!expression.starts_with('[') || accepts(pipeline, spec, with)) check(pipeline, spec, i % 8 == 0, with);
  }
}

TEST_P(OwnFormulas, KeepTheirOwnBordersAndPositionsAmongOtherStages) {
  for (const char* text :
       {"invert | formula(v[1, 0] - v[-2, 3] + x, fill=9) | crop(3, 2, 40, 9)",
        "crop(3, 2, 40, 9) | formula(v[-1, -1] + y * width, border=wrap) | gaussian(1)",
        "box(3) | formula(v[127, -127], border=reflect101) | formula(v[1, 1] / 2 + v[-1, 0] / 2) | tile_mean(4)",
        "formula(mod(x, 5) * y + v) | resize(20, 7)", "flip(x) | formula([x, c0[0, 1], y]) | transpose | median(3)",
        "m = measure(mean); d = measure(deviation); formula((v - m) / d, type=f32) | box(5)",
        "page = input; measure(max) | formula(page / v * full)", "m = measure(median); absdiff(m) | measure(max)"}) {
    for (const char* format : {"rgb8", "gray32f"}) check(text, {131, 23, Format::parse(format)}, format[0] == 'r');
  }
}

// On the GPU these pass the sizes at which a thread takes fewer pixels, and a formula several kernels.
TEST_P(OwnFormulas, OfAnyLengthMatch) {
  for (const int terms : {30, 300, 2400}) {
    std::string sum = "v";
    std::string unshared = "0";
    for (int i = 1; i < terms; ++i) {
      sum += fmt::format(" + abs(c0[{}, {}] - {}) / {}", i % 5 - 2, i % 3 - 1, i % 200, terms);
      if (i < 300) unshared += fmt::format(", sin(c0 * {})", i);
    }
    check(formula(sum), {70, 5, terms > 300 ? gray8 : rgb8}, terms != 300);
    // Each sine is kept until its second use.
    check(formula(fmt::format("max({0}) - min({0})", unshared)), {70, 5, gray32f}, false);
  }
}

// The CPU joins simple operations, as far as it has room for the rows that they read and the values that they keep.
TEST_P(OwnFormulas, OfManyRowsAndSharedValuesMatch) {
  for (const int terms : {2, 7, 8, 9, 20}) {
    std::string neighbours = "1";
    std::string shared = "v";
    for (int i = 0; i < terms; ++i) {
      neighbours = fmt::format("v[{}, {}] - ({})", i % 7 - 3, i / 7, neighbours);
      shared += fmt::format(", v * {}", i + 2);
    }
    for (const std::string& text :
         {fmt::format("formula({})", neighbours), fmt::format("formula(max({0}) / 64 - min({0}))", shared),
          fmt::format("a = formula(max({0}) / 32); b = formula(min({0}, 9) + a); a | box(3) | formula((v - b) * 2 + a)",
                      shared)}) {
      for (const int width : {128, 131, small_cases_only() ? 1030 : 4133})
        check(text, {width, 3, any_format()}, /*compiled=*/false);
    }
  }
}

// The GPU's interpreter has other loads for the spans of 512 pixels that reach neither side, and for each width of
// pixel.
TEST_P(OwnFormulas, MatchInTheMiddleAndAtTheSidesOfWideRows) {
  for (const char* format : {"gray8", "graya8", "rgb8", "rgba8", "rgb8p", "rgb16s", "rgba16", "gray32f", "rgb32f"}) {
    for (const char* border : {"replicate", "wrap", "constant"}) {
      check(fmt::format("formula(9 - v[-127, 1] * v[40, -1] / max(v, v[1, 0] * v[1, 0]), border={})", border),
            {random_.between(1536, 1700), 3, Format::parse(format)}, /*compiled=*/false);
    }
  }
}

// Without a compiler, both backends have code of their own for each input that can come in registers.
TEST_P(OwnFormulas, MatchOnEveryMeetingOfSpecialValues) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array special{infinity, -infinity, std::numeric_limits<double>::quiet_NaN(), 0.0, -0.0, 0.5,
                               -2.5,     1e-40};
  const Image image =
      generate({512, 1, Format::parse("rgb32f")}, [&](int x, int /*y*/, int c) { return special.at(x >> 3 * c & 7); });
  std::vector<std::string> texts{"invert | stretch(30, 60) | invert", "adjust(brightness=2, contrast=0.5) | invert",
                                 "invert | normalize(0.5, 0.25)", "other = color(bgr); invert | divide(other)"};
  for (const char* form : {"{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} / {1}", "min({0}, {1})", "max({0}, {1})",
                           "{0} > {1}", "{0} >= {1}", "{0} == {1}", "{0} != {1}", "if({0}, {1}, b)", "if(b, {0}, {1})",
                           "abs({0})", "sqrt({0})", "floor({0})", "round({0})"}) {
    for (const auto& [first, second] : {std::pair{"(r * 1)", "g"}, std::pair{"r", "(g * 1)"}}) {
      for (const char* type : {"f32", "u8", "i16"})
        texts.push_back(
            fmt::format("formula(({}) * 3, type={})", fmt::format(fmt::runtime(form), first, second), type));
    }
  }
  const std::span<const Setting> all = settings_of(GetParam());
  for (const std::string& text : texts) {
    const Image expected = reference_engine().run(text, image);
    for (const Setting& setting : GetParam() == Backend::cpu ? all : all.last(1))
      EXPECT_TRUE(same(expected, setting.engine.run(text, image))) << text << " on " << setting.name;
  }
}

TEST_P(OwnFormulas, TakeValuesForEachImageOfABatch) {
  const ImageSpec spec{67, 35, rgb8};
  DrawnBatch batch{
      "m = measure(mean); formula(if(x < $edge, v[1, 0] * $gain, m) + height) | adjust(contrast=$gain, hue=$turn) | "
      "stretch($edge, 90)",
      {}};
  for (int i = 0; i < 5; ++i) {
    const Values values{{"edge", 10 * i}, {"gain", 0.5 * i}, {"turn", 0.2 * i - 0.4}};
    batch.members.push_back({spec, {{"unused", {1, 1, gray8}}}, values, batch.pipeline.with_values(values)});
  }
  EXPECT_TRUE(matches_one_at_a_time(batch, settings_of(GetParam()), random_));
}

TEST_P(OwnFormulas, MeasuredValuesMatchOnEverySizeAndType) {
  for (const auto& [width, height] : {std::pair{1, 1}, std::pair{3, 200}, std::pair{256, 64},
                                      small_cases_only() ? std::pair{90, 7} : std::pair{1101, 480}}) {
    for (const char* format : {"gray8", "rgb8", "rgba8", "gray16", "rgb16s", "gray32f", "rgb32f"}) {
      for (const char* text : {"measure(min)", "measure(deviation)", "measure(count)", "measure(median)",
                               "measure(percentile, percent=100)", "stretch(0.1, 73)", "gray | otsu"}) {
        if ((small_cases_only() || width > 1000) && !random_.one_in(3)) continue;
        check(text, {width, height, Format::parse(format)}, false);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, OwnFormulas, testing::Values(Backend::cpu, Backend::cuda),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace pixlane::test
