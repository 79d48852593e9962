// The stage `untile`.
#include <fmt/core.h>

#include "api/stages/common.hpp"
#include "api/stages/transforms.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const int tile = arguments.integer("size");
  const Size size = extent_of(builder.image(arguments.value("like")));
  const Size tiles{(size.width - 1) / tile + 1, (size.height - 1) / tile + 1};
  if (tiles != extent_of(input)) {
    arguments.fail("size", fmt::format("an image of {}x{} has {}x{} such tiles, but the input is {}x{}", size.width,
                                       size.height, tiles.width, tiles.height, input.spec.width, input.spec.height));
  }
  builder.note_transform(scaling(tile, tile));
  if (size == tiles) return input;
  constexpr auto centres = ResampleAxis::Filter::centres;
  return builder.reshaped(
      Resample{{centres, tiles.width, size.width, false, tile}, {centres, tiles.height, size.height, false, tile}},
      input, size);
}

}  // namespace

Stage untile_stage() {
  return {{.name = "untile",
           .kind = StageKind::reduce,
           .help = "A map of tiles back at full size: bilinear between the tiles' true centres, and level beyond them.",
           .parameters =
               {{.name = "size",
                 .kind = ParameterKind::integer,
                 .help = "the side of a tile",
                 .required = true,
                 .minimum = 1,
                 .maximum = std::numeric_limits<int>::max()},
                {.name = "like", .kind = ParameterKind::image, .help = "an image of the full size", .required = true}},
           .examples = {"page = gray; paper = page | tile_median(64) | untile(64, like=page); page | divide(paper)",
                        "tile_mean(5) | untile(5, like=input)"}},
          lower,
          GridEffect::scales};
}

}  // namespace core

Pipeline untile(const UntileOptions& options) {
  return stage("untile", {{"size", options.size}, {"like", options.like}});
}

}  // namespace pixlane
