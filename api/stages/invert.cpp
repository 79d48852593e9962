// The stage `invert`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& /*arguments*/, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const PlaneId white = builder.constant(full_scale(type), type, input.ids[0]);
  return map_colors(input, type, builder,
                    [&](PlaneId plane, int) { return builder.map(ops::Subtract{}, {white, plane}, type); });
}

}  // namespace

Stage invert_stage() {
  return {{.name = "invert", .help = "Full scale - v.", .examples = {"invert"}}, lower, GridEffect::none};
}

}  // namespace core

Pipeline invert() { return stage("invert"); }

}  // namespace pixlane
