// Running a pipeline in passes, band by band.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

using testing::HasSubstr;

// Each part is a copy, so that a read outside it finds nothing.
std::vector<Image> in_passes(Passes passes, const Image& input, int rows) {
  std::vector<Image> results;
  for (std::size_t pass = 0; pass < passes.all().size(); ++pass) {
    Image made(passes.all()[pass].spec);
    for (int top = 0; top < made.height(); top += rows) {
      const Rect band{0, top, made.width(), std::min(rows, made.height() - top)};
      const Rect read = passes.input_region(pass, band);
      const Image part = read.empty() ? Image() : Image({read.width, read.height, input.format()});
      if (!read.empty()) copy(input.view().region(read), part);
      passes.compute(pass, part, band, made.view().region(band));
      if (passes.all()[pass].measures) passes.measure(pass, made.view().region(band));
    }
    if (!passes.all()[pass].measures) results.push_back(std::move(made));
  }
  return results;
}

class InPasses : public OnEachBackend {
 protected:
  static void expect_whole_results(const char* text, const char* format, int width = 75) {
    SCOPED_TRACE(std::string(text) + " on " + format);
    const Image input = Random(width).image({width, 53, Format::parse(format)});
    const Image expected = reference_engine().run(text, input);
    for (const int rows : {1, 22})
      EXPECT_TRUE(same(expected, in_passes({engine(), text, input.spec()}, input, rows).at(0)));
  }
};

TEST_P(InPasses, TablesAreThoseOfTheWholeImage) {
  for (const char* format : {"gray8", "rgba16", "gray16s", "rgb32f"}) {
    for (const char* text : {"histogram", "box(3) | histogram(1000, low=10%, high=80%)", "statistics",
                             "measure(deviation)", "measure(count)"})
      expect_whole_results(text, format);
  }
  expect_whole_results("statistics", "gray32f", 4200);
  expect_whole_results("color(rgba) | crop(3, 5, 40, 30) | statistics", "gray8");
}

TEST_P(InPasses, PercentilesAreExact) {
  for (const char* format : {"rgb8", "gray16", "gray16s", "rgb32f"}) {
    for (const char* text : {"stretch(0, 100)", "stretch(20, 99.5, type=u8)", "measure(median)"})
      expect_whole_results(text, format);
  }
  expect_whole_results("formula(v / 0 - v / 0) | measure(median)", "gray32f");
}

TEST_P(InPasses, StagesThatMapThroughTheirOwnHistogramKeepTheirBytes) {
  for (const char* format : {"gray8", "gray16"}) {
    for (const char* text : {"equalize", "gaussian(1) | otsu | dilate(3)", "clahe(3, 5)", "clahe(0, 1)"})
      expect_whole_results(text, format);
  }
  for (const char* format : {"gray16s", "gray32f"}) expect_whole_results("otsu", format);
}

TEST_P(InPasses, OneMeasurementMayDependOnAnother) {
  expect_whole_results(
      "level = measure(mean); subtract(level) | stretch | resize(scale=0.7) | gray | equalize | histogram", "rgb8");
}

TEST_P(InPasses, SeveralResultsShareTheirMeasurements) {
  const Pipeline pipeline =
      "flat = subtract(dark) | equalize; small = flat | resize(width=9); counts = flat | histogram; output(small, "
      "counts)";
  const Image input = Random(1).image({40, 30, gray8});
  const Image dark = Random(2).image(input.spec());
  const RunOptions options{.with = {{"dark", dark}}};
  const Results expected = reference_engine().results(pipeline, input, options);
  Passes passes(engine(), pipeline, input.spec(), options);
  EXPECT_EQ(std::ranges::count_if(passes.all(), &Passes::Pass::measures), 2);
  const std::vector<Image> results = in_passes(std::move(passes), input, 4);
  EXPECT_TRUE(same(expected.at("small"), results.at(0)));
  EXPECT_TRUE(same(expected.at("counts"), results.at(1)));
}

PIXLANE_ON_EACH_BACKEND(InPasses);

Passes passes_of(const char* text) { return {Engine({.backend = Backend::cpu}), text, {30000, 30000, gray8}}; }

TEST(Passes, NameTheStageThatIsInTheWay) {
  EXPECT_EQ(passes_of("otsu | label | regions").whole_image_stage(), "label");
  EXPECT_EQ(passes_of("clahe | stretch | statistics").whole_image_stage(), "");
  EXPECT_EQ(passes_of("box(5) | resize(1, 1) | invert").widest_stage(0, {0, 0, 1, 1}), "resize");
}

TEST(Passes, TakeMemoryForABandAndNotForTheImage) {
  for (const char* text : {"gaussian(2) | resize(scale=0.125)", "median(5) | resize(width=2000, filter=lanczos)"})
    EXPECT_LT(passes_of(text).working_memory(0, {0, 500, 2000, 16}), std::size_t{40} << 20) << text;
}

TEST(Passes, RefuseStepsOutOfTheirOrder) {
  Passes passes = passes_of("equalize");
  const Image row({30000, 1, gray8});
  const Image output(row.spec());
  EXPECT_THAT(message_of<Error>([&] { passes.compute(1, row, {0, 0, 30000, 1}, output); }), HasSubstr("measured"));
  EXPECT_THAT(message_of<Error>([&] { passes.measure(1, row); }), HasSubstr("turn"));
  EXPECT_THAT(message_of<Error>([&] { return passes.input_region(2, {0, 0, 1, 1}); }), HasSubstr("no pass 2"));
  EXPECT_THROW(passes.compute(0, row, {0, 0, 100, 2}, output), ImageError);
}

}  // namespace
}  // namespace pixlane::test
