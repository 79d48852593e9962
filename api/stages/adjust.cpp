// The stage `adjust`.
#include <fmt/core.h>

#include <cmath>

#include "api/stages/channels.hpp"
#include "api/stages/color_models.hpp"
#include "api/stages/measure.hpp"

namespace pixlane {
namespace core {
namespace {

// `colors` is gray, or red, green and blue. Integers are quicker to add up than floats, and 16 bits are plenty for a
// mean.
PlaneId mean_gray(const std::vector<PlaneId>& colors, float brightness, float full, StageBuilder& builder) {
  const bool has_floats = builder.type_of(colors[0]) == SampleType::f32;
  const float scale = has_floats ? 1 : std::floor(65535 / full);
  const PlaneId none = builder.constant(0, SampleType::f32, colors[0]);
  PlaneId gray =
      colors.size() == 1
          ? builder.map(ops::Contrast{{}, brightness * scale, 1, full * scale}, {colors[0], none}, SampleType::f32)
          : builder.map(ops::BrightenedGray{{}, brightness * scale, full * scale}, colors, SampleType::f32);
  if (!has_floats) gray = builder.cast(gray, SampleType::u16);
  const PlaneId mean = measured(ops::Derive::mean, {gray}, builder)[0];
  return builder.spread(builder.map(ops::Affine{1 / scale, 0}, {mean}, SampleType::f32), builder.extent_of(gray));
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Format format = input.spec.format;
  if (format.color == ColorModel::hsv || format.color == ColorModel::ycbcr)
    arguments.fail(fmt::format("it takes gray or RGB, not {}; put color(rgb) before it", format.name()));
  const Planes image = as_colors(arguments, input);
  const std::vector<PlaneId> samples = colors_of(image) == 1 ? std::vector{image.ids[0]} : rgb_of(image, builder);
  const auto factor = [&](const char* name) { return static_cast<float>(arguments.number(name)); };
  const auto full = static_cast<float>(full_scale(format.type));
  const double turns = arguments.number("hue") - std::floor(arguments.number("hue"));

  std::vector<PlaneId> colors = samples;
  if (factor("brightness") != 1 || factor("contrast") != 1) {
    const PlaneId mean = factor("contrast") != 1 ? mean_gray(samples, factor("brightness"), full, builder)
                                                 : builder.constant(0, SampleType::f32, samples[0]);
    const ops::Contrast contrast{{}, factor("brightness"), factor("contrast"), full};
    for (PlaneId& plane : colors) plane = builder.map(contrast, {plane, mean}, SampleType::f32);
  }
  if (colors.size() > 1 && factor("saturation") != 1)
    colors = builder.point({ops::Saturation{{}, factor("saturation"), full}}, colors, SampleType::f32);
  if (colors.size() > 1 && turns != 0)
    colors = builder.point({ops::HueShift{{}, static_cast<float>(6 * turns)}}, colors, SampleType::f32);

  Planes output = input;
  for (std::size_t c = 0; c < colors.size(); ++c)
    output.ids[is_blue_first(image) ? 2 - c : c] = builder.cast(colors[c], format.type);
  builder.tabulate_stage();
  return output;
}

ParameterInfo factor_parameter(const char* name, const char* help) {
  return {.name = name, .help = help, .default_value = 1, .named_only = true, .minimum = 0};
}

}  // namespace

Stage adjust_stage() {
  return {
      {.name = "adjust",
       .kind = StageKind::reduce,
       .help =
           "Changes brightness, contrast, saturation and hue, in that order, as torchvision's functions do on floats.",
       .parameters = {factor_parameter("brightness", "a factor; 0 gives black"),
                      factor_parameter("contrast", "a factor; 0 gives the image's mean gray"),
                      factor_parameter("saturation", "a factor; 0 gives gray"),
                      {.name = "hue", .help = "a shift in turns, which wraps", .default_value = 0, .named_only = true}},
       .examples = {"adjust(brightness=1.2, contrast=0.8, saturation=1.4, hue=0.1)", "adjust(brightness=0.7)",
                    "adjust(contrast=2)", "adjust(saturation=0.3, hue=-0.4)"}},
      lower,
      GridEffect::none};
}

}  // namespace core

Pipeline adjust(const AdjustOptions& options) {
  return stage("adjust", {{"brightness", options.brightness},
                          {"contrast", options.contrast},
                          {"saturation", options.saturation},
                          {"hue", options.hue}});
}

}  // namespace pixlane
