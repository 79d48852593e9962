// What a release gave, and what its users stored, holds in every later one. tests/release has a folder for each.
#include <fmt/core.h>

#include <fstream>
#include <tuple>

#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"
#include "tests/release/cases.hpp"

namespace pixlane::test {
namespace {

const std::filesystem::path first_release = "tests/release/0.1";
constexpr int shards = 16;

std::vector<PinnedCase> pinned_cases() {
  std::vector<PinnedCase> cases;
  std::ifstream list(first_release / "digests.txt");
  for (std::string line; std::getline(list, line);) cases.push_back(PinnedCase::parse(line));
  return cases;
}

using PinnedResults = testing::TestWithParam<std::tuple<Backend, int>>;

TEST_P(PinnedResults, AreTheSameBytesToday) {
  const auto [backend, shard] = GetParam();
  if (backend == Backend::cuda) {
    PIXLANE_NEED_GPU();
  }
  const std::vector<PinnedCase> cases = pinned_cases();
  ASSERT_EQ(cases.size(), 962U);
  for (std::size_t index = shard; index < cases.size(); index += small_cases_only() ? 17 * shards : shards) {
    const PinnedCase& pinned = cases[index];
    if (backend == Backend::cuda && pinned.pipeline.find("sampler=hardware") != std::string::npos) continue;
    for (const Setting& setting : settings_of(backend))
      EXPECT_EQ(pinned.run(setting.engine), pinned.digest) << setting.name << ": " << pinned.line();
  }
}

INSTANTIATE_TEST_SUITE_P(On, PinnedResults,
                         testing::Combine(testing::Values(Backend::reference, Backend::cpu, Backend::cuda),
                                          testing::Range(0, shards)),
                         [](const auto& each) {
                           return fmt::format("{}_{}", to_string(std::get<0>(each.param)), std::get<1>(each.param));
                         });

TEST(Digests, TellApartImagesThatDifferInOneSampleOrInShape) {
  const std::uint64_t digest = digest_of(image_of("gray32f", {{1, 0}}));
  EXPECT_EQ(digest, digest_of(image_of("gray32f", {{1, 0}})));
  EXPECT_NE(digest, digest_of(image_of("gray32f", {{1, -0.0}})));
  EXPECT_NE(digest, digest_of(image_of("gray32f", {{1}, {0}})));
}

TEST(StoredProfiles, OpenWithEveryCostAndAreUsed) {
  for (const char* name : {"profile-cpu.json", "profile-h100.json"}) {
    const Profile profile = Profile::load(first_release / name);
    EXPECT_EQ(profile.text(), content_of(first_release / name));
    const auto predicted = [&](const Profile& used) {
      return Engine({.profile = used}).explain("gaussian(2)", {4000, 3000, rgb8}).forecast(Backend::cpu).time.total_ms;
    };
    Profile slower = profile;
    for (auto& [cost, value] : slower.costs) value *= 3;
    EXPECT_NE(predicted(profile), predicted(slower)) << name;
  }
}

// Beside each file lies the release's digest of the same pipeline, written on one line.
TEST(StoredPipelines, GiveWhatTheyGave) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(first_release / "pipelines")) {
    if (entry.path().extension() != ".txt") continue;
    PinnedCase pinned = PinnedCase::parse(content_of(std::filesystem::path(entry).replace_extension(".digest")));
    pinned.pipeline = content_of(entry);
    EXPECT_EQ(pinned.run(settings_of(Backend::cpu)[0].engine), pinned.digest) << entry;
    ++files;
  }
  EXPECT_EQ(files, 4);
}

}  // namespace
}  // namespace pixlane::test
