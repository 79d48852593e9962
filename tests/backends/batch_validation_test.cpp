// Batches on every backend against the reference, one image at a time with the values written in.
#include <fmt/core.h>

#include <numeric>
#include <tuple>

#include "tests/helpers/batches.hpp"

namespace pixlane::test {
namespace {

template <class Subject>
class InBatches : public testing::TestWithParam<std::tuple<Backend, Subject>> {
 protected:
  void SetUp() override {
    if (backend() == Backend::cuda) {
      PIXLANE_NEED_GPU();
    }
  }
  static Backend backend() { return std::get<0>(InBatches::GetParam()); }
  static const Subject& subject() { return std::get<1>(InBatches::GetParam()); }
  // The CPU's other SIMD targets take no other way through a batch, and nor do the GPU's unfused kernels.
  static std::vector<Setting> settings() {
    std::vector<Setting> all = settings_of(backend());
    if (backend() == Backend::cuda) all.erase(all.begin() + 1);
    if (all.size() > 4) all.erase(all.begin() + 4, all.end());
    return all;
  }
};

const auto batch_test_name = [](const auto& info) {
  return fmt::format("{}_{}", to_string(std::get<0>(info.param)), std::get<1>(info.param));
};

using RandomBatches = InBatches<int>;

TEST_P(RandomBatches, MatchEachImageAloneWithItsValuesWrittenIn) {
  const int count = small_cases_only() || backend() == Backend::reference ? 1 : 4;
  for (int seed = subject() * count; seed < (subject() + 1) * count; ++seed) {
    Random random(1000 + seed);
    const Graph graph = draw_graph(random, seed % 6 == 5 ? Numbers::extreme : Numbers::tame);
    const DrawnBatch batch = draw_batch(graph, small_cases_only() ? 2 : 3, seed % 3 == 1, random);
    EXPECT_TRUE(matches_one_at_a_time(batch, settings(), random)) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(On, RandomBatches,
                         testing::Combine(testing::Values(Backend::reference, Backend::cpu, Backend::cuda),
                                          testing::Range(0, 16)),
                         batch_test_name);

using RandomCrops = InBatches<std::string>;

// From enlarging to shrinking by twenty, where a patch's rows no longer fit in shared memory at once.
TEST_P(RandomCrops, OfEveryRatioMatchEachAlone) {
  Random random(7);
  const ImageSpec spec{small_cases_only() ? 400 : 1300, small_cases_only() ? 300 : 900, Format::parse(subject())};
  const Pipeline pipeline = "crop($x, $y, $w, $h) | resize(67, 75, filter=cubic) | flip(x, when=$mirror) | invert";
  DrawnBatch batch{pipeline, {}};
  for (int i = 0; i < (small_cases_only() ? 3 : 12); ++i) {
    const int width = std::max(random.between(1, spec.width) >> i % 4, 1);
    const int height = std::max(random.between(1, spec.height) >> i / 4, 1);
    const Values values{{"x", random.between(0, spec.width - width)},
                        {"y", random.between(0, spec.height - height)},
                        {"w", width},
                        {"h", height},
                        {"mirror", i % 3 % 2}};
    batch.members.push_back({spec, {{"unused", {1, 1, gray8}}}, values, pipeline.with_values(values)});
  }
  EXPECT_TRUE(matches_one_at_a_time(batch, settings(), random));
}

INSTANTIATE_TEST_SUITE_P(On, RandomCrops,
                         testing::Combine(testing::Values(Backend::cuda),
                                          testing::Values<std::string>("rgb8", "gray8", "rgba8", "gray16", "rgb32f")),
                         batch_test_name);

using EveryStageInBatches = InBatches<std::string>;

ImageSpec spec_for(const Pipeline& example, Random& random) {
  while (true) {
    const ImageSpec spec{random.between(61, 100), random.between(47, 70),
                         Format::parse(random.pick<const char*>(
                             {"gray8", "rgb8", "rgb8", "rgb8p", "bgra8", "gray16", "gray32f", "hsv16"}))};
    if (accepts(example, spec)) return spec;
  }
}

TEST_P(EveryStageInBatches, TakesVariablesInItsExamples) {
  Random random(std::accumulate(subject().begin(), subject().end(), 1U));
  for (const Pipeline example : find_stage(subject()).examples) {
    const ImageSpec spec = spec_for(example, random);
    const DrawnBatch batch =
        draw_batch({example, spec, {{"other", spec}}, {}}, small_cases_only() ? 2 : 3, false, random);
    ASSERT_TRUE(matches_one_at_a_time(batch, settings(), random));
    if (small_cases_only()) break;
  }
}

// Images that lie a fixed step apart in one block of memory, with zeros between them.
class Stacked {
 public:
  Stacked(const ImageSpec& spec, std::size_t count, int gap)
      : spec_(spec),
        count_(count),
        step_(static_cast<std::ptrdiff_t>(spec.bytes()) + gap),
        host_(flat({static_cast<int>(step_ * count), 1, gray8}, 0)) {}

  [[nodiscard]] const Image& host() const { return host_; }
  [[nodiscard]] Images in(const Image& block) const {
    return Images::stack(ImageView(block.view().address(0, 0), spec_, {.location = block.location()}), count_, step_);
  }

 private:
  ImageSpec spec_;
  std::size_t count_;
  std::ptrdiff_t step_;
  Image host_;
};

TEST_P(EveryStageInBatches, RunsStacksOfItsExamples) {
  Random random(std::accumulate(subject().begin(), subject().end(), 2U));
  for (const Pipeline example : find_stage(subject()).examples) {
    const ImageSpec spec = spec_for(example, random);
    const std::size_t count = small_cases_only() ? 3 : random.between(2, 37);
    const auto gap = [&](const ImageSpec& of) {
      return random.pick<int>({0, 4, static_cast<int>(256 - of.bytes() % 256)});
    };
    const ImageSpec result = example.output_spec(spec);
    const Stacked inputs(spec, count, gap(spec));
    const Stacked expected(result, count, gap(result));
    for (std::size_t i = 0; i < count; ++i) {
      // The blocks are compared as bytes, and the bits of a NaN may differ.
      copy(apps::noise(spec, static_cast<int>(i)), inputs.in(inputs.host())[i]);
      reference_engine().run(example, inputs.in(inputs.host())[i], expected.in(expected.host())[i]);
    }
    for (const Setting& setting : settings()) {
      const auto place = [&] {
        return Location{backend() != Backend::cuda
                            ? Memory::pageable
                            : random.pick<Memory>({Memory::pageable, Memory::pinned, Memory::device, Memory::device})};
      };
      const Image from = inputs.host().to(place());
      const Image to = flat(expected.host().spec(), 0).to(place());
      setting.engine.prepare(example, spec).run_batch(inputs.in(from), expected.in(to));
      ASSERT_TRUE(same(expected.host(), to.to({})))
          << example.text() << " on " << count << " of " << spec.name() << ", " << setting.name << ", from "
          << to_string(from.location().memory) << " to " << to_string(to.location().memory);
    }
    if (small_cases_only()) break;
  }
}

std::vector<std::string> names_of_stages() {
  std::vector<std::string> names;
  for (const StageInfo& info : stages()) {
    // It makes one result of a batch.
    if (info.kind != StageKind::stack) names.push_back(info.name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(On, EveryStageInBatches,
                         testing::Combine(testing::Values(Backend::cpu, Backend::cuda),
                                          testing::ValuesIn(names_of_stages())),
                         batch_test_name);

}  // namespace
}  // namespace pixlane::test
