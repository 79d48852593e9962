// The command line on JPEGs, in batches, and for a machine that is not there.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/helpers/backends.hpp"
#include "tests/helpers/files.hpp"
#include "tests/helpers/jpegs.hpp"

namespace pixlane::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class CommandsOnJpegs : public testing::Test {
 protected:
  CommandsOnJpegs() { put("photo.jpg", photo_); }

  void put(std::string_view name, const FileBytes& file) const {
    folder_.put(name, {reinterpret_cast<const char*>(file.data()), file.size()});
  }
  [[nodiscard]] std::string said(const std::string& command) const {
    const Scratch::Outcome outcome = folder_.run(command);
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
    return outcome.out;
  }
  [[nodiscard]] json answer(const std::string& command) const { return json::parse(said(command + " --json")); }

  Scratch folder_;
  FileBytes photo_ = JpegRecipe{.width = 640, .height = 480, .orientation = 8}.encode();
};

TEST_F(CommandsOnJpegs, RunShrinksOnLoadOnlyIfAsked) {
  const std::string run = "pixlane run 'resize(width=50)' photo.jpg ";
  EXPECT_EQ(said(run + "-o whole.png && " + run + "--shrink-on-load -o shrunk.png"), "");
  EXPECT_TRUE(same(reference_engine().run("resize(50, 67)", libjpeg_pixels(photo_, 8)), read(folder_ / "whole.png")));
  EXPECT_TRUE(
      same(reference_engine().run("resize(50, 67)", libjpeg_pixels(photo_, 8, 4)), read(folder_ / "shrunk.png")));
}

TEST_F(CommandsOnJpegs, RunTakesAFolderToTheGpuWhenThatPays) {
  PIXLANE_NEED_GPU();
  std::filesystem::create_directory(folder_ / "in");
  for (int i = 0; i < 40; ++i) put(fmt::format("in/{}.jpg", i), photo_);
  put("in/cut.jpg", {photo_.begin(), photo_.end() - 999});
  const std::string run = "PIXLANE_PROFILE=p.json pixlane run 'crop(9, 9, 99, 99)' in --timings -o ";
  EXPECT_THAT(folder_.run(run + "'cpu/{stem}.png'").err, Not(HasSubstr(": cuda")));
  const Devices& found = machine();
  Profile{{found.cpu_name, found.threads, found.simd_targets[0], found.gpus[0].name}, {{"cpu.jpeg_byte", 1e6}}}.save(
      folder_ / "p.json");
  const Scratch::Outcome outcome = folder_.run(run + "'gpu/{stem}.png'");
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("in/7.jpg: cuda"), HasSubstr("'in/cut.jpg': the file is truncated")));
  EXPECT_EQ(said("diff -r cpu gpu"), "");
}

TEST_F(CommandsOnJpegs, BenchCountsDecodingUnlessAMemoryIsNamed) {
  const json batch = answer("pixlane bench 'resize(32, 32)' photo.jpg --batch 3 --backend cpu");
  EXPECT_EQ(batch["data"], "jpeg");
  EXPECT_EQ(batch["batch"], 3);
  EXPECT_GT(batch["decode_ms"], 0);
  EXPECT_EQ(answer("pixlane bench 'resize(32, 32)' photo.jpg --data pageable --batch 2 --backend cpu")["decode_ms"], 0);
  EXPECT_THAT(folder_.run("pixlane bench gray --data jpeg --format gray16").err,
              HasSubstr("a JPEG holds rgb8 or gray8"));
}

TEST_F(CommandsOnJpegs, BenchAndCrossoverLeaveResultsOnTheGpu) {
  PIXLANE_NEED_GPU();
  const json bench = answer("pixlane bench 'resize(32, 32)' photo.jpg --batch 8 --results device");
  EXPECT_EQ(bench["backend"], "cuda");
  EXPECT_EQ(bench["download_ms"], 0);
  const json times =
      answer("pixlane crossover invert photo.jpg --sizes 99 --batch 4 --results device")["sizes"][0]["times"];
  EXPECT_GT(times[0]["upload_ms"]["median"], 0);
  EXPECT_GT(times[1]["decode_ms"]["median"], 0);
}

TEST_F(CommandsOnJpegs, CrossoverPredictsWhatExplainDoesAndSaysSo) {
  const std::string question =
      "CUDA_VISIBLE_DEVICES=-1 pixlane {} 'resize(224, 224)' photo.jpg --batch 64 --profile h200";
  const json explained = answer(fmt::format(fmt::runtime(question), "explain"));
  EXPECT_EQ(explained["backends"]["cuda"]["upload_bytes"], 64 * photo_.size());
  const std::string crossover = fmt::format(fmt::runtime(question), "crossover") + " --sizes 64,480x640";
  const json predicted = answer(crossover + " --report r.html --plot p.svg --csv t.csv");
  const json& cuda = predicted["sizes"][1]["times"][1];
  EXPECT_NEAR(cuda["total_ms"]["median"], explained["backends"]["cuda"]["predicted_ms"], 1e-5);
  EXPECT_THAT(explained["reason"].get<std::string>(),
              HasSubstr(fmt::format("pays only from {} images", cuda["images_to_repay_startup"].get<int>())));
  folder_.put("saved.json", predicted.dump());
  for (const std::string& text :
       {said(crossover), said("pixlane crossover --from saved.json"), content_of(folder_ / "r.html"),
        content_of(folder_ / "p.svg"), content_of(folder_ / "t.csv")}) {
    EXPECT_THAT(text, HasSubstr("predicted"));
    EXPECT_THAT(text, Not(HasSubstr("runs in")));
  }
  EXPECT_THAT(predicted["machine"]["gpu"].get<std::string>(), HasSubstr("H200"));
}

TEST_F(CommandsOnJpegs, CrossoverCallsADifferenceWithinTheSpreadATie) {
  json figures = answer("pixlane crossover invert --sizes 64,256,1024 --profile h100");
  figures["predicted"] = false;
  for (json& row : figures["sizes"]) {
    const double gpu = row["width"] == 256 ? 0.95 : 3;
    row["times"][0]["total_ms"] = {{"median", 1}, {"p10", 0.9}, {"p90", 1.2}};
    row["times"][1]["total_ms"] = {{"median", gpu}, {"p10", 0.9 * gpu}, {"p90", 1.1 * gpu}};
  }
  folder_.put("saved.json", figures.dump());
  const std::string table = said("pixlane crossover --from saved.json");
  EXPECT_THAT(table, HasSubstr("From pageable memory, CUDA never wins, and ties with the CPU at 256x256"));
  EXPECT_THAT(table, HasSubstr("0.95x     a tie"));
}

TEST_F(CommandsOnJpegs, MeasuringOnABusyMachineGetsAWarning) {
  const std::string load =
      "for i in $(seq $((2 * $(nproc)))); do timeout 20 sh -c 'while [ ! -e done ]; do :; done' & done; ";
  const Scratch::Outcome outcome =
      folder_.run(load + "pixlane crossover invert --sizes 8 --backend cpu; touch done; wait");
  EXPECT_THAT(outcome.err, HasSubstr("this machine is busy"));
  EXPECT_THAT(outcome.out, HasSubstr("The machine was busy"));
}

TEST_F(CommandsOnJpegs, ExplainHasACameraFramesBytesAndTheThreadsThatItWasGiven) {
  for (const auto& [format, bytes] : {std::pair{"nv12", 1500}, {"i420", 1500}, {"yuyv", 2000}}) {
    const json found =
        answer(fmt::format("pixlane explain 'color(rgb)' --size 50x20 --format {} --profile h100 --threads 3", format));
    EXPECT_EQ(found["backends"]["cpu"]["groups"][0]["bytes_read"], bytes) << format;
    EXPECT_EQ(found["backends"]["cuda"]["upload_bytes"], bytes) << format;
    EXPECT_THAT(found["machine"].get<std::string>(), HasSubstr(" 3 threads"));
  }
  EXPECT_THAT(said("pixlane explain invert --threads 1"), HasSubstr(" 1 thread,"));
}

}  // namespace
}  // namespace pixlane::test
