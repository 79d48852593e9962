// The stage `threshold`.
#include <cmath>

#include "api/program/sample_types.hpp"
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const std::vector<double> levels = arguments.per_channel("level", colors_of(input), full_scale(type));
  return map_colors(input, type, builder, [&](PlaneId plane, int c) {
    const double level = type == SampleType::f32 ? levels[c] : std::floor(levels[c]);
    const bool below_every_sample = type != SampleType::f32 && level < as_sample(level, type);
    if (below_every_sample) return builder.constant(full_scale(type), type, plane);
    return builder.map(ops::Greater{}, {plane, builder.constant(level, type, plane)}, type);
  });
}

}  // namespace

Stage threshold_stage() {
  return {{.name = "threshold",
           .help = "Full scale where v > level, else 0.",
           .parameters = {{.name = "level",
                           .kind = ParameterKind::levels,
                           .help = "the greatest value that gives 0",
                           .required = true}},
           .examples = {"threshold(50%)", "threshold(-1)"}},
          lower,
          GridEffect::none};
}

}  // namespace core

Pipeline threshold(const Value& level) { return stage("threshold", {{"level", level}}); }

}  // namespace pixlane
