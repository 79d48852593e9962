// Medians, geometry, reductions and camera frames on images in device memory, and their targets on an H100.
#include <fmt/core.h>

#include <memory>

#include "bench/content.hpp"
#include "bench/cuda/timing.hpp"

namespace pixlane::bench {
namespace {

std::string add_case(const std::string& text, const char* format, double at_most = 0) {
  const std::string name = fmt::format("stage/cuda/{} {}", text, format);
  add(name, [=] { return on_gpu({text, {frame_width, frame_height, Format::parse(format)}}); });
  add({.name = name, .at_most = at_most});
  return name;
}

// Copies of a gray picture take turns, so that the second-level cache does not hold it.
Trial on_picture(const Pipeline& pipeline, const char* content) {
  const Engine engine({.backend = Backend::cuda});
  const ImageSpec spec{frame_width, frame_height, rgb8};
  const auto images = std::make_shared<std::vector<Image>>();
  for (int i = 0; i < 8; ++i) images->push_back(engine.run(gray(), picture(content, spec, Memory::device)));
  Plan plan = engine.prepare(pipeline, images->front().spec());
  images->emplace_back(plan.output_spec(), Location{Memory::device});
  return on_gpu([images, plan, turn = std::size_t{0}]() mutable {
    plan.run((*images)[turn++ % (images->size() - 1)], images->back(), {.stream = nullptr});
  });
}

void add_medians() {
  for (const auto& [size, limit] : {std::pair{3, 60}, {5, 250}, {7, 700}, {9, 0}, {15, 4000}, {31, 20'000}})
    add_case(fmt::format("median({})", size), "gray8", limit);
  for (const int size : {63, 127, 255})
    add({add_case(fmt::format("median({})", size), "gray8"), "stage/cuda/median(31) gray8", 4});
  for (const char* format : {"gray16", "gray32f"}) {
    add({add_case("median(15)", format), "stage/cuda/median(15) gray8", 6});
    for (const char* text : {"median(3)", "median(7)", "median(63)", "median(255)"}) add_case(text, format);
  }
  add_case("median(5)", "rgb8");
}

void add_all() {
  add_medians();
  add_case("resize(scale=0.25, filter=area)", "rgb8", 55);
  add_case("resize(scale=0.25, filter=cubic)", "rgb8", 150);
  add_case("rotate(10)", "rgb8", 150);
  add_case("histogram", "gray8", 25);
  for (const char* text :
       {"resize(scale=0.27, filter=area)", "resize(scale=0.27, filter=cubic)", "resize(scale=0.6, filter=lanczos)",
        "resize(scale=1.3)", "resize(scale=0.05)", "resize(scale=0.3, filter=nearest)", "rotate(45)",
        "rotate(10, filter=cubic)", "rotate(10, sampler=hardware)",
        "warp_perspective([[1, 0.1, 0], [0, 1, 0], [0.00001, 0.00002, 1]])", "flip(x)", "transpose", "roll(1000, 333)",
        "pad(7)", "histogram", "color(nv12)", "bilateral(1, 20)"})
    add_case(text, "rgb8");
  for (const char* format : {"gray8", "rgba8", "gray16", "gray32f"}) {
    for (const char* text : {"resize(scale=0.25, filter=cubic)", "rotate(10)", "statistics"}) add_case(text, format);
  }
  for (const char* text : {"transpose", "demosaic(rggb)", "equalize", "clahe", "canny(50, 150)"})
    add_case(text, "gray8");
  add_case("histogram", "gray32f");
  add_case("equalize", "gray16");
  add_case("color(rgb)", "nv12");

  add("stage/cuda/histogram flat", [] { return on_picture(histogram(), "flat"); });
  add({.name = "stage/cuda/histogram flat", .at_most = 25});
  for (const std::string text : {"median(31)", "median(255)", "canny(50, 150)"})
    add(fmt::format("stage/cuda/{} photo", text), [=] { return on_picture(text, "photo"); });
  add({"stage/cuda/median(255) photo", "stage/cuda/median(31) photo", 4});
  add("stage/cuda/nv12 to tensor", [] {
    return on_gpu({"color(rgb) | letterbox(640, 640, fill=114) | convert(f16) | layout(planar)",
                   {1920, 1080, {ColorModel::nv12}}});
  });
  add({.name = "stage/cuda/nv12 to tensor", .at_most = 20});
}

const Registration registration(add_all);

}  // namespace
}  // namespace pixlane::bench
