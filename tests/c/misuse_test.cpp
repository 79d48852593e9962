// The C API answers misuse with a status and a message, and changes nothing.
#include <array>
#include <cstring>
#include <thread>
#include <tuple>

#include "tests/c/handles.hpp"
#include "tests/helpers/files.hpp"

namespace pixlane::test {
namespace {

class CMisuse : public testing::Test {
 protected:
  void TearDown() override { EXPECT_TRUE(same(flat(output_image_.spec(), 7), output_image_)); }

  pixlane_status run(const pixlane_run_options* options = nullptr) {
    return pixlane_run(engine_, pipeline_, &input_, 1, &output_, 1, options, nullptr);
  }

  CEngine engine_ = c_engine();
  CPipeline pipeline_ = c_pipeline("invert");
  Image input_image_ = flat({8, 4, gray8}, 1);
  Image output_image_ = flat({8, 4, gray8}, 7);
  pixlane_view input_ = c_view(input_image_);
  pixlane_view output_ = c_view(output_image_);
};

// Calls the function once for each argument that is not a null pointer, with that one null.
template <class... Parameters>
void expect_each_pointer_needed(pixlane_status (*function)(Parameters...), std::type_identity_t<Parameters>... given) {
  const auto without = [&]<std::size_t Index>() {
    std::tuple arguments(given...);
    if constexpr (std::is_pointer_v<std::tuple_element_t<Index, decltype(arguments)>>) {
      if (std::exchange(std::get<Index>(arguments), nullptr) == nullptr) return;
      EXPECT_TRUE(fails(std::apply(function, arguments), PIXLANE_ERROR_ARGUMENT, "null")) << "argument " << Index;
    }
  };
  [&]<std::size_t... Indices>(std::index_sequence<Indices...>) {
    (without.template operator()<Indices>(), ...);
  }(std::index_sequence_for<Parameters...>());
}

TEST_F(CMisuse, EveryPointerThatIsNeededIsRefusedAsNull) {
  CPlan plan;
  CImages images;
  CTable table;
  ASSERT_OK(pixlane_plan_create(engine_, pipeline_, &input_, 1, &plan));
  ASSERT_OK(pixlane_run(engine_, c_pipeline("histogram"), &input_, 1, nullptr, 0, nullptr, &images));
  pixlane_view counts = c_result(images);
  ASSERT_OK(pixlane_table_create(&counts, &table));

  // All the outputs, which must stay as they are.
  struct {
    pixlane_machine machine = sized<pixlane_machine>();
    pixlane_pipeline_info info = sized<pixlane_pipeline_info>();
    pixlane_view view = sized<pixlane_view>();
    pixlane_engine* engine = nullptr;
    pixlane_pipeline* pipeline = nullptr;
    pixlane_plan* plan = nullptr;
    pixlane_images* images = nullptr;
    pixlane_table* table = nullptr;
    pixlane_source* source = nullptr;
    std::size_t number = 0;
    const char* name = nullptr;
    const double* cells = nullptr;
    void* bytes = nullptr;
    std::array<double, 9> matrix{};
  } out;
  std::array<char, sizeof out> before{};
  std::memcpy(before.data(), &out, sizeof out);

  expect_each_pointer_needed(pixlane_describe_machine, &out.machine);
  expect_each_pointer_needed(pixlane_view_bytes, &input_, &out.number);
  expect_each_pointer_needed(pixlane_copy, &input_, &output_);
  expect_each_pointer_needed(pixlane_images_create, &input_, &out.images);
  expect_each_pointer_needed(pixlane_images_view, images, nullptr, 0, &out.view);
  expect_each_pointer_needed(pixlane_pipeline_create, "invert", &out.pipeline);
  expect_each_pointer_needed(pixlane_pipeline_describe, pipeline_, &out.info);
  expect_each_pointer_needed(pixlane_engine_create, nullptr, &out.engine);
  expect_each_pointer_needed(pixlane_run, engine_, pipeline_, &input_, 1, &output_, 1, nullptr, nullptr);
  expect_each_pointer_needed(pixlane_run, engine_, pipeline_, &input_, 1, nullptr, 0, nullptr, &out.images);
  expect_each_pointer_needed(pixlane_describe_outputs, engine_, pipeline_, &input_, 1, &out.view, 1, nullptr);
  expect_each_pointer_needed(pixlane_plan_create, engine_, pipeline_, &input_, 1, &out.plan);
  expect_each_pointer_needed(pixlane_plan_run, plan, &input_, 1, &output_, 1, nullptr, nullptr);
  expect_each_pointer_needed(pixlane_plan_transform, plan, nullptr, nullptr, out.matrix.data());
  expect_each_pointer_needed(pixlane_table_create, &counts, &out.table);
  expect_each_pointer_needed(pixlane_table_size, table, &out.number, &out.number);
  expect_each_pointer_needed(pixlane_table_column, table, 0, &out.name, &out.cells);
  expect_each_pointer_needed(pixlane_table_row_name, table, 0, &out.name);
  expect_each_pointer_needed(pixlane_source_from_bytes, "abc", 3, nullptr, &out.source);
  expect_each_pointer_needed(pixlane_source_from_file, "a.png", nullptr, &out.source);
  expect_each_pointer_needed(pixlane_write, "a.png", &input_, nullptr);
  expect_each_pointer_needed(pixlane_encode, &input_, "png", nullptr, &out.bytes, &out.number);
  EXPECT_TRUE(fails(pixlane_view_from_dlpack(nullptr, nullptr, nullptr, &out.view), PIXLANE_ERROR_ARGUMENT, "null"));
  EXPECT_EQ(std::memcmp(before.data(), static_cast<const void*>(&out), sizeof out), 0);
}

TEST_F(CMisuse, AHandleOfAnotherKindIsRefusedAndNotDestroyed) {
  auto* mistaken = reinterpret_cast<pixlane_engine*>(static_cast<pixlane_pipeline*>(pipeline_));
  EXPECT_TRUE(fails(pixlane_run(mistaken, pipeline_, &input_, 1, &output_, 1, nullptr, nullptr), PIXLANE_ERROR_ARGUMENT,
                    "`engine` is a handle of another kind"));
  pixlane_engine_destroy(mistaken);
  auto info = sized<pixlane_pipeline_info>();
  ASSERT_OK(pixlane_pipeline_describe(pipeline_, &info));
  EXPECT_STREQ(info.text, "invert");
}

TEST_F(CMisuse, AStructNeedsItsSize) {
  for (const std::size_t size : {std::size_t{0}, sizeof(pixlane_view) - 8, sizeof(pixlane_view) + 1, SIZE_MAX}) {
    input_.size = size;
    EXPECT_TRUE(fails(run(), PIXLANE_ERROR_ARGUMENT, "the size in `inputs`")) << size;
  }
  input_.size = sizeof input_;
  pixlane_timings timings{};
  auto options = sized<pixlane_run_options>();
  options.timings = &timings;
  EXPECT_TRUE(fails(run(&options), PIXLANE_ERROR_ARGUMENT, "the size in `timings`"));
}

TEST_F(CMisuse, TheStructsOfALaterReleaseServeUntilTheirNewMembersAreSet) {
  struct Later {
    pixlane_view view;
    std::uint64_t added;
  };
  input_.size = sizeof(Later);
  std::array<Later, 2> inputs{{{input_, 0}, {input_, 0}}};
  CImages results;
  ASSERT_OK(pixlane_run(engine_, pipeline_, &inputs[0].view, 2, nullptr, 0, nullptr, &results));
  Later result{input_, 5};
  ASSERT_OK(pixlane_images_view(results, nullptr, 1, &result.view));
  EXPECT_TRUE(same(flat(input_image_.spec(), 254), seen(result.view)));
  EXPECT_EQ(result.added, 0U);
  inputs[1].added = 1;
  EXPECT_TRUE(fails(pixlane_run(engine_, pipeline_, &inputs[0].view, 2, nullptr, 0, nullptr, &results),
                    PIXLANE_ERROR_ARGUMENT, "a member of a later release"));
}

TEST_F(CMisuse, MalformedViewsAreNamed) {
  const auto refused = [&](auto pixlane_view::* member, auto value, pixlane_status status, const char* words) {
    const auto kept = std::exchange(input_.*member, value);
    const testing::AssertionResult result = fails(run(), status, words);
    input_.*member = kept;
    return result;
  };
  EXPECT_TRUE(refused(&pixlane_view::format, nullptr, PIXLANE_ERROR_ARGUMENT, "`format` is null"));
  EXPECT_TRUE(refused(&pixlane_view::format, "", PIXLANE_ERROR_IMAGE, "format"));
  EXPECT_TRUE(refused(&pixlane_view::format, "grey\x1b", PIXLANE_ERROR_IMAGE, "grey\\x1B"));
  EXPECT_TRUE(refused(&pixlane_view::width, -8, PIXLANE_ERROR_IMAGE, "-8"));
  EXPECT_TRUE(refused(&pixlane_view::width, 4, PIXLANE_ERROR_IMAGE, "should be 4x4"));
  EXPECT_TRUE(refused(&pixlane_view::data, nullptr, PIXLANE_ERROR_IMAGE, "null pointer"));
  EXPECT_TRUE(refused(&pixlane_view::data, output_.data, PIXLANE_ERROR_IMAGE, "overlap"));
  EXPECT_TRUE(refused(&pixlane_view::row_stride, 3, PIXLANE_ERROR_IMAGE, "stride"));
  EXPECT_TRUE(refused(&pixlane_view::count, SIZE_MAX, PIXLANE_ERROR_IMAGE, "larger than any memory"));
  EXPECT_TRUE(refused(&pixlane_view::memory, static_cast<pixlane_memory>(-1), PIXLANE_ERROR_ARGUMENT, "memory is -1"));
  EXPECT_TRUE(refused(&pixlane_view::name, "dark", PIXLANE_ERROR_ARGUMENT, "no main input"));
}

TEST_F(CMisuse, EachKindOfErrorHasItsStatus) {
  CPipeline pipeline;
  EXPECT_TRUE(fails(pixlane_pipeline_create("median(4)", &pipeline), PIXLANE_ERROR_PIPELINE, "must be odd"));
  EXPECT_TRUE(fails(pixlane_run(engine_, c_pipeline("gamma($g)"), &input_, 1, &output_, 1, nullptr, nullptr),
                    PIXLANE_ERROR_PIPELINE, "$g"));
  const Scratch folder;
  EXPECT_TRUE(fails(pixlane_write((folder / "no/a.png").c_str(), &input_, nullptr), PIXLANE_ERROR_FILE, "a.png"));
  auto options = sized<pixlane_engine_options>();
  CEngine engine;
  options.backend = "gpu";
  EXPECT_TRUE(fails(pixlane_engine_create(&options, &engine), PIXLANE_ERROR_ARGUMENT, "cuda"));
  options.backend = "cuda";
  options.device = 99;
  EXPECT_TRUE(fails(pixlane_engine_create(&options, &engine), PIXLANE_ERROR_BACKEND, "CUDA is unavailable"));
  auto gpu = sized<pixlane_gpu>();
  EXPECT_TRUE(fails(pixlane_describe_gpu(-1, &gpu), PIXLANE_ERROR_ARGUMENT, "no GPU -1"));
  const double number = 1;
  const pixlane_value value{sizeof value, "g", &number, SIZE_MAX, SIZE_MAX, 0};
  auto running = sized<pixlane_run_options>();
  running.values = &value;
  running.value_count = 1;
  EXPECT_TRUE(fails(run(&running), PIXLANE_ERROR_ARGUMENT, "more numbers than any memory"));
}

TEST_F(CMisuse, AMessageBelongsToItsThreadAndItsCall) {
  std::size_t bytes = 0;
  ASSERT_NE(pixlane_view_bytes(nullptr, &bytes), PIXLANE_OK);
  std::thread([&] {
    EXPECT_STREQ(pixlane_message(), "");
    EXPECT_TRUE(fails(pixlane_describe_machine(nullptr), PIXLANE_ERROR_ARGUMENT, "`machine`"));
  }).join();
  EXPECT_STREQ(pixlane_message(), "`view` is null");
  ASSERT_OK(pixlane_view_bytes(&input_, &bytes));
  EXPECT_STREQ(pixlane_message(), "");
}

}  // namespace
}  // namespace pixlane::test
