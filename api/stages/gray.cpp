// The stage `gray`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& /*arguments*/, const Planes& input, Builder& builder) {
  const bool has_luma = colors_of(input) == 1 || input.spec.format.color == ColorModel::ycbcr;
  const PlaneId luma =
      has_luma ? input.ids[0] : builder.map(ops::Luma{}, rgb_of(input, builder), input.spec.format.type);
  return with_planes(input, ColorModel::gray, {luma});
}

}  // namespace

Stage gray_stage() {
  return {{.name = "gray",
           .help = "BT.601 luma, with alpha dropped. Gray input passes. For integers it is "
                   "(9798 R + 19235 G + 3735 B + 16384) >> 15.",
           .examples = {"gray"}},
          lower};
}

}  // namespace core

Pipeline gray() { return stage("gray"); }

}  // namespace pixlane
