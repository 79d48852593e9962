// The kinds of picture that the main job is timed on.
#include "bench/content.hpp"

#include <algorithm>

#include "api/planner/grid.hpp"
#include "apps/cli/measure/images.hpp"
#include "tests/helpers/public_images.hpp"

namespace pixlane::bench {
namespace {

Image make(const std::string& content, const ImageSpec& spec) {
  if (content == "noise") return apps::noise(spec, 1);
  if (content == "flat") {
    Image image(spec);
    std::ranges::fill(image.bytes(), std::byte{90});
    return image;
  }
  const Image photo = Engine().run(layout(spec.format.layout), read(apps::public_images() / "photos/sunset.jpg"));
  Image image(spec);
  const core::Grid grid{{0, 0, spec.width, spec.height}, photo.width(), photo.height()};
  for (std::size_t index = 0; index < grid.blocks(); ++index) {
    const Rect rect = grid.block(index);
    copy(photo.view().region({0, 0, rect.width, rect.height}), image.view().region(rect));
  }
  return image;
}

}  // namespace

const Image& picture(const std::string& content, const ImageSpec& spec, Memory memory) {
  static auto& kept = *new std::pair<std::string, Image>;  // CUDA may end before static destructors run.
  auto& [kept_content, image] = kept;
  if (kept_content != content || image.spec() != spec) kept = {content, make(content, spec)};
  if (image.location().memory != memory) image = image.to({memory});
  return image;
}

std::array<ImageView, 3> three_pictures(const std::string& content, Memory memory) {
  constexpr int side = 8000;
  const ImageView& all = picture(content, {side, 3 * side, rgb8p}, memory);
  return {all.region({0, 0, side, side}), all.region({0, side, side, side}), all.region({0, 2 * side, side, side})};
}

}  // namespace pixlane::bench
