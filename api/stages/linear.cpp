// The stage `linear`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const std::vector<double> gain = arguments.per_channel("gain", colors_of(input));
  const std::vector<double> offset = arguments.per_channel("offset", colors_of(input), full_scale(type));
  if (gain != std::vector<double>(gain.size(), 1)) builder.note_own_scale();
  return map_colors(input, type, builder, [&](PlaneId plane, int c) {
    return builder.map(ops::Affine{static_cast<float>(gain[c]), static_cast<float>(offset[c])}, {plane}, type);
  });
}

}  // namespace

Stage linear_stage() {
  return {{.name = "linear",
           .help = "gain * v + offset.",
           .parameters =
               {{.name = "gain", .kind = ParameterKind::numbers, .help = "the factor", .default_value = 1},
                {.name = "offset", .kind = ParameterKind::levels, .help = "added afterwards", .default_value = 0}},
           .examples = {"linear(1.5, -10%)", "linear(gain=0.5)"}},
          lower,
          GridEffect::none};
}

}  // namespace core

Pipeline linear(const LinearOptions& options) {
  return stage("linear", {{"gain", options.gain}, {"offset", options.offset}});
}

}  // namespace pixlane
