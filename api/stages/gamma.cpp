// The stage `gamma`.
#include <cmath>

#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

void check(const Arguments& arguments) {
  if (static_cast<float>(arguments.number("value")) <= 0) arguments.fail("value", "value must be above 0");
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const double exponent = arguments.number("value");
  if (type == SampleType::f32) {
    const ops::Power power{static_cast<float>(exponent)};
    return map_colors(input, type, builder, [&](PlaneId plane, int) { return builder.map(power, {plane}, type); });
  }
  const double white = full_scale(type);
  std::vector<double> entries(type == SampleType::i16 ? -ops::lowest<ops::i16> : 0, 0.0);
  for (int v = 0; v <= static_cast<int>(white); ++v) entries.push_back(white * std::pow(v / white, exponent));
  const Point table = Builder::table(entries, type);
  return map_colors(input, type, builder, [&](PlaneId plane, int) { return builder.point(table, {plane}, type)[0]; });
}

}  // namespace

Stage gamma_stage() {
  return {{.name = "gamma",
           .help = "Full scale * (v / full scale)^value, and 0 for a negative v.",
           .parameters = {{.name = "value", .help = "the exponent, above 0; below 1 brightens", .required = true}},
           .examples = {"gamma(0.45)", "gamma(2.2)"}},
          lower,
          GridEffect::none,
          check};
}

}  // namespace core

Pipeline gamma(double value) { return gamma(Value(value)); }
Pipeline gamma(const Value& value) { return stage("gamma", {{"value", value}}); }

}  // namespace pixlane
