// The stage `normalize`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const std::vector<double> mean = arguments.per_channel("mean", colors_of(input));
  const std::vector<double> deviation = arguments.per_channel("std", colors_of(input));
  builder.note_own_scale();
  return map_colors(input, SampleType::f32, builder, [&](PlaneId plane, int c) {
    const ops::Normalize operation{static_cast<float>(full_scale(input.spec.format.type)), static_cast<float>(mean[c]),
                                   static_cast<float>(deviation[c])};
    if (operation.deviation == 0) arguments.fail("std", "std must not be 0");
    return builder.map(operation, {plane}, SampleType::f32);
  });
}

}  // namespace

Stage normalize_stage() {
  return {{.name = "normalize",
           .help = "(v / full scale - mean) / std, as f32.",
           .parameters =
               {{.name = "mean", .kind = ParameterKind::numbers, .help = "on a scale of 0 to 1", .required = true},
                {.name = "std", .kind = ParameterKind::numbers, .help = "on the same scale; not 0", .required = true}},
           .examples = {"normalize(0.5, 0.25)", "normalize(mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225])"}},
          lower,
          GridEffect::none};
}

}  // namespace core

Pipeline normalize(const NormalizeOptions& options) {
  return stage("normalize", {{"mean", options.mean}, {"std", options.std}});
}

}  // namespace pixlane
