// How `auto` and `hybrid` count decoding, on a pretend GPU that runs the real decoder's steps.
#include <gmock/gmock.h>

#include "engine/runner/runner.hpp"
#include "tests/helpers/backends.hpp"
#include "tests/helpers/jpegs.hpp"
#include "tests/helpers/pretend_gpu.hpp"

namespace pixlane::test {
namespace {

// Keeps what is asked of it.
class WatchedFile final : public ImageSource {
 public:
  explicit WatchedFile(const JpegRecipe& recipe) : bytes(recipe.encode()) {}

  [[nodiscard]] SourceInfo info() const override { return EncodedImage(bytes).info(); }
  void decode(const Rect& part, int shrink, const ImageView& to) const override {
    on_host = part;
    EncodedImage(bytes).decode(part, shrink, to);
  }
  [[nodiscard]] std::span<const std::byte> content(std::vector<std::byte>& /*room*/) const override { return bytes; }

  FileBytes bytes;
  mutable std::optional<Rect> on_host;
};

class ChoosingForFiles : public testing::Test {
 protected:
  void use(const EngineOptions& options, const Pipeline& pipeline = "invert") {
    pipeline_ = pipeline;
    runner_.reset();
    context_ = std::make_shared<engine::Context>(options, gpu_);
    runner_.emplace(engine::RunnerSetup{context_, pipeline});
  }

  // Checks the results, and says which backend gave them.
  Backend run(int callers = 1) {
    std::vector<Image> expected;
    std::vector<Image> outputs;
    for (const WatchedFile& file : files_) {
      file.on_host.reset();
      outputs.emplace_back(expected.emplace_back(reference_engine().run(pipeline_, read(file.bytes))).spec());
    }
    Timings timings;
    const std::vector<ImageView> views(outputs.begin(), outputs.end());
    runner_->run(engine::EncodedInputs(files_, context_->workers()), std::array{NamedImages{{}, views}}, {},
                 {.timings = &timings, .callers = callers});
    for (std::size_t i = 0; i < files_.size(); ++i) EXPECT_TRUE(same(expected[i], outputs[i])) << i;
    return timings.backend;
  }

  [[nodiscard]] std::ptrdiff_t decoded_on_host() const {
    return std::ranges::count_if(files_, [](const WatchedFile& file) { return file.on_host.has_value(); });
  }

  std::vector<WatchedFile> files_{WatchedFile({})};
  PretendGpu gpu_;

 private:
  Pipeline pipeline_;
  std::shared_ptr<engine::Context> context_;
  std::optional<engine::Runner> runner_;
};

// By it, a file takes one thread 20 ms and the GPU next to nothing, after a start of 310 ms.
Profile slow_decoding() {
  return {
      .costs = {{"cpu.file", 20e6}, {"gpu.start", 310e6}, {"gpu.open", 1}, {"gpu.compile", 1}, {"hybrid.call", 1e9}}};
}

TEST_F(ChoosingForFiles, StartsCudaOnceDecodingRepaysIt) {
  use({.expected_images = 15, .profile = slow_decoding()});
  EXPECT_EQ(run(), Backend::cpu);
  use({.expected_images = 17, .profile = slow_decoding()});
  EXPECT_EQ(run(), Backend::cuda);
  EXPECT_EQ(decoded_on_host(), 0);
}

TEST_F(ChoosingForFiles, CountsThatCallersShareTheCores) {
  use({.expected_images = 60, .profile = slow_decoding()});
  EXPECT_EQ(run(4), Backend::cpu);
  use({.expected_images = 70, .profile = slow_decoding()});
  EXPECT_EQ(run(4), Backend::cuda);
}

TEST_F(ChoosingForFiles, GainsNothingFromAFileThatTheCpuMustDecode) {
  files_[0] = WatchedFile({.scans = JpegRecipe::Scans::progressive});
  use({.expected_images = 9999, .profile = slow_decoding()});
  EXPECT_EQ(run(), Backend::cpu);
  EXPECT_EQ(gpu_.starts, 0);
}

TEST_F(ChoosingForFiles, DecodesAgainOnTheCpuIfTheGpuFails) {
  use({.expected_images = 99, .profile = slow_decoding()});
  gpu_.images_until_failure = 0;
  EXPECT_EQ(run(), Backend::cpu);
  EXPECT_EQ(gpu_.starts, 1);
}

TEST_F(ChoosingForFiles, LeavesLibjpegOnlyWhatTheGpuDeclines) {
  files_.emplace_back(JpegRecipe{.scans = JpegRecipe::Scans::progressive});
  FileBytes& cut = files_.emplace_back(JpegRecipe{}).bytes;
  cut.resize(cut.size() - 2);
  files_.emplace_back(JpegRecipe{.orientation = 6});
  use({.backend = Backend::cuda});
  EXPECT_EQ(run(), Backend::cuda);
  EXPECT_TRUE(files_[1].on_host && files_[2].on_host);
  EXPECT_EQ(decoded_on_host(), 2);
}

TEST_F(ChoosingForFiles, SharesABatchByThePaceOfEachSide) {
  if (core::Workers::processors() < 2) GTEST_SKIP() << "it needs two processors";
  files_.resize(40, files_[0]);
  for (const auto [gpu_file, on_host] : {std::array{1e9, 20.0}, {3e9, 30.0}, {1e3, 0.0}}) {
    use({.backend = Backend::hybrid,
         .threads = 2,
         .profile = Profile{.costs = {{"cpu.file", 1e9}, {"jpeg.file", gpu_file}}}});
    EXPECT_EQ(run(), Backend::hybrid);
    EXPECT_NEAR(decoded_on_host(), on_host, 1);
  }
}

TEST_F(ChoosingForFiles, DecodesOnlyWhatIsRead) {
  files_[0] = WatchedFile({.width = 300, .height = 200});
  for (const auto& [text, part] : std::initializer_list<std::pair<const char*, Rect>>{
           {"crop(70, 50, 30, 20) | resize(9, 9)", {70, 50, 30, 20}},
           {"box(5) | crop(70, 50, 30, 20)", {68, 48, 34, 24}},
           {"flip(x) | crop(0, 0, 10, 20)", {290, 0, 10, 20}},
           {"gray | equalize | crop(70, 50, 30, 20)", {0, 0, 300, 200}}}) {
    use({.backend = Backend::cpu}, text);
    run();
    EXPECT_EQ(files_[0].on_host, part) << text;
  }
}

}  // namespace
}  // namespace pixlane::test
