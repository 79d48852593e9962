// One binary for every machine: it asks for the GPU, and takes the CPU where there is none. The result is the same.
//
// `Backend::automatic`, the default, does this too, and also keeps to the CPU where that is faster.
#include <cstdint>
#include <iostream>
#include <numeric>
#include <pixlane/pixlane.hpp>
#include <vector>

namespace px = pixlane;

namespace {

px::Engine best_engine() {
  try {
    return px::Engine({.backend = px::Backend::cuda});
  } catch (const px::BackendError& error) {
    std::cout << error.what() << '\n';
    return px::Engine({.backend = px::Backend::cpu});
  }
}

}  // namespace

int main() try {
  // The application's own memory: gray ramps, stored as RGB.
  const px::ImageSpec spec{1024, 768, px::rgb8};
  std::vector<std::uint8_t> pixels(spec.bytes());
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<std::uint8_t>(i / 3);

  px::Plan plan = best_engine().prepare(px::gray() | px::tile_median({.size = 32}), spec);
  std::vector<std::uint8_t> medians(plan.output_spec().bytes());
  px::Timings timings;
  plan.run({std::span(pixels), spec}, {std::span(medians), plan.output_spec()}, {.timings = &timings});

  std::cout << "ran on " << px::to_string(timings.backend) << ": " << medians.size() << " medians, which add up to "
            << std::accumulate(medians.begin(), medians.end(), 0) << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
