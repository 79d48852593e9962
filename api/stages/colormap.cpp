// The stage `colormap`.
#include <fmt/core.h>

#include "api/stages/calculator.hpp"
#include "api/stages/channels.hpp"
#include "api/stages/color_tables.hpp"
#include "api/stages/measure.hpp"
#include "pixlane/advice.hpp"

namespace pixlane {
namespace core {
namespace {

// The samples that take the first colour and the last.
std::array<PlaneId, 2> limits_of(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const std::array names{"low", "high"};
  const auto given = [&](int end) { return arguments.level(names.at(end), full_scale(input.spec.format.type)); };
  const bool has_both = arguments.has("low") && arguments.has("high");
  if (has_both && given(0) >= given(1))
    arguments.fail(fmt::format("low is {} and high is {}; low must be less", given(0), given(1)));
  std::array<PlaneId, 2> limits = has_both ? std::array{no_plane, no_plane} : finite_extremes(input.ids[0], builder);
  for (int end = 0; end < 2; ++end) {
    limits.at(end) = arguments.has(names.at(end)) ? builder.constant(given(end), SampleType::f32, input.ids[0])
                                                  : builder.spread(limits.at(end), extent_of(input));
  }
  return limits;
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Format format = input.spec.format;
  if (colors_of(input) > 1)
    arguments.fail(
        fmt::format("it takes gray, not {}; put {} before it", format.name(), advice::stages_to_gray(format)));
  const auto [low, high] = limits_of(arguments, input, builder);
  Calculator calculate(builder, input.ids[0]);
  const PlaneId samples = calculate.samples(input.ids[0]);
  // Each colour has an equal share of the range, as in Matplotlib.
  const PlaneId place = builder.map(ops::Stretch{{}, color_table_length}, {samples, low, high}, SampleType::f32);
  const PlaneId index = calculate.result(calculate(ops::Floor{}, {place}), SampleType::u8);
  std::vector<PlaneId> planes;
  for (const std::vector<double>& entries : color_table(arguments.choice<Colormap>("name")))
    planes.push_back(builder.point(Builder::table(entries, SampleType::u8), {index}, SampleType::u8)[0]);
  if (format.type == SampleType::f32) {
    const PlaneId is_number = calculate(ops::Equal{}, {samples, samples});
    const PlaneId most =
        calculate.result(calculate(ops::Product{}, {is_number, calculate.number(255)}), SampleType::u8);
    for (PlaneId& plane : planes) plane = builder.map(ops::Minimum{}, {plane, most}, SampleType::u8);
  }
  if (format.has_alpha()) planes.push_back(rescale(input.ids.back(), SampleType::u8, builder));
  builder.tabulate_stage();
  builder.note_own_scale();
  Planes output = with_planes(input, format.has_alpha() ? ColorModel::rgba : ColorModel::rgb, planes);
  output.spec.format.type = SampleType::u8;
  return output;
}

ParameterInfo limit(const char* name, const char* help) {
  return {.name = name, .kind = ParameterKind::level, .help = help, .named_only = true};
}

}  // namespace

Stage colormap_stage() {
  return {
      {.name = "colormap",
       .kind = StageKind::reduce,
       .help = "Shows a gray image in one of Matplotlib's colour maps, as RGB u8. NaN is black.",
       .parameters = {{.name = "name",
                       .kind = ParameterKind::word,
                       .help = "the map",
                       .default_value = "viridis",
                       .words = colormap_names()},
                      limit("low", "the sample that takes the first colour; by default the least that is finite"),
                      limit("high", "the sample that takes the last; by default the greatest that is finite")},
       .examples = {"gray | colormap", "gray | colormap(inferno, low=20%, high=70%)", "gray | colormap(jet, low=0)"}},
      lower,
      GridEffect::none};
}

}  // namespace core

Pipeline colormap(const ColormapOptions& options) {
  return stage(
      "colormap",
      {{"name", core::word_for(options.name, core::colormap_names())}, {"low", options.low}, {"high", options.high}});
}

}  // namespace pixlane
