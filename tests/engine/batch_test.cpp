// Values for each image, several results, and what a call says about mistakes in them.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Batches : public OnEachBackend {
 protected:
  static Location place() { return {GetParam() == Backend::cuda ? Memory::device : Memory::pageable}; }
};

TEST_P(Batches, GiveWhatLiteralsGiveWhereThoseTakeAShortCut) {
  const Image image = apps::noise({48, 48, rgb8}, 1);
  const std::vector<std::pair<std::string, std::vector<double>>> cases{
      {"rotate($v)", {90, 0, 33.5, -180, 270, 45}},
      {"linear($v)", {1, 0, 2, -1, 0.5, 1}},
      {"gamma($v)", {1, 2, 0.5}},
      {"resize(scale=$v)", {1, 0.5, 2, 0.25, 0.7}},
      {"resize(scale=$v, filter=area)", {1, 0.5, 0.25, 0.7}},
      {"gaussian($v)", {0.1, 1, 1.1, 9}},
      {"median($v)", {1, 3, 5, 9, 21}},
      {"pad($v)", {0, 1, 40}},
      {"crop($v, 0, 48, 48, fill=9)", {0, -5, 5, 48}},
      {"jacobi($v)", {1, 2, 7}},
      {"invert(when=$v) | box(3)", {0, 1, 1, 0}}};
  for (const auto& [text, numbers] : cases) {
    const std::vector<ImageView> inputs(numbers.size(), image);
    const std::vector<Image> results = engine().run(text, inputs, {.each = {{"v", numbers}}});
    Plan plan = engine().prepare(text, image.spec());
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::string written = std::string(text).replace(text.find('$'), 2, to_string(Value(numbers[i])));
      const Image expected = reference_engine().run(written, image);
      EXPECT_TRUE(same(expected, results[i])) << written;
      const Values values{{"v", numbers[i]}};
      const Image alone(plan.output_spec(values));
      plan.run(image, alone, {.values = values});
      EXPECT_TRUE(same(expected, alone)) << written << " by a plan";
    }
  }
}

TEST_P(Batches, NameTheVariableAndTheImageOfAMistakeBeforeWritingAnything) {
  const Image image = flat({20, 20, gray8}, 5).to(place());
  const Image outputs = flat({8, 8 * 40, gray8}, 7).to(place());
  const auto refusal = [&](std::vector<Value> xs, const Value& width = 8) {
    std::vector<Value> widths(40, 8);
    widths[31] = width;
    return message_of<Error>([&] {
      engine().run_batch(
          "crop($x, 0, $w, 8)", Images::stack(image, 40, 0),
          Images::stack(outputs.view().region({0, 0, 8, 8}), 40, 8 * outputs.view().planes()[0].row_stride),
          {.each = {{"x", std::move(xs)}, {"w", widths}}});
    });
  };
  const auto all_but = [](const Value& odd) {
    std::vector<Value> values(40, 1);
    values[29] = values[38] = odd;
    return values;
  };
  EXPECT_THAT(refusal(std::vector<Value>(39, 1)),
              HasSubstr("$x has 39 values for 40 images, and so none for image 39"));
  EXPECT_THAT(refusal(all_but(std::nan(""))), HasSubstr("image 29: $x = nan"));
  EXPECT_THAT(refusal(all_but({1, 2})), HasSubstr("image 29: $x = [1, 2]"));
  EXPECT_THAT(refusal(all_but(1.5)), AllOf(HasSubstr("image 29: $x = 1.5"), HasSubstr("whole number")));
  EXPECT_THAT(refusal(all_but(13)), AllOf(HasSubstr("image 29: $x = 13"), HasSubstr("outside an image of 20x20")));
  EXPECT_THAT(refusal(all_but(1), 9), AllOf(HasSubstr("image 31: "), HasSubstr("$w = 9"), HasSubstr("should be 9x8")));
  EXPECT_TRUE(same(flat(outputs.spec(), 7), outputs.to({})));
  EXPECT_EQ(refusal(all_but(12)), "(nothing was thrown)");
  EXPECT_TRUE(same(flat(outputs.spec(), 5), outputs.to({})));
}

TEST_P(Batches, CheckEvenTheLastOfMoreImagesThanTheyHoldAtOnce) {
  constexpr int count = 9000;
  const Image pixel = flat({1, 1, gray16}, 1).to(place());
  const Image sums = flat({count, 1, gray16}, 0).to(place());
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto run = [&] {
    engine().run_batch("add($n)", Images::stack(pixel, count, 0),
                       Images::stack(sums.view().region({0, 0, 1, 1}), count, 2), {.each = {{"n", numbers}}});
  };
  numbers.back() = std::nan("");
  EXPECT_THAT(message_of<PipelineError>(run), HasSubstr("image 8999: $n = nan"));
  EXPECT_TRUE(same(flat(sums.spec(), 0), sums.to({})));
  numbers.back() = count - 1;
  run();
  EXPECT_TRUE(same(generate(sums.spec(), [](int x, int, int) { return x + 1; }), sums.to({})));
}

TEST_P(Batches, TakeHostImagesOfMoreBytesThanCrossTheBusAtOnce) {
  if (small_cases_only() || GetParam() == Backend::reference) GTEST_SKIP() << "the images are many";
  std::vector<Image> images;
  for (int i = 0; i < 120; ++i) {
    images.push_back(apps::noise({i == 50 ? 4000 : 400 + i, i == 50 ? 2000 : 450 - i, rgb8}, i)
                         .to({GetParam() == Backend::cuda && i % 7 == 0 ? Memory::pinned : Memory::pageable}));
  }
  const Pipeline pipeline = "crop($x, 3, 390, 320) | flip(x) | convert(f32)";
  const std::vector<Image> results = engine().run(pipeline, std::vector<ImageView>(images.begin(), images.end()),
                                                  {.each = {{"x", std::vector(120, 9)}}});
  for (int i = 0; i < 120; ++i)
    ASSERT_TRUE(same(Engine({.backend = Backend::cpu}).run(pipeline.with_values({{"x", 9}}), images[i]), results[i]))
        << i;
}

TEST_P(Batches, GiveSeveralResultsByName) {
  const Image image = apps::noise({90, 70, rgb8}, 1);
  const Pipeline pipeline =
      "smooth = gray | gaussian($s); mask = smooth | otsu; counts = smooth | histogram; output(mask, counts)";
  const Results results = engine().results(pipeline, image.to(place()), {.values = {{"s", 2}}});
  ASSERT_EQ(results.size(), 2U);
  EXPECT_TRUE(same(reference_engine().run("gray | gaussian(2) | otsu", image), results.at("mask").to({})));
  EXPECT_TRUE(same(reference_engine().run("gray | gaussian(2) | histogram", image), results.at("counts").to({})));

  const RunOptions options{.values = {{"s", 2}}};
  EXPECT_THAT(message_of<Error>([&] { return engine().run(pipeline, image, options); }), HasSubstr("mask, counts"));
  const Image mask({90, 70, gray8});
  EXPECT_THAT(message_of<ImageError>([&] { engine().run_into(pipeline, image, {{"mask", mask}}, options); }),
              HasSubstr("the result 'counts' has no output"));
  EXPECT_THAT(message_of<ImageError>([&] {
                engine().run_into("a = gray; b = a | invert; output(a, b)", image, {{"a", mask}, {"b", mask}});
              }),
              HasSubstr("overlap"));
}

TEST_P(Batches, OfFramesBringTheirOwnValuesAndFurtherImages) {
  FrameQueue queue(engine(), "sum = linear($gain) | add(last); top = sum | maximum(50); output(sum, top)",
                   {.capacity = 16});
  std::vector<Image> lasts;
  lasts.reserve(9);
  for (int i = 0; i < 9; ++i) {
    lasts.push_back(flat({30 + i, 20, gray8}, i));
    ASSERT_TRUE(queue.submit(flat(lasts[i].spec(), 10), {.with = {{"last", lasts[i]}}, .values = {{"gain", i}}}));
  }
  ASSERT_TRUE(queue.submit(flat(lasts[0].spec(), 10), {.with = {{"last", lasts[0]}}}));
  for (int i = 0; i < 9; ++i) {
    const FrameResult result = queue.next().value();
    ASSERT_FALSE(result.error);
    EXPECT_TRUE(same(flat(lasts[i].spec(), 11 * i), result.results.at("sum")));
    EXPECT_TRUE(same(flat(lasts[i].spec(), std::max(11 * i, 50)), result.results.at("top")));
  }
  const std::exception_ptr error = queue.next().value().error;
  ASSERT_TRUE(error);
  EXPECT_THAT(message_of<PipelineError>([&] { std::rethrow_exception(error); }), HasSubstr("$gain has no value"));
}

PIXLANE_ON_EACH_BACKEND(Batches);

TEST(SeveralResults, ShareTheStagesThatTheyHaveInCommon) {
  const Explanation told =
      Engine({.backend = Backend::cpu})
          .explain("smooth = median(9); a = smooth | otsu; b = smooth | histogram; output(a, b)", {99, 99, gray8});
  EXPECT_EQ(
      std::ranges::count_if(told.forecast(Backend::cpu).groups,
                            [](const FusedGroup& group) { return group.stages.find("median") != std::string::npos; }),
      1);
}

}  // namespace
}  // namespace pixlane::test
