// The stage `stretch`.
#include <fmt/core.h>

#include "api/stages/channels.hpp"
#include "api/stages/measure.hpp"

namespace pixlane {
namespace core {
namespace {

void check(const Arguments& arguments) {
  if (arguments.number("low") >= arguments.number("high")) {
    arguments.fail(fmt::format("low is {} and high is {}; low must be the lesser percentile", arguments.number("low"),
                               arguments.number("high")));
  }
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = result_type(arguments, input);
  const std::array<Measured, 2> limits = percentiles({input.ids.begin(), input.ids.begin() + colors_of(input)},
                                                     arguments.number("low"), arguments.number("high"), builder);
  const ops::Stretch stretch{{}, static_cast<float>(full_scale(type))};
  builder.note_own_scale();
  return map_colors(input, type, builder, [&](PlaneId plane, int c) {
    const auto everywhere = [&](const Measured& limit) { return builder.spread(limit[c], extent_of(input)); };
    return builder.map(stretch, {plane, everywhere(limits[0]), everywhere(limits[1])}, type);
  });
}

ParameterInfo limit(const char* name, const char* help, double usual) {
  return {.name = name, .help = help, .default_value = usual, .minimum = 0, .maximum = 100};
}

}  // namespace

Stage stretch_stage() {
  return {{.name = "stretch",
           .kind = StageKind::reduce,
           .help = "Maps two percentiles of each channel to 0 and full scale, and clips. A flat channel gives 0.",
           .parameters = {limit("low", "the percentile that becomes 0", 1),
                          limit("high", "the percentile that becomes full scale", 99), type_parameter()},
           .examples = {"stretch", "stretch(0, 100, type=f32)", "gray | stretch(20, 70, type=u8) | invert"}},
          lower,
          GridEffect::none,
          check};
}

}  // namespace core

Pipeline stretch(const StretchOptions& options) {
  return stage("stretch", {{"low", options.low}, {"high", options.high}, {"type", core::type_value(options.type)}});
}

}  // namespace pixlane
