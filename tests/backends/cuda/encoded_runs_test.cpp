// Files on the real GPU: in a caller's stream, with little memory, and when CUDA fails.
#include <gmock/gmock.h>

#include "tests/backends/cuda/streams.hpp"
#include "tests/helpers/jpegs.hpp"
#include "tests/helpers/validation.hpp"

namespace pixlane::test {
namespace {

std::vector<FileBytes> jpegs_of(int side, int count, std::uint64_t seed) {
  std::vector<FileBytes> files;
  for (int i = 0; i < count; ++i) files.push_back(JpegRecipe{.width = side, .height = side, .seed = seed + i}.encode());
  return files;
}

std::vector<EncodedImage> sources_of(const std::vector<FileBytes>& files) { return {files.begin(), files.end()}; }

TEST(DecodingOnGpu, KeepsACallsPixelsUntilItsStreamHasReadThem) {
  PIXLANE_NEED_GPU();
  const Engine engine({.backend = Backend::cuda, .compile = Compile::never});
  const LoneStream stream;
  for (const int count : {1, 5}) {
    const std::array calls{jpegs_of(100, count, 1), jpegs_of(100, count, 10), jpegs_of(100, count, 20)};
    std::vector<Image> results;
    const auto stack = [&](const Image& all) { return Images::stack(all.view().region({0, 0, 100, 100}), count); };
    while (results.size() < calls.size())
      results.emplace_back(ImageSpec{100, 100 * count, rgb8}, Location{Memory::device});
    for (std::size_t call = 0; call < calls.size(); ++call) {
      stream.delay();
      engine.run_batch("input", sources_of(calls.at(call)), stack(results[call]), {.stream = stream.get()});
    }
    stream.wait();
    for (std::size_t call = 0; call < calls.size(); ++call) {
      const Image all = results[call].to({});
      for (int i = 0; i < count; ++i) EXPECT_TRUE(same(libjpeg_pixels(calls.at(call)[i]), stack(all)[i])) << call;
    }
  }
}

TEST(DecodingOnGpu, IsRefusedInACapture) {
  PIXLANE_NEED_GPU();
  const Engine engine({.backend = Backend::cuda, .compile = Compile::never});
  const std::vector<FileBytes> files = jpegs_of(50, 1, 1);
  const Image result({50, 50, rgb8}, {Memory::device});
  const LoneStream stream;
  const CapturedGraph graph(stream, [&] {
    EXPECT_THAT(
        message_of<Error>([&] { engine.run_batch("invert", sources_of(files), result, {.stream = stream.get()}); }),
        testing::HasSubstr("cannot capture the decoding"));
  });
}

TEST(DecodingOnGpu, GoesInRoundsAndLeavesWhatDoesNotFit) {
  PIXLANE_NEED_GPU();
  std::vector<FileBytes> files = jpegs_of(150, 20, 1);
  files[7] = jpegs_of(700, 1, 1)[0];
  const Engine engine({.backend = Backend::cuda, .compile = Compile::never, .gpu_memory = 1 << 20});
  const std::vector<Image> results = engine.run("input", sources_of(files));
  for (std::size_t i = 0; i < files.size(); ++i) EXPECT_TRUE(same(libjpeg_pixels(files[i]), results[i])) << i;
}

TEST(DecodingOnGpu, FallsBackWhereverCudaFails) {
  PIXLANE_NEED_GPU();
  const std::vector<FileBytes> files = jpegs_of(60, 3, 1);
  const Profile slow_cpu{.costs = {{"cpu.jpeg_byte", 1e9}, {"hybrid.call", 1e12}}};
  int failures = 0;
  for (bool was_too_late = false; !was_too_late; failures += 3) {
    const Engine engine({.compile = Compile::never, .profile = slow_cpu});
    Timings timings;
    gpu::inject_failure(failures);
    const std::vector<Image> results = engine.run("input", sources_of(files), {.timings = &timings});
    was_too_late = gpu::inject_failure(-1);
    EXPECT_EQ(timings.backend, was_too_late ? Backend::cuda : Backend::cpu) << failures;
    for (std::size_t i = 0; i < files.size(); ++i) EXPECT_TRUE(same(libjpeg_pixels(files[i]), results[i])) << failures;
  }
  EXPECT_GT(failures, 9);
}

}  // namespace
}  // namespace pixlane::test
