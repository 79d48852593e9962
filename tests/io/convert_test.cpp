// Converting files from C++. The command line's tests cover names, pages and pipes.
#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <future>

#include "io/convert/memory_budget.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Converting : public testing::Test {
 protected:
  Converting() {
    std::filesystem::create_directories(scratch_ / "in/below");
    std::filesystem::create_directories(scratch_ / "empty");
    for (const char* name : {"in/a.png", "in/c.png", "in/below/d.png"}) write(scratch_ / name, image_);
    scratch_.put("in/b.png", "\x89PNG cut off");
  }

  [[nodiscard]] std::vector<FileResult> convert(const Pipeline& pipeline, const BatchOptions& options = {}) const {
    return convert_files(engine_, pipeline, {scratch_ / "in"}, scratch_ / "out/{stem}.tif", options);
  }

  Scratch scratch_;
  Engine engine_{{.backend = Backend::cpu}};
  Image image_ = Random(1).image({9, 7, gray8});
};

TEST_F(Converting, GivesAResultForEachFileAndGoesOnAfterABadOne) {
  const Image dark = flat(image_.spec(), 3);
  const std::vector<FileResult> results = convert("subtract(dark)", {.with = {{"dark", dark}}});
  ASSERT_EQ(results.size(), 3U);
  EXPECT_THAT(results[1].error, HasSubstr("b.png"));
  for (const FileResult& result : {results[0], results[2]}) {
    EXPECT_EQ(result.error, "");
    EXPECT_TRUE(same(engine_.run("subtract(3)", image_), read(result.output)));
  }
  EXPECT_TRUE(convert("invert", {.skip_existing = true})[0].skipped);
}

TEST_F(Converting, TellsOfAFolderWithoutImages) {
  const std::vector<FileResult> results = convert_files(engine_, "invert", {scratch_ / "empty"}, scratch_ / "out/");
  ASSERT_EQ(results.size(), 1U);
  EXPECT_THAT(results[0].error, HasSubstr("there is no image in"));
}

TEST_F(Converting, KeepsSubfoldersApartAndReportsEachPage) {
  const std::vector<std::string> paths{scratch_ / "in"};
  std::vector<int> done;
  const FileBatch batch(find_files(paths, {.recursive = true}).files, scratch_ / "out/",
                        {.files_at_once = 1, .progress = [&](const PageProgress& page) { done.push_back(page.done); }});
  EXPECT_EQ(batch.convert(engine_, "invert").at(2).output, scratch_ / "out/below/d.png");
  EXPECT_THAT(done, ElementsAre(0, 1, 0, 1, 0, 1));
}

TEST_F(Converting, RefusesMistakesBeforeItWritesAnything) {
  EXPECT_THROW(convert_files(engine_, "invert", {scratch_ / "in"}, scratch_ / "one.png"), NameClash);
  EXPECT_THROW(convert_files(engine_, "invert", {scratch_ / "in"}, scratch_ / "out/{stem}.xyz"), FileError);
  EXPECT_THROW(std::ignore = convert("invert", {.page = -1}), Error);
  EXPECT_THAT(scratch_.names(), ElementsAre("empty", "in"));
}

TEST_F(Converting, TakesAnInputsOwnOutputAsItStands) {
  const std::vector<InputFile> inputs{{.path = scratch_ / "in/a.png", .output = scratch_ / "{stem}.tif"},
                                      {.path = scratch_ / "in/c.png", .output = scratch_ / "c.xyz"}};
  const std::vector<FileResult> results = FileBatch(inputs, "{stem}.{ext}").convert(engine_, "invert");
  EXPECT_TRUE(same(engine_.run("invert", image_), read(scratch_ / "{stem}.tif")));
  EXPECT_THAT(results.at(1).error, HasSubstr("xyz"));
  EXPECT_THROW(FileBatch(inputs, "{page}.png"), NameClash);
}

TEST_F(Converting, CanBeStopped) {
  std::atomic<bool> stop = false;
  const StopScope scope(&stop);
  EXPECT_THROW(std::ignore = convert("invert", {.files_at_once = 1, .finished = [&](const auto&) { stop = true; }}),
               Stopped);
  EXPECT_TRUE(std::filesystem::exists(scratch_ / "out/a.tif"));
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "out/c.tif"));
}

TEST(MemoryBudgets, AShareWaitsUntilThereIsRoomAndAHugeOneRunsAlone) {
  converting::MemoryBudget budget(2 * 100);
  std::optional<converting::MemoryBudget::Share> first(std::in_place, budget, 60);
  {
    const converting::MemoryBudget::Share beside(budget, 40);
  }
  auto huge = std::async(std::launch::async, [&] { const converting::MemoryBudget::Share share(budget, 1000); });
  EXPECT_EQ(huge.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  first.reset();
  huge.get();
}

TEST(MemoryBudgets, AreSharedByTheBatchesThatRunAtOnce) {
  std::shared_ptr<converting::MemoryBudget> first = converting::MemoryBudget::of_process();
  EXPECT_EQ(first, converting::MemoryBudget::of_process());
  const std::weak_ptr<converting::MemoryBudget> ended = first;
  first.reset();
  EXPECT_TRUE(ended.expired());
}

}  // namespace
}  // namespace pixlane::test
