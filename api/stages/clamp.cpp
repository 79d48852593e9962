// The stage `clamp`.
#include <fmt/core.h>

#include "api/program/sample_types.hpp"
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

// An i32 saturates, so this moves the level to one end of its range, and back.
PlaneId bounded(PlaneId plane, double level, double end, StageBuilder& builder) {
  const double shift = end - ops::integer_in(as_sample(level, SampleType::i32));
  for (const double offset : {shift, -shift})
    plane = builder.map(ops::WideAffine{{}, 1, offset, true, true}, {plane}, SampleType::f32);
  return plane;
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const std::vector<double> low = arguments.per_channel("low", colors_of(input), full_scale(type));
  const std::vector<double> high = arguments.per_channel("high", colors_of(input), full_scale(type));
  Planes output = input;
  for (int c = 0; c < colors_of(input); ++c) {
    if (low[c] > high[c]) arguments.fail("low", fmt::format("low ({}) is above high ({})", low[c], high[c]));
    PlaneId& plane = output.ids[c];
    if (type == SampleType::i32) {
      plane = bounded(bounded(plane, low[c], -0x1p31, builder), high[c], 0x1p31 - 1, builder);
      continue;
    }
    plane = builder.map(ops::Maximum{}, {plane, builder.constant(low[c], type, plane)}, type);
    plane = builder.map(ops::Minimum{}, {plane, builder.constant(high[c], type, plane)}, type);
  }
  return output;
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
      GridEffect::none,
      nullptr,
      Stage::Reads::labels};
}

}  // namespace core

Pipeline clamp(const ClampOptions& options) { return stage("clamp", {{"low", options.low}, {"high", options.high}}); }

}  // namespace pixlane
