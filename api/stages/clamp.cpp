// The stage `clamp`.
#include <fmt/core.h>

#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const std::vector<double> low = arguments.per_channel("low", colors_of(input), full_scale(type));
  const std::vector<double> high = arguments.per_channel("high", colors_of(input), full_scale(type));
  return map_colors(input, type, builder, [&](PlaneId plane, int c) {
    if (low[c] > high[c]) arguments.fail("low", fmt::format("low ({}) is above high ({})", low[c], high[c]));
    const PlaneId raised = builder.map(ops::Maximum{}, {plane, builder.constant(low[c], type, plane)}, type);
    return builder.map(ops::Minimum{}, {raised, builder.constant(high[c], type, plane)}, type);
  });
}

}  // namespace

Stage clamp_stage() {
  return {
      {.name = "clamp",
       .help = "Keeps v between two levels. NaN stays NaN.",
       .parameters = {{.name = "low", .kind = ParameterKind::levels, .help = "the least result", .required = true},
                      {.name = "high", .kind = ParameterKind::levels, .help = "the greatest result", .required = true}},
       .examples = {"clamp(10%, 90%)"}},
      lower,
      GridEffect::none};
}

}  // namespace core

Pipeline clamp(const ClampOptions& options) { return stage("clamp", {{"low", options.low}, {"high", options.high}}); }

}  // namespace pixlane
