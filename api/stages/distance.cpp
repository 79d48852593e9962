// The stage `distance`.
#include "api/stages/objects.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  builder.note_own_scale();
  return from_whole_image(arguments, ops::Distance{}, {Operand(arguments, input, builder).mask()},
                          sized_like(input, gray32f), builder);
}

}  // namespace

Stage distance_stage() {
  return {{.name = "distance",
           .kind = StageKind::objects,
           .help = "The exact Euclidean distance from each pixel of a mask to the nearest 0, as f32. It is infinity if "
                   "there is no 0.",
           .examples = {"gray | threshold(20%) | distance", "distance", "erode(3) | threshold(0) | distance"}},
          lower,
          GridEffect::none,
          nullptr,
          Stage::Reads::labels};
}

}  // namespace core

Pipeline distance() { return stage("distance"); }

}  // namespace pixlane
