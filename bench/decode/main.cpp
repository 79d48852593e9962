// Times decoding JPEGs from bytes in host memory to RGB in the GPU's: `pixlane-bench-decode pixlane|nvjpeg FILE...`.
#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <tuple>

#include "bench/decode/decoders.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::bench {
namespace {

double median_ms(const std::function<void()>& decode) {
  // Meanwhile, the kernels compile.
  for (const core::Stopwatch clock; clock.milliseconds() < 600;) decode();
  std::vector<double> times(11);
  for (double& time : times) {
    const core::Stopwatch stopwatch;
    decode();
    time = stopwatch.milliseconds();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void time_decoder(std::string_view decoder, std::span<char*> paths) {
  std::vector<FileBytes> files;
  std::vector<Image> images;
  for (const char* path : paths) {
    ImageReader reader(path);
    images.emplace_back(reader.info().spec, Location{Memory::device});
    std::ignore = reader.content(files.emplace_back());
  }
  const std::vector<ImageView> outputs(images.begin(), images.end());
  const auto report = [&](std::string_view name, const std::function<void()>& decode) {
    fmt::print("  {:<58} {:9.3f} ms\n", name, median_ms(decode));
  };
  if (decoder == "nvjpeg") return each_nvjpeg_backend(files, outputs, report);
  for (const int threads : files.size() > 1 ? std::vector{0, 4, 1} : std::vector{0}) {
    const Engine engine({.backend = Backend::cuda, .threads = threads});
    report(threads == 0 ? "pixlane" : fmt::format("pixlane, threads={}", threads),
           [&] { engine.run_batch("input", std::vector<EncodedImage>(files.begin(), files.end()), outputs); });
  }
  const Engine engine({.backend = Backend::cuda});
  const Image thumbnail({32, 32, images[0].format()}, {Memory::device});
  for (const bool shrinks : files.size() == 1 ? std::vector{false, true} : std::vector<bool>()) {
    report(shrinks ? "the same, shrunk on loading" : "pixlane, to 32x32",
           [&] { engine.run_batch("resize(32, 32)", EncodedImage(files[0]), thumbnail, {.shrink_on_load = shrinks}); });
  }
}

}  // namespace

#ifndef PIXLANE_BENCH_NVJPEG
void each_nvjpeg_backend(const std::vector<FileBytes>& /*files*/, std::span<const ImageView> /*outputs*/,
                         const Report& /*report*/) {
  throw Error("this build did not find nvJPEG");
}
#endif

}  // namespace pixlane::bench

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw pixlane::Error("give pixlane or nvjpeg, and then the files");
    pixlane::bench::time_decoder(argv[1], std::span(argv + 2, argc - 2));
  } catch (const std::exception& error) {
    std::printf("  skipped: %s\n", error.what());
  }
}
