// The stage `peaks`.
#include <algorithm>
#include <cmath>

#include "api/stages/calculator.hpp"
#include "api/stages/objects.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const PlaneId plane = Operand(arguments, input, builder).samples();
  Calculator calculate(builder, plane);
  Planes image = input;
  // NaN exceeds nothing, but a window would pass it on.
  if (type == SampleType::f32)
    image.ids[0] =
        calculate(ops::Select{}, {calculate(ops::Equal{}, {plane, plane}), plane, calculate.number(-INFINITY)});
  const auto side = [&](int of_image) { return 2 * std::min(arguments.integer("distance"), of_image) + 1; };
  const Stencil greatest{
      .filter = Extremum{true, Shape::rect}, .window = {side(input.spec.width), side(input.spec.height)}, .fills = {0}};
  const PlaneId highest = greatest.window == Size{1, 1} ? plane : builder.stencil(greatest, image, type).ids[0];

  const double above = arguments.level("above", full_scale(type));
  const PlaneId samples = calculate.samples(plane);
  const PlaneId is_above =
      calculate(ops::Greater{}, {samples, calculate.varying(type == SampleType::f32 ? above : std::floor(above))});
  const PlaneId is_peak =
      calculate(ops::Product{}, {calculate(ops::AtLeast{}, {samples, calculate.samples(highest)}), is_above});
  builder.note_own_scale();
  return {sized_like(input, gray8),
          {calculate.result(calculate(ops::Product{}, {is_peak, calculate.number(255)}), SampleType::u8)}};
}

}  // namespace

Stage peaks_stage() {
  return {{.name = "peaks",
           .kind = StageKind::objects,
           .help = "A mask of the pixels that no other near them exceeds. All of a flat top is set.",
           .parameters = {{.name = "distance",
                           .kind = ParameterKind::integer,
                           .help = "how far to look along each axis",
                           .required = true,
                           .minimum = 0,
                           .maximum = max_window / 2},  // NOLINT(bugprone-integer-division)
                          {.name = "above",
                           .kind = ParameterKind::level,
                           .help = "a peak must be greater than this",
                           .default_value = 0,
                           .named_only = true}},
           .examples = {"gray | gaussian(1) | peaks(5)", "peaks(1, above=50%)", "peaks(40, above=-1)"}},
          lower,
          GridEffect::none};
}

}  // namespace core

Pipeline peaks(const Value& distance, const PeaksOptions& options) {
  return stage("peaks", {{"distance", distance}, {"above", options.above}});
}

}  // namespace pixlane
