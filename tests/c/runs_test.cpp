// The C API gives what the C++ API does.
#include <array>

#include "tests/c/handles.hpp"
#include "tests/helpers/files.hpp"
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

namespace pixlane::test {
namespace {

using testing::ElementsAre;

class CApi : public OnEachBackend {
 protected:
  Random random_{19};
};
PIXLANE_ON_EACH_BACKEND(CApi);

pixlane_value value_of(const char* name, const double* numbers, std::size_t columns = 0, std::size_t rows = 0,
                       std::size_t images = 0) {
  return {sizeof(pixlane_value), name, numbers, columns, rows, images};
}

pixlane_run_options options_with(std::span<const pixlane_value> values) {
  auto options = sized<pixlane_run_options>();
  options.values = values.data();
  options.value_count = values.size();
  return options;
}

TEST_P(CApi, DescribesOutputsAndThenFillsThem) {
  const char* text = "small = resize(scale=0.5); edges = gray | sobel; output(small, edges)";
  const CEngine engine = c_engine(GetParam());
  const CPipeline pipeline = c_pipeline(text);
  const std::array images{random_.image({40, 30, rgb8}), random_.image({22, 50, bgra8})};
  const std::array inputs{c_view(images[0]), c_view(images[1])};
  std::vector outputs(4, sized<pixlane_view>());
  ASSERT_OK(pixlane_describe_outputs(engine, pipeline, inputs.data(), 2, outputs.data(), 4, nullptr));
  std::vector<std::vector<std::byte>> memory;
  for (pixlane_view& output : outputs) {
    std::size_t bytes = 0;
    ASSERT_OK(pixlane_view_bytes(&output, &bytes));
    output.data = memory.emplace_back(bytes).data();
  }
  ASSERT_OK(pixlane_run(engine, pipeline, inputs.data(), 2, outputs.data(), 4, nullptr, nullptr));
  for (std::size_t i = 0; i < 4; ++i) {
    EXPECT_STREQ(outputs[i].name, i % 2 == 0 ? "small" : "edges");
    EXPECT_TRUE(same(reference_engine().results(text, images[i / 2]).at(outputs[i].name), seen(outputs[i])));
  }
}

TEST_P(CApi, TakesStacksValuesAndFurtherInputs) {
  const Image stack = image_of("gray8", {{1, 2}, {3, 4}, {5, 6}});
  const Image dark = image_of("gray8", {{1, 0}});
  const Image own = image_of("gray8", {{10, 10}, {20, 20}, {30, 30}});
  const Image output = flat(stack.spec(), 0);
  const auto as_rows = [](pixlane_view view) {
    view.count = std::exchange(view.height, 1);
    return view;
  };
  const std::array inputs{as_rows(c_view(own, "own")), as_rows(c_view(stack)), c_view(dark, "dark")};
  const pixlane_view outputs = as_rows(c_view(output));
  const std::array<double, 3> gains{1, 2, 3};
  const std::array<double, 3> kernel{0, 2, 0};
  const std::array values{value_of("gain", gains.data(), 0, 0, 3), value_of("offset", &gains[1]),
                          value_of("kernel", kernel.data(), 3, 1)};
  const pixlane_run_options options = options_with(values);
  ASSERT_OK(pixlane_run(c_engine(GetParam()),
                        c_pipeline("subtract(dark) | linear($gain, $offset) | correlate($kernel) | add(own)"),
                        inputs.data(), 3, &outputs, 1, &options, nullptr));
  EXPECT_TRUE(same(image_of("gray8", {{14, 18}, {32, 40}, {58, 70}}), output));
}

TEST_P(CApi, ReadsPlanesThatRunBackward) {
  const Image image = image_of("gray8", {{1, 2}, {3, 4}});
  pixlane_view input = c_view(image);
  input.data = nullptr;
  input.planes[0] = {image.view().address(1, 1), -2, -1};
  CImages results;
  ASSERT_OK(pixlane_run(c_engine(GetParam()), c_pipeline("input"), &input, 1, nullptr, 0, nullptr, &results));
  EXPECT_TRUE(same(image_of("gray8", {{4, 3}, {2, 1}}), seen(c_result(results))));
}

TEST_P(CApi, FoldsAStackIntoOneResult) {
  const Image stack = image_of("gray8", {{1, 9}, {7, 4}});
  pixlane_view input = c_view(stack);
  input.count = std::exchange(input.height, 1);
  CImages results;
  ASSERT_OK(pixlane_run(c_engine(GetParam()), c_pipeline("project(max)"), &input, 1, nullptr, 0, nullptr, &results));
  EXPECT_TRUE(same(image_of("gray8", {{7, 9}}), seen(c_result(results))));
}

std::vector<double> cells_of(const pixlane_table* table, std::string_view wanted) {
  std::size_t rows = 0;
  std::size_t columns = 0;
  EXPECT_EQ(pixlane_table_size(table, &rows, &columns), PIXLANE_OK);
  for (std::size_t column = 0; column < columns; ++column) {
    const char* name = nullptr;
    const double* cells = nullptr;
    EXPECT_EQ(pixlane_table_column(table, column, &name, &cells), PIXLANE_OK);
    if (name == wanted) return {cells, cells + rows};
  }
  return {-1};
}

TEST_P(CApi, APlanOutlivesItsMakersAndGivesTablesBesideAnOutput) {
  const Image image = image_of("gray8", {{9, 9, 0, 6}, {0, 9, 0, 0}});
  const Image mask = flat(image.spec(), 1);
  const pixlane_view input = c_view(image);
  const pixlane_view output = c_view(mask, "mask");
  CPlan plan;
  ASSERT_OK(pixlane_plan_create(
      c_engine(GetParam()),
      c_pipeline("mask = threshold(5); found = mask | label | regions; sums = statistics; output(mask, found, sums)"),
      &input, 1, &plan));
  auto timings = sized<pixlane_timings>();
  auto options = sized<pixlane_run_options>();
  options.timings = &timings;
  CImages results;
  ASSERT_OK(pixlane_plan_run(plan, &input, 1, &output, 1, &options, &results));
  EXPECT_TRUE(same(image_of("gray8", {{255, 255, 0, 255}, {0, 255, 0, 0}}), mask));
  EXPECT_EQ(timings.backend, to_string(GetParam()));

  CTable objects;
  CTable statistics;
  const std::array tables{c_result(results, "found"), c_result(results, "sums")};
  ASSERT_OK(pixlane_table_create(tables.data(), &objects));
  ASSERT_OK(pixlane_table_create(&tables[1], &statistics));
  EXPECT_THAT(cells_of(objects, "area"), ElementsAre(3, 1));
  EXPECT_THAT(cells_of(statistics, "gray"), ElementsAre(0, 9, 33.0 / 8, testing::_));
  const char* name = nullptr;
  ASSERT_OK(pixlane_table_row_name(statistics, 2, &name));
  EXPECT_STREQ(name, "mean");
  EXPECT_TRUE(fails(pixlane_table_row_name(objects, 2, &name), PIXLANE_ERROR_ARGUMENT, "the table has 2"));
}

TEST_P(CApi, DecodesBytesAndFilesAndEncodes) {
  const Image image = random_.image({64, 48, rgb8});
  const pixlane_view pixels = c_view(image);
  const Scratch folder;
  const std::string path = folder / "a.png";
  void* bytes = nullptr;
  std::size_t count = 0;
  auto writing = sized<pixlane_write_options>();
  writing.quality = 50;
  ASSERT_OK(pixlane_encode(&pixels, "jpg", &writing, &bytes, &count));
  const std::unique_ptr<void, decltype(&pixlane_free)> owner(bytes, pixlane_free);
  const std::span content(static_cast<const std::byte*>(bytes), count);
  EXPECT_TRUE(std::ranges::equal(content, encode(image, "jpg", {.quality = 50})));
  ASSERT_OK(pixlane_write(path.c_str(), &pixels, nullptr));

  std::array<CSource, 2> sources;
  ASSERT_OK(pixlane_source_from_bytes(bytes, count, nullptr, &sources[0]));
  ASSERT_OK(pixlane_source_from_file(path.c_str(), nullptr, &sources[1]));
  std::vector inputs(2, sized<pixlane_view>());
  for (std::size_t i = 0; i < 2; ++i) inputs[i].source = sources[i];
  for (const int direct : {0, 1}) {
    const std::array results{flat(image.spec(), 0), flat(image.spec(), 0)};
    const std::array outputs{c_view(results[0]), c_view(results[1])};
    auto options = sized<pixlane_run_options>();
    options.direct_outputs = direct;
    ASSERT_OK(
        pixlane_run(c_engine(GetParam()), c_pipeline("input"), inputs.data(), 2, outputs.data(), 2, &options, nullptr));
    EXPECT_TRUE(same(read(content), results[0]));
    EXPECT_TRUE(same(image, results[1]));
  }
}

TEST_P(CApi, ADamagedFileOrAMistakeLeavesEveryOutputOfItsBatch) {
  const Image image = random_.image({64, 48, rgb8});
  const std::vector<std::byte> file = encode(image, "jpg");
  const Image untouched = flat({64, 48 * 40, rgb8}, 7);
  const Image stack = untouched.to({});
  CSource whole;
  CSource cut;
  ASSERT_OK(pixlane_source_from_bytes(file.data(), file.size(), nullptr, &whole));
  ASSERT_OK(pixlane_source_from_bytes(file.data(), file.size() - 200, nullptr, &cut));
  std::vector inputs(40, sized<pixlane_view>());
  for (pixlane_view& input : inputs) input.source = &input == &inputs.back() ? cut : whole;
  pixlane_view outputs = c_view(stack);
  outputs.height = 48;
  outputs.count = 40;
  EXPECT_TRUE(
      fails(pixlane_run(c_engine(GetParam()), c_pipeline("invert"), inputs.data(), 40, &outputs, 1, nullptr, nullptr),
            PIXLANE_ERROR_FILE, "image 39"));
  inputs.back().source = whole;
  const auto refused = [&](const char* words) {
    return fails(
        pixlane_run(c_engine(GetParam()), c_pipeline("invert"), inputs.data(), 40, &outputs, 1, nullptr, nullptr),
        PIXLANE_ERROR_IMAGE, words);
  };
  outputs.step = 64 * 3;
  EXPECT_TRUE(refused("overlap"));
  outputs.count = std::size_t{1} << 30;
  EXPECT_TRUE(refused("there are 40 inputs"));
  EXPECT_TRUE(same(untouched, stack));
}

TEST(CApiOnTheGpu, RunsInAStreamOnItsOwnDeviceImages) {
  PIXLANE_NEED_GPU();
  auto gpu = sized<pixlane_gpu>();
  ASSERT_OK(pixlane_describe_gpu(0, &gpu));
  EXPECT_EQ(gpu.name, machine().gpus[0].name);

  const Image image = Random(1).image({300, 200, rgb8});
  const pixlane_view host = c_view(image);
  pixlane_view like = host;
  like.memory = PIXLANE_DEVICE;
  CImages allocated;
  ASSERT_OK(pixlane_images_create(&like, &allocated));
  const pixlane_view input = c_result(allocated);
  ASSERT_OK(pixlane_copy(&host, &input));
  auto options = sized<pixlane_run_options>();
  options.stream = reinterpret_cast<void*>(1);  // cudaStreamLegacy.
  const CEngine engine = c_engine(Backend::automatic);
  CImages results;
  ASSERT_OK(pixlane_run(engine, c_pipeline("gaussian(1)"), &input, 1, nullptr, 0, &options, &results));
  const pixlane_view result = c_result(results);
  EXPECT_EQ(result.memory, PIXLANE_DEVICE);
  const Image expected = reference_engine().run("gaussian(1)", image);
  ASSERT_OK(pixlane_copy(&result, &host));
  EXPECT_TRUE(same(expected, image));
}

TEST(CDescriptions, NameWhatAPipelineAndTheMachineHave) {
  const CPipeline pipeline = c_pipeline("a = subtract(dark); b = linear($gain, 0); output(a, b)");
  auto info = sized<pixlane_pipeline_info>();
  ASSERT_OK(pixlane_pipeline_describe(pipeline, &info));
  using Words = std::vector<std::string>;
  EXPECT_THAT(Words(info.inputs, info.inputs + info.input_count), ElementsAre("dark"));
  EXPECT_THAT(Words(info.variables, info.variables + info.variable_count), ElementsAre("gain"));
  EXPECT_THAT(Words(info.results, info.results + info.result_count), ElementsAre("a", "b"));
  EXPECT_EQ(Pipeline(info.text).results(), (Words{"a", "b"}));

  auto found = sized<pixlane_machine>();
  ASSERT_OK(pixlane_describe_machine(&found));
  EXPECT_EQ(found.threads, machine().threads);
  EXPECT_EQ(found.cuda_problem, machine().cuda_problem);
  EXPECT_EQ(pixlane_version(), version());
}

TEST(CDescriptions, MapPositionsThroughAPlan) {
  const Image image({40, 30, gray8});
  const pixlane_view input = c_view(image);
  CPlan plan;
  ASSERT_OK(pixlane_plan_create(c_engine(), c_pipeline("crop($x, 2, 10, 10) | resize(scale=2)"), &input, 1, &plan));
  const double x = 5;
  const std::array values{value_of("x", &x)};
  const pixlane_run_options options = options_with(values);
  std::array<double, 9> matrix{};
  ASSERT_OK(pixlane_plan_transform(plan, nullptr, &options, matrix.data()));
  EXPECT_THAT(matrix, ElementsAre(2, 0, -10, 0, 2, -4, 0, 0, 1));
}

TEST(CTensors, AreSeenWhereTheyLie) {
#if __has_include(<dlpack/dlpack.h>)
  std::array<std::int16_t, 13> samples{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  std::array<std::int64_t, 4> shape{2, 3, 1, 2};
  DLTensor tensor{samples.data(), {kDLCPU, 0}, 4, {kDLInt, 16, 1}, shape.data(), nullptr, 2};
  auto view = sized<pixlane_view>();
  ASSERT_OK(pixlane_view_from_dlpack(&tensor, "nchw", "bgr16s", &view));
  EXPECT_STREQ(view.format, "bgr16sp");
  EXPECT_EQ(view.planes[0].data, &samples[1]);
  CImages results;
  ASSERT_OK(
      pixlane_run(c_engine(), c_pipeline("color(rgb) | layout(interleaved)"), &view, 1, nullptr, 0, nullptr, &results));
  EXPECT_TRUE(same(image_of("rgb16s", {{11, 9, 7, 12, 10, 8}}), seen(c_result(results, nullptr, 1))));

  std::array<std::int64_t, 2> strides{6, 2};
  tensor.ndim = 2;
  tensor.strides = strides.data();
  ASSERT_OK(pixlane_view_from_dlpack(&tensor, nullptr, nullptr, &view));
  const Image copied({3, 2, Format::parse("gray16s")});
  const pixlane_view to = c_view(copied);
  ASSERT_OK(pixlane_copy(&view, &to));
  EXPECT_TRUE(same(image_of("gray16s", {{1, 3, 5}, {7, 9, 11}}), copied));

  const auto refused = [&](const char* axes, const char* format, pixlane_status status, const char* words) {
    return fails(pixlane_view_from_dlpack(&tensor, axes, format, &view), status, words);
  };
  EXPECT_TRUE(refused("hh", nullptr, PIXLANE_ERROR_ARGUMENT, "need h and w"));
  EXPECT_TRUE(refused("hwc", nullptr, PIXLANE_ERROR_IMAGE, "has 2 dimensions"));
  EXPECT_TRUE(refused("hw", "gray8", PIXLANE_ERROR_IMAGE, "does not hold images of gray8"));
  strides[0] = INT64_MIN;
  EXPECT_TRUE(refused("hw", nullptr, PIXLANE_ERROR_IMAGE, "larger than any memory"));
  strides[0] = 6;
  tensor.dtype.lanes = 2;
  EXPECT_TRUE(refused("hw", nullptr, PIXLANE_ERROR_IMAGE, "samples are not"));
  tensor.device.device_type = kDLOpenCL;
  EXPECT_TRUE(refused("hw", nullptr, PIXLANE_ERROR_IMAGE, "neither in host memory"));
  EXPECT_STREQ(view.format, "gray16s");
#else
  GTEST_SKIP() << "DLPack's header is not installed";
#endif
}

}  // namespace
}  // namespace pixlane::test
