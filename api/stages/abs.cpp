// The stage `abs`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& /*arguments*/, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  if (type == SampleType::u8 || type == SampleType::u16) return input;
  const PlaneId zero = builder.constant(0, type, input.ids[0]);
  return map_colors(input, type, builder,
                    [&](PlaneId plane, int) { return builder.map(ops::AbsoluteDifference{}, {plane, zero}, type); });
}

}  // namespace

Stage abs_stage() {
  return {{.name = "abs", .help = "The magnitude of v.", .examples = {"abs"}}, lower, GridEffect::none};
}

}  // namespace core

Pipeline abs() { return stage("abs"); }

}  // namespace pixlane
