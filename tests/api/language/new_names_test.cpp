// A stage that is added takes no name from text that is older than it.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "api/language/first_release.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> new_stages() {
  std::vector<std::string> names;
  for (const StageInfo& info : stages()) {
    if (!core::is_stage_of_first_release(info.name)) names.push_back(info.name);
  }
  return names;
}

class NewStage : public testing::TestWithParam<std::string> {
 protected:
  static std::string with_name(std::string_view text) { return fmt::format(fmt::runtime(text), GetParam()); }

  [[nodiscard]] Image run(const Pipeline& pipeline, const std::string& name) const {
    return reference_engine().run(pipeline, main_, {.with = {{name, further_}}});
  }

  Image main_ = Random(1).image({9, 7, gray8});
  Image further_ = Random(2).image({9, 7, gray8});
};

// Each ran under 0.1, with an input of any name.
constexpr std::array older_texts{"subtract({0})", "{0} | subtract(input)", "a = {0} | box(3); absdiff(a)",
                                 "a = {0}; b = {0} | invert; add(a) | minimum(b)", "a = invert; {0} | maximum(a)"};

TEST_P(NewStage, IsHiddenByASuppliedInputOfItsName) {
  for (const std::string_view text : older_texts) {
    SCOPED_TRACE(text);
    const Pipeline pipeline = with_name(text);
    const Pipeline plain = fmt::format(fmt::runtime(text), "dark");
    EXPECT_THAT(pipeline.inputs(), ElementsAre(GetParam()));
    EXPECT_TRUE(same(run(plain, "dark"), run(pipeline, GetParam())));
    EXPECT_TRUE(same(run(plain, "dark"), run(pipeline.text(), GetParam())));
    EXPECT_TRUE(same(run(plain | invert(), "dark"), run(pipeline | invert(), GetParam())));
    EXPECT_TRUE(same(run(invert().then(plain), "dark"), run(invert().then(pipeline), GetParam())));
  }
}

TEST_P(NewStage, IsHiddenByANameThatTheTextDefines) {
  EXPECT_EQ(Pipeline(with_name("{0} = invert; {0} | box(3)")).text(), "invert | box(3)");
}

TEST_P(NewStage, IsTheStageWhereNoSuchInputIsSupplied) {
  const std::string called = message_of<PipelineError>([] { return Pipeline(with_name("{0}()")); });
  if (testing::Value(called, testing::HasSubstr(" needs "))) {
    EXPECT_THAT(message_of<PipelineError>([] { return Pipeline(GetParam()); }), testing::HasSubstr(" needs "));
    return;
  }
  const Pipeline bare = GetParam();
  const Pipeline stage = with_name("{0}()");
  EXPECT_THAT(bare.inputs(), IsEmpty());
  EXPECT_EQ(bare.bound_to({}), stage);
  EXPECT_EQ(invert() | bare, invert() | stage);
  EXPECT_EQ(invert().then(bare), invert() | stage);
  EXPECT_EQ(Pipeline(with_name("a = {0}; add(a)")).bound_to({}), Pipeline(with_name("a = {0}(); add(a)")));
  // With brackets it is the stage whatever is supplied, also once it has been printed.
  EXPECT_EQ(Pipeline(stage.text()).bound_to(std::array{GetParam()}), stage);
  EXPECT_EQ(bare.bound_to(std::array{GetParam()}), input(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Since, NewStage, testing::ValuesIn(new_stages()), [](const auto& each) { return each.param; });

}  // namespace
}  // namespace pixlane::test
