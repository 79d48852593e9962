// Point and stencil stages on images in device memory, their targets on an H100, and the memory variants.
#include <fmt/core.h>

#include "bench/cuda/timing.hpp"

namespace pixlane::bench {
namespace {

constexpr ImageSpec frame{frame_width, frame_height, gray8};

void add_variants(const std::string& name, const Case& each) {
  for (const char* variant : {"auto", "global", "readonly", "constant", "shared", "texture", "warp"}) {
    add(fmt::format("variant/{}/{}", name, variant), [=] { return on_gpu(each, parse_variant(variant)); });
  }
}

const Registration registration([] {
  add_stages("cuda", [](const Case& each) { return on_gpu(each); }, device_copy, true);
  const Case color_blur{"gaussian(1, 5)", {frame_width, frame_height, rgb8}};
  const Case relaxation{"jacobi", {4096, 4096, gray32f}};
  const Case long_row{"correlate([0.01, -0.04, 0.2, -0.8, 0.1, 0.8, -0.2, 0.04, -0.01])", {1 << 26, 1, gray32f}};
  add("stage/cuda/gaussian(1, 5) rgb", [=] { return on_gpu(color_blur); });
  add("stage/cuda/jacobi 4096x4096 f32", [=] { return on_gpu(relaxation); });
  add("stage/cuda/9 taps 2^26 f32", [=] { return on_gpu(long_row); });
  const std::vector<std::pair<std::string, double>> microseconds{{"gaussian(1, 5)", 45},
                                                                 {"gaussian(1, 5) rgb", 130},
                                                                 {"gaussian(2.5, 15)", 125},
                                                                 {"box(5)", 45},
                                                                 {"box(31)", 100},
                                                                 {"sobel(x)", 48},
                                                                 {"dilate(3)", 40},
                                                                 {"dilate(15)", 80},
                                                                 {"chain", 85},
                                                                 {"jacobi 4096x4096 f32", 60},
                                                                 {"9 taps 2^26 f32", 230}};
  for (const auto& [name, limit] : microseconds) add({.name = "stage/cuda/" + name, .at_most = limit});

  // These outgrow the fused kernels.
  for (const std::string text : {"box(35)", "box(301)", "dilate(35)", "dilate(301)", "gaussian(6)", "gaussian(30)"}) {
    add("stage/cuda/" + text, [=] { return on_gpu({text, frame}); });
  }

  for (const char* text : {"gaussian(1, 5)", "gaussian(2.5, 15)", "box(5)", "box(31)", "jacobi"})
    add_variants(text, {text, frame});
  add_variants("gaussian(1, 5) rgb", color_blur);
  add_variants(
      "correlate 5x5",
      {"correlate([[1, 2, 3, 4, 5], [2, 1, 2, 1, 2], [1, 1, 9, 1, 1], [3, 1, 2, 1, 3], [5, 4, 3, 2, 1]])", frame});
  add_variants("jacobi 4096x4096 f32", relaxation);
  add_variants("9 taps 2^26 f32", long_row);
  add_variants("lut", {find_stage("lut").examples[0], frame});
});

}  // namespace
}  // namespace pixlane::bench
