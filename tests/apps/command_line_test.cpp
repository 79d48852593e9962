// The programs, run as a user runs them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/helpers/files.hpp"
#include "tests/helpers/public_images.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class CommandLine : public testing::Test {
 protected:
  CommandLine() { write(folder_ / "in.png", input_); }

  std::string output_of(const std::string& command) const {
    const Scratch::Outcome outcome = folder_.run(command);
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
    return outcome.out;
  }

  void expect_failure(const std::string& command, int status, const std::string& cause) const {
    const Scratch::Outcome outcome = folder_.run(command);
    EXPECT_EQ(outcome.status, status) << command;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << command;
    EXPECT_EQ(outcome.out, "") << command;
  }

  Scratch folder_;
  Image input_ = apps::terrain({200, 130, rgb8}, 1);
};

TEST_F(CommandLine, RunsAPipelineFromAFileWithAFurtherInput) {
  write(folder_ / "dark.npy", flat({200, 130, gray8}, 9));
  folder_.put("steps.txt", "# Clean up\r\nsubtract(dark) |\r\n  gray\r\n");
  const Scratch::Outcome outcome =
      folder_.run("pixlane run @steps.txt --with Dark=dark.npy in.png -o out.npy --timings --threads 3 --no-fusion");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("in.png: cpu, upload"));
  EXPECT_TRUE(same(reference_engine().run("subtract(9) | gray", input_), read(folder_ / "out.npy")));
}

TEST_F(CommandLine, EveryBackendWritesTheSameFileForAPhotograph) {
  const std::filesystem::path photo = apps::public_images() / "photos/sunset.jpg";
  if (!exists(photo)) GTEST_SKIP() << "no test images in " << apps::public_images();
  const auto file_from = [&](const char* backend) {
    return output_of(fmt::format("pixlane run 'gray | tile_median(32)' '{}' -o out.png --backend {} && cat out.png",
                                 photo.string(), backend));
  };
  const std::string expected = file_from("reference");
  EXPECT_EQ(file_from("cpu"), expected);
  PIXLANE_NEED_GPU();
  EXPECT_EQ(file_from("cuda"), expected);
}

TEST_F(CommandLine, WithoutAGpuAutoTakesTheCpuAndCudaSaysWhyNot) {
  const std::string hidden = "CUDA_VISIBLE_DEVICES=-1 ";
  output_of(hidden + "pixlane run invert in.png -o auto.png");
  const std::string reason = json::parse(output_of(hidden + "pixlane devices --json"))["cuda"]["problem"];
  EXPECT_THAT(output_of(hidden + "pixlane devices"), HasSubstr("unavailable: " + reason));
  expect_failure(hidden + "pixlane run invert in.png -o cuda.png --backend cuda", 1, reason);
  expect_failure(hidden + "pixlane run invert in.png -o cuda.png --backend hybrid", 1, reason);
  expect_failure(hidden + "PIXLANE_BACKEND=cuda pixlane run invert in.png -o cuda.png", 1, reason);
  expect_failure(hidden + "pixlane verify invert in.png --backend cuda >/dev/null", 1, reason);
  EXPECT_THAT(folder_.names(), ElementsAre("auto.png", "in.png"));
}

TEST_F(CommandLine, AFailureNamesItsCauseAndLeavesTheOldOutput) {
  folder_.put("old.png", "precious");
  folder_.put("cut.png", content_of(folder_ / "in.png").substr(0, 500));
  expect_failure("pixlane run gray gone.png -o old.png", 1, "gone.png': No such file");
  expect_failure("pixlane run gray cut.png -o old.png", 1, "truncated");
  expect_failure("pixlane run @gone.txt in.png -o old.png", 1, "gone.txt");
  expect_failure("pixlane run sobel in.png -o old.png", 1, "convert(u8)");
  expect_failure("ulimit -f 1; pixlane run invert in.png -o old.png", 1, "File too large");
  expect_failure("ulimit -f 1; pixlane run invert in.png -o new.jpg", 1, "File too large");
  expect_failure("pixlane run 'gray | tile_medain' in.png -o old.png", 2, "did you mean 'tile_median'?");
  expect_failure("pixlane run gray in.png -o old.png --backend gpu", 2, "auto, cpu, cuda, reference or hybrid");
  expect_failure("pixlane run gray in.png -o old.png --with dark", 2, "NAME=FILE");
  expect_failure("pixlane run gray in.png", 2, "--output");
  expect_failure("pixlane run gray old.png -o ./old.png", 2, "would overwrite an input");
  expect_failure("pixlane run gray in.png cut.png -o old.png", 2, "{stem}");
  expect_failure("pixlane bench gray --size 12", 2, "WIDTHxHEIGHT");
  expect_failure("pixlane bench gray --fps nan", 2, "--fps");
  expect_failure("pixlane bench gray --frames 5", 2, "--fps");
  expect_failure("pixlane explain gray --gpu-memory lots", 2, "--gpu-memory");
  expect_failure("pixlane explain gray --profile cut.png", 1, "cannot read the profile 'cut.png'");
  expect_failure("pixlane crossover", 2, "a pipeline, or saved figures");
  expect_failure("pixlane crossover gray --sizes 64,0", 2, "--sizes");
  expect_failure("pixlane crossover gray --report gone/r.html", 1, "its folder does not exist");
  expect_failure("pixlane crossover --from cut.png --report old.png", 1, "damaged");
  expect_failure("pixlane stages gausian", 2, "did you mean 'gaussian'?");
  expect_failure("pixlane", 2, "pixlane [OPTIONS]");
  EXPECT_THAT(folder_.names(), ElementsAre("cut.png", "in.png", "old.png"));
  EXPECT_EQ(content_of(folder_ / "old.png"), "precious");
}

TEST_F(CommandLine, OneBadInputDoesNotStopTheOthers) {
  expect_failure("pixlane run gray gone.png in.png -o '{stem}.pgm'", 1, "1 of 2 inputs failed");
  EXPECT_TRUE(same(reference_engine().run("gray", input_), read(folder_ / "in.pgm")));
}

TEST_F(CommandLine, InPlaceReplacesTheInput) {
  output_of("pixlane run invert in.png -o in.png --in-place");
  EXPECT_TRUE(same(reference_engine().run("invert", input_), read(folder_ / "in.png")));
}

TEST_F(CommandLine, VerifyListsWhatItCompared) {
  const std::string report = output_of("pixlane verify 'gray | box(3) | tile_median(8)' in.png");
  EXPECT_THAT(report, testing::ContainsRegex("cpu portable +same"));
  EXPECT_THAT(report, Not(HasSubstr("DIFFERENT")));
  PIXLANE_NEED_GPU();
  EXPECT_THAT(report, testing::ContainsRegex("cuda texture +same"));
}

TEST_F(CommandLine, BenchPrintsOneJsonObject) {
  const json result = json::parse(
      output_of("CUDA_VISIBLE_DEVICES=-1 pixlane bench 'subtract(dark) | gray' --size 640x480 --format rgb8p --json"));
  EXPECT_EQ(result["backend"], "cpu");
  EXPECT_EQ(result["input"], "640x480 rgb8p");
  EXPECT_GT(result["compute_ms"], 0);
  EXPECT_GE(result["p99_ms"], result["median_ms"]);
  EXPECT_EQ(result["upload_ms"], 0);
  EXPECT_EQ(result["download_ms"], 0);
}

TEST_F(CommandLine, BenchCountsTheFramesThatAreLate) {
  const json late = json::parse(output_of("pixlane bench 'gaussian(3)' --size 999x999 --fps 1e6 --frames 20 --json"));
  EXPECT_EQ(late["over_budget"], 20);
  EXPECT_GT(late["p50_ms"], late["budget_ms"]);
  EXPECT_GE(late["worst_ms"], late["p99_ms"]);
  EXPECT_THAT(output_of("pixlane bench invert --size 999x999 --fps 0.1 --frames 1"),
              HasSubstr("\n0 over the budget of 10.0 s"));
}

TEST_F(CommandLine, ExplainAnswersForAMachineWithAGpuAndForOneWithout) {
  const std::string explain = "CUDA_VISIBLE_DEVICES=-1 pixlane explain 'subtract(dark) | gaussian(5)' ";
  EXPECT_THAT(output_of(explain + "in.png"), HasSubstr("choice  cpu: CUDA is unavailable"));
  const json answer = json::parse(output_of(explain + "--profile h100 --data pinned --gpu-memory 16M --json"));
  EXPECT_THAT(answer["machine"].get<std::string>(), HasSubstr("H100"));
  EXPECT_NE(answer["choice"], "cpu");
  const json& cuda = answer["backends"]["cuda"];
  EXPECT_LT(cuda["predicted_ms"], answer["backends"]["cpu"]["predicted_ms"]);
  EXPECT_LE(cuda["memory_bytes"], 16 << 20);
  EXPECT_GT(cuda["bands"], 3);
  if (machine().cuda_built) {
    EXPECT_THAT(cuda["groups"][0]["kernel"].get<std::string>(), HasSubstr("compiled"));
  }
}

TEST_F(CommandLine, CalibrateSavesAProfileThatIsUsedUntilItIsDamaged) {
  const std::string pixlane = "PIXLANE_PROFILE=new/profile.json CUDA_VISIBLE_DEVICES=-1 pixlane ";
  EXPECT_EQ(json::parse(output_of(pixlane + "explain gray --json"))["calibrated"], false);
  EXPECT_THAT(output_of(pixlane + "calibrate --seconds 5"), HasSubstr("Only the CPU was measured"));
  EXPECT_EQ(json::parse(output_of(pixlane + "explain gray --json"))["calibrated"], true);
  folder_.put("new/profile.json", "{");
  EXPECT_THAT(output_of(pixlane + "run gray in.png -o out.png 2>&1"), HasSubstr("notice: cannot read the profile"));
}

TEST_F(CommandLine, CrossoverMeasuresWhatIsThereAndDrawsTheSameFromItsFigures) {
  output_of(
      "pixlane crossover 'add(other)' --sizes 600x400,300 --json --report first.html --csv table.csv >saved.json");
  const json saved = json::parse(content_of(folder_ / "saved.json"));
  ASSERT_EQ(saved["sizes"].size(), 2U);
  const json& times = saved["sizes"][0]["times"];
  EXPECT_EQ(times.size(), machine().cuda_usable() ? 4U : 1U);
  EXPECT_LE(times[0]["total_ms"]["p10"], times[0]["total_ms"]["median"]);
  EXPECT_THAT(content_of(folder_ / "table.csv"), HasSubstr("\n600,400,cpu,pageable,0.0"));
  const std::string table = output_of("pixlane crossover --from saved.json --csv again.csv");
  EXPECT_THAT(table, HasSubstr(machine().cuda_usable() ? "From pinned memory" : "Only the CPU was measured"));
  EXPECT_THAT(content_of(folder_ / "again.csv"), testing::StartsWith(content_of(folder_ / "table.csv").substr(0, 260)));
  EXPECT_THAT(content_of(folder_ / "first.html"), HasSubstr("<svg"));
}

TEST_F(CommandLine, CrossoverDrawsItsVerdictsFromVersionOneFiguresAndKeepsTheirTextAsText) {
  const auto way = [](const char* backend, const char* memory, double upload, double total) {
    const auto spread = [](double median) { return json{{"median", median}, {"p10", median}, {"p90", median}}; };
    return json{{"backend", backend},        {"memory", memory},         {"upload_ms", spread(upload)},
                {"compute_ms", spread(0.1)}, {"download_ms", spread(0)}, {"total_ms", spread(total)}};
  };
  const auto row = [&](int side, double cpu, double pinned) {
    return json{{"width", side},
                {"height", side},
                {"times",
                 {way("cpu", "pageable", 0, cpu), way("cuda", "pageable", 2 * cpu, 3 * cpu),
                  way("cuda", "pinned", 0.2, pinned), way("cuda", "device", 0, 0.5)}}};
  };
  const std::string hostile = "<script>alert(1)</script>\x1b[2J";
  folder_.put(
      "v1.json",
      json{{"format", "pixlane crossover"},
           {"version", 1},
           {"pipeline", hostile},
           {"image_format", hostile},
           {"machine", {{"cpu", hostile}, {"threads", 2}, {"simd", hostile}, {"gpu", hostile}, {"gpu_memory", 1}}},
           {"gpu_problem", nullptr},
           {"startup_ms", 300},
           {"sizes", {row(100, 1, 2), row(400, 8, 4)}}}
          .dump());
  const std::string table = output_of("pixlane crossover --from v1.json --report r.html --plot p.svg");
  EXPECT_THAT(table, HasSubstr("pageable memory, CUDA never wins: at 400x400 the upload alone takes 16.0 ms"));
  EXPECT_THAT(table, HasSubstr("wins from 400x400 (the times cross near 200x200); at 400x400 it is 2.00 times as fast, "
                               "and starting CUDA pays from 75 images"));
  EXPECT_THAT(table, HasSubstr("device memory, CUDA wins at every size"));
  EXPECT_THAT(table, Not(HasSubstr("\x1b")));
  for (const char* name : {"r.html", "p.svg"}) {
    EXPECT_THAT(content_of(folder_ / name), HasSubstr("pinned: wins from about 200"));
    EXPECT_THAT(content_of(folder_ / name), HasSubstr("&lt;script&gt;"));
    EXPECT_THAT(content_of(folder_ / name), Not(HasSubstr("<script")));
  }
}

TEST_F(CommandLine, BenchShowsEveryVariantOrWhyNot) {
  PIXLANE_NEED_GPU();
  const json variants =
      json::parse(output_of("pixlane bench 'box(3)' --size 1001x1000 --format gray8 --variant all --json"))["variants"];
  EXPECT_EQ(variants.size(), 6U);
  EXPECT_GT(variants["warp"]["share_of_copy"], 0);
  EXPECT_THAT(variants["texture"]["refused"].get<std::string>(), HasSubstr("its rows at multiples of"));
}

TEST_F(CommandLine, DescribesItselfAndItsStages) {
  EXPECT_EQ(output_of("pixlane --version"), fmt::format("pixlane {}\n", version()));
  EXPECT_THAT(output_of("pixlane --help"), HasSubstr("pixlane run 'gray | tile_median(32)'"));
  EXPECT_THAT(output_of("pixlane stages"), HasSubstr("tile_percentile(size=32, percent)"));
  EXPECT_THAT(output_of("pixlane stages BOX"), HasSubstr("an odd number"));
  EXPECT_EQ(json::parse(output_of("pixlane stages --json")).size(), stages().size());
}

TEST_F(CommandLine, TheStageReferenceIsUpToDate) {
  const std::string entries = output_of("pixlane stages --markdown");
  EXPECT_TRUE(content_of("docs/stages.md").ends_with(entries)) << "run scripts/stage-reference";
}

TEST_F(CommandLine, TheMainJobChecksItsResultsAndSavesAMap) {
  EXPECT_THAT(output_of("pixlane-main-job map.png 330"), testing::ContainsRegex("cpu +pageable .* same bytes"));
  EXPECT_TRUE(same(reference_engine().run("gray | tile_median(32)", apps::terrain({330, 330, rgb8p}, 1)),
                   read(folder_ / "map.png")));
}

}  // namespace
}  // namespace pixlane::test
