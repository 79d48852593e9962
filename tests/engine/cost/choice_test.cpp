// How `auto` and `hybrid` share out work, on a pretend GPU; and the cost model, profiles and bands behind them.
#include "engine/cost/choice.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "api/language/lowering.hpp"
#include "api/planner/bands.hpp"
#include "engine/cost/fit.hpp"
#include "engine/runner/runner.hpp"
#include "tests/helpers/backends.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/pretend_gpu.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// By it, `invert` on 100x100 takes one thread 20 ms and the GPU next to nothing, after a start of 310 ms.
Profile slow_cpu() {
  return {.costs = {{"cpu.byte", 1000}, {"gpu.start", 310e6}, {"gpu.open", 1}, {"hybrid.call", 1e9}}};
}

class Pretending : public testing::Test {
 protected:
  void use(EngineOptions options, const Pipeline& pipeline = "invert") {
    options.threads = 1;
    pipeline_ = pipeline;
    runner_.reset();
    context_ = std::make_shared<engine::Context>(options, gpu_);
    runner_.emplace(engine::RunnerSetup{context_, pipeline});
  }

  // Checks the results, and says which backend gave them.
  Backend run(const std::vector<ImageView>& inputs) {
    std::vector<Image> outputs;
    outputs.reserve(inputs.size());
    for (const ImageSpec& spec : runner_->output_specs(Images(inputs), {})) outputs.push_back(flat(spec, 77));
    Timings timings;
    const std::vector<ImageView> views(outputs.begin(), outputs.end());
    runner_->run(Images(inputs), std::array{NamedImages{{}, views}}, {}, {.timings = &timings});
    for (std::size_t i = 0; i < inputs.size(); ++i)
      EXPECT_TRUE(same(reference_engine().run(pipeline_, inputs[i]), outputs[i])) << pipeline_.text();
    return timings.backend;
  }
  Backend run() { return run({image_}); }

  PretendGpu gpu_;
  Image image_ = apps::noise({100, 100, gray8}, 1);
  Pipeline pipeline_;
  std::shared_ptr<engine::Context> context_;
  std::optional<engine::Runner> runner_;
};

using Automatic = Pretending;

TEST_F(Automatic, LeavesCudaAloneForWorkThatTheCpuFinishesSooner) {
  use({.expected_images = 15, .profile = slow_cpu()});
  for (int i = 0; i < 15; ++i) EXPECT_EQ(run(), Backend::cpu);
  EXPECT_EQ(gpu_.probes + gpu_.starts, 0);
}

TEST_F(Automatic, StartsCudaAtOnceForEnoughImages) {
  use({.expected_images = 17, .profile = slow_cpu()});
  EXPECT_EQ(run(), Backend::cuda);
  gpu_.starts = 0;
  use({.profile = slow_cpu()});
  EXPECT_EQ(run(std::vector<ImageView>(17, image_)), Backend::cuda);
}

TEST_F(Automatic, StartsCudaOnceDoingWithoutHasCostAsMuch) {
  use({.profile = slow_cpu()});
  // Each call differs from the last, so it goes by the model and not by what it has seen.
  int on_cpu = 0;
  while (on_cpu < 30 && run({image_.view().region({0, 0, 100, 100 - on_cpu % 2 * 20})}) == Backend::cpu) ++on_cpu;
  EXPECT_EQ(on_cpu, 17);  // They take 20 and 16 ms in turn.
}

TEST_F(Automatic, LeavesABackendThatIsSlowerThanTheProfileSays) {
  gpu_.delay = std::chrono::milliseconds(40);
  use({.expected_images = 1000, .profile = slow_cpu()});
  EXPECT_EQ(run(), Backend::cuda);
  for (int i = 0; i < 8; ++i) run();
  EXPECT_EQ(run(), Backend::cpu);
}

TEST_F(Automatic, AsksOnlyOnceForAGpuThatIsNotThere) {
  gpu_.problem = "it is unplugged";
  use({.expected_images = 1000, .profile = slow_cpu()});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(run(), Backend::cpu);
  EXPECT_EQ(gpu_.probes, 1);
  EXPECT_THAT(context_->notices(), IsEmpty());
}

TEST_F(Automatic, FinishesOnTheCpuWhenTheGpuFailsAndSaysSo) {
  std::vector<std::string> told;
  use({.expected_images = 1000, .profile = slow_cpu(), .notify = [&](auto notice) { told.emplace_back(notice); }});
  gpu_.images_until_failure = 1;
  EXPECT_EQ(run({image_, image_, image_}), Backend::cpu);
  EXPECT_EQ(run(), Backend::cpu);
  EXPECT_THAT(told, ElementsAre(AllOf(HasSubstr("out of memory"), HasSubstr("the CPU does the work"))));
  EXPECT_EQ(context_->notices(), told);
}

TEST_F(Pretending, CudaReportsAFailureAndStaysUsable) {
  use({.backend = Backend::cuda});
  gpu_.images_until_failure = 0;
  EXPECT_THAT(message_of<BackendError>([&] { run(); }), HasSubstr("out of memory"));
  EXPECT_EQ(run(), Backend::cuda);
}

using Hybrid = Pretending;

TEST_F(Hybrid, SharesImagesBetweenBothSidesAndGivesTheSameBytes) {
  const Image large = apps::noise({300, 401, rgb8p}, 2);
  for (const char* text : {"gaussian(1) | invert", "gray | tile_median(7)", "box(3, border=wrap)", "color(nv12)",
                           "resize(scale=0.7)", "gray | equalize"}) {
    use({.backend = Backend::hybrid, .profile = Profile()}, text);
    const int all =
        2 * Pipeline(text).output_spec(large.spec()).height + Pipeline(text).output_spec(image_.spec()).height;
    // The GPU's thread may be too late for a run; not for all of them.
    gpu_.rows = 0;
    for (int tries = 0; tries < 100 && (gpu_.rows == 0 || gpu_.rows == all); ++tries) {
      gpu_.rows = 0;
      EXPECT_EQ(run({large, image_, large}), Backend::hybrid);
    }
    EXPECT_THAT(gpu_.rows.load(), AllOf(testing::Gt(0), testing::Lt(all))) << text;
  }
}

TEST_F(Hybrid, GivesAnImageThatCannotBeCutToTheFasterSide) {
  use({.backend = Backend::hybrid, .profile = slow_cpu()}, "box(3, border=wrap)");
  EXPECT_EQ(run(), Backend::cuda);
}

TEST_F(Hybrid, ReportsAFailureOfTheGpuAndStaysUsable) {
  const Image large = apps::noise({600, 500, gray8}, 2);
  use({.backend = Backend::hybrid, .profile = Profile()}, "box(3)");
  gpu_.images_until_failure = 0;
  EXPECT_THAT(message_of<BackendError>([&] {
                for (int tries = 0; tries < 100; ++tries) run({large});
              }),
              HasSubstr("out of memory"));
  EXPECT_EQ(run({large}), Backend::hybrid);
}

class UserProfile : public Pretending {
 protected:
  UserProfile() {
    setenv("PIXLANE_PROFILE", path_.c_str(), 1);
    profile_.machine = engine::this_processor();
    profile_.machine.gpu = "pretend";
  }
  ~UserProfile() override { unsetenv("PIXLANE_PROFILE"); }

  Scratch folder_;
  std::string path_ = folder_ / "profile.json";
  Profile profile_ = slow_cpu();
};

TEST_F(UserProfile, IsUsedOnItsOwnMachine) {
  profile_.save(path_);
  use({.expected_images = 1000});
  EXPECT_EQ(run(), Backend::cuda);
  EXPECT_TRUE(context_->calibrated());
  EXPECT_THAT(context_->notices(), IsEmpty());
}

TEST_F(UserProfile, FromOtherHardwareIsIgnoredWithANotice) {
  for (std::string Machine::* part : {&Machine::cpu, &Machine::gpu}) {
    Profile other = profile_;
    other.machine.*part = "another";
    other.save(path_);
    use({.expected_images = 1000});
    run();
    EXPECT_FALSE(context_->calibrated());
    EXPECT_THAT(context_->notices(), ElementsAre(AllOf(HasSubstr("other hardware"), HasSubstr("another"))));
  }
}

TEST_F(UserProfile, ThatIsDamagedIsIgnoredWithANotice) {
  const std::string good = profile_.text();
  const auto with = [&](std::string_view from, std::string_view to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  const std::vector<std::pair<std::string, std::string>> cases{{"", "damaged"},
                                                               {good.substr(0, good.size() / 2), "damaged"},
                                                               {"[1]", "its format is not"},
                                                               {std::string(100'000, '['), "nested too deeply"},
                                                               {with("\"version\": 1", "\"version\": 2"), "version 2"},
                                                               {with("1000.0", "-1"), "'cpu.byte' is not a number"},
                                                               {with("1000.0", "1e999"), "damaged"},
                                                               {with("\"pretend\"", "7"), "damaged"}};
  for (const auto& [text, cause] : cases) {
    folder_.put("profile.json", text);
    use({.expected_images = 1000});
    EXPECT_EQ(run(), Backend::cpu);
    EXPECT_THAT(context_->notices(), ElementsAre(AllOf(HasSubstr(path_), HasSubstr(cause), HasSubstr("ignored"))));
  }
}

TEST(Profiles, OfVersionOneStayReadable) {
  const Profile profile = Profile::parse(R"({"format": "pixlane profile", "version": 1, "later": 0,
      "machine": {"cpu": "c", "threads": 4, "simd": "avx2", "gpu": "g", "gpu_memory": 8000000000},
      "costs": {"bus.up": 0.5, "some.later_cost": 3}})");
  EXPECT_EQ(profile.machine, (Machine{"c", 4, "avx2", "g", 8'000'000'000}));
  EXPECT_EQ(Profile::parse(profile.text()).costs, profile.costs);
  const Explanation explanation =
      Engine().explain("invert", {2000, 1000, gray8}, {.memory = Memory::pinned, .profile = profile});
  EXPECT_DOUBLE_EQ(explanation.forecast(Backend::cuda).time.upload_ms, 1);
}

TEST(Fitting, RecoversTheTimesOfAnotherMachineDespiteAStall) {
  engine::Costs truth;
  for (std::size_t i = 0; i < truth.size; ++i) truth.values[i] *= i < truth.first_effort ? 1.0 + 0.2 * (i % 4) : 3;
  std::vector<engine::Sample> samples;
  const auto sample = [&](const char* text, int side, Backend backend) {
    const core::Program program = core::lower(text, {side, side, rgb8});
    engine::Sample made{std::make_shared<engine::Work>(cpu::schedule_for(program, true)), backend, Memory::pinned};
    made.milliseconds = made.predicted_ms(truth, 8);
    return made;
  };
  for (const char* text : {"invert", "gaussian(1)", "gaussian(4)"}) {
    for (const int side : {50, 200, 700, 2000, 6000}) {
      for (const Backend backend : {Backend::cpu, Backend::cuda}) samples.push_back(sample(text, side, backend));
    }
  }
  samples[14].milliseconds *= 20;
  const engine::Costs fitted = engine::fit(samples, 8);
  for (const Backend backend : {Backend::cpu, Backend::cuda}) {
    const engine::Sample unseen = sample("gaussian(2.5) | invert", 1200, backend);
    EXPECT_NEAR(unseen.predicted_ms(fitted, 8) / unseen.milliseconds, 1, 0.15);
  }
  EXPECT_LT(samples[24].predicted_ms(engine::Costs(), 8) / samples[24].milliseconds, 0.6);
}

TEST(Explaining, CountsGroupsAndBytes) {
  const Explanation explanation =
      Engine().explain("gray | tile_max(4) | invert", {4000, 2000, rgb8}, {.profile = Profile::h100()});
  const Forecast& cpu = explanation.forecast(Backend::cpu);
  ASSERT_EQ(cpu.groups.size(), 2U);
  EXPECT_EQ(cpu.groups[0].stages, "gray | tile_max");
  EXPECT_EQ(cpu.groups[0].bytes_read, 24'000'000U);
  EXPECT_EQ(cpu.groups[0].bytes_written, 500'000U);
  EXPECT_NEAR(cpu.memory_bytes, 500'000, 20'000);
  EXPECT_EQ(explanation.forecast(Backend::cuda).upload_bytes, 24'000'000U);
  EXPECT_EQ(explanation.forecast(Backend::cuda).download_bytes, 500'000U);
}

TEST(Explaining, WeighsSizeMemoryAndTheNumberOfImages) {
  const auto explain = [](const char* text, int side, Memory memory, std::size_t images) {
    return Engine().explain(text, {side, side, gray8},
                            {.memory = memory, .images = images, .profile = Profile::h100()});
  };
  EXPECT_EQ(explain("invert", 64, Memory::pinned, 1'000'000).choice, Backend::cpu);
  EXPECT_EQ(explain("invert", 64, Memory::device, 1).choice, Backend::cuda);
  EXPECT_EQ(explain("gaussian(5)", 4000, Memory::pageable, 1).choice, Backend::cpu);
  EXPECT_THAT(explain("gaussian(5)", 4000, Memory::pageable, 1).reason, HasSubstr("starting CUDA"));
  EXPECT_NE(explain("gaussian(5)", 4000, Memory::pageable, 100'000).choice, Backend::cpu);
  EXPECT_THAT(explain("box(3, border=wrap)", 4000, Memory::pinned, 1).forecast(Backend::hybrid).problem,
              HasSubstr("band"));
}

TEST(Bands, FitTheMemoryThatTheyAreGivenOrStayWhole) {
  const auto cut = [](const Rect& whole, std::size_t limit, int halo) {
    return core::cut_into_bands(whole, gray8, limit, [&](const Rect& band) {
      const auto grown = [&](int side, int most) { return std::min<std::size_t>(side + 2 * halo, most); };
      return core::BandMemory{grown(band.width, whole.width) * grown(band.height, whole.height),
                              static_cast<std::size_t>(band.width) * band.height};
    });
  };
  constexpr std::size_t limit = 1 << 20;
  for (const auto& [whole, halo] : {std::pair{Rect{0, 0, 9000, 7001}, 2}, std::pair{Rect{5, 5, 50'000'000, 1}, 4},
                                    std::pair{Rect{0, 0, 30'000, 3000}, 60}}) {
    const core::Bands bands = cut(whole, limit, halo);
    EXPECT_EQ(bands.slots, 3U);
    EXPECT_LE(bands.slots * bands.slot_bytes, limit);
    EXPECT_GT(bands.slots * bands.slot_bytes, limit / 4);
  }
  EXPECT_EQ(cut({0, 0, 9000, 7000}, limit, 9000).grid.blocks(), 1U);
  EXPECT_EQ(cut({0, 0, 64, 64}, SIZE_MAX, 2).grid.blocks(), 1U);
  EXPECT_EQ(cut({0, 0, 9000, 7000}, SIZE_MAX, 2).grid.width, 9000);
  EXPECT_GT(cut({0, 0, 9000, 7000}, SIZE_MAX, 2).grid.blocks(), 3U);
}

}  // namespace
}  // namespace pixlane::test
