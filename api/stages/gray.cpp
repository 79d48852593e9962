// The stage `gray`.
#include "api/stages/channels.hpp"
#include "api/stages/color_models.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  return with_planes(input, ColorModel::gray, {luma_of(as_colors(arguments, input), builder)});
}

}  // namespace

Stage gray_stage() {
  return {{.name = "gray",
           .help = "BT.601 luma, with alpha dropped. Gray input passes. For integers it is "
                   "(9798 R + 19235 G + 3735 B + 16384) >> 15.",
           .examples = {"gray"}},
          lower,
          GridEffect::none,
          nullptr,
          Stage::Reads::camera_frames};
}

}  // namespace core

Pipeline gray() { return stage("gray"); }

}  // namespace pixlane
