// The stage `overlay`.
#include <algorithm>

#include "api/stages/calculator.hpp"
#include "api/stages/channels.hpp"
#include "api/stages/color_models.hpp"
#include "api/stages/objects.hpp"

namespace pixlane {
namespace core {
namespace {

// Red, green and blue in the image's units, and where they apply.
struct Tint {
  std::vector<PlaneId> colors;
  PlaneId where = no_plane;
};

Tint tint_of(const Operand& other, double full, Calculator& calculate) {
  const Arguments& arguments = other.arguments;
  StageBuilder& builder = other.builder;
  Tint tint;
  if (other.image.spec.format.type == SampleType::f32) {
    tint.where = calculate.samples(other.mask());
  } else {
    const PlaneId labels = other.labels(ops::LabelCheck::Reader::overlay);
    tint.where = builder.map(ops::WideAffine{{}, 1, 0, true, false}, {labels}, SampleType::f32);
    tint.colors = builder.point({ops::LabelColor{}}, {labels}, SampleType::f32);
    for (PlaneId& color : tint.colors) color = calculate(ops::Product{}, {color, calculate.varying(full)});
  }
  if (tint.colors.empty() || arguments.has("color")) {
    tint.colors.clear();
    for (const double level :
         arguments.has("color") ? arguments.per_channel("color", 3, full) : std::vector{full, 0.0, 0.0})
      tint.colors.push_back(calculate.varying(level));
  }
  return tint;
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  Operand(arguments, input, builder).refuse_integers();
  const Planes image = as_colors(arguments, input);
  const Format format = image.spec.format;
  std::vector<PlaneId> planes = rgb_of(image, builder);
  Calculator calculate(builder, planes[0]);
  const Tint tint = tint_of(Operand(arguments, input, builder, "other"), full_scale(format.type), calculate);
  const auto opacity = static_cast<float>(arguments.number("opacity"));
  for (std::size_t c = 0; c < planes.size(); ++c) {
    const PlaneId own = calculate.samples(planes[c]);
    const PlaneId mixed =
        builder.map(ops::WeightedSum{{}, 1 - opacity, opacity}, {own, tint.colors[c]}, SampleType::f32);
    planes[c] = calculate.result(calculate(ops::Select{}, {tint.where, mixed, own}), format.type);
  }
  if (is_blue_first(image)) std::ranges::reverse(planes);
  if (format.has_alpha()) planes.push_back(image.ids.back());
  return with_planes(image,
                     is_blue_first(image) ? format.color
                     : format.has_alpha() ? ColorModel::rgba
                                          : ColorModel::rgb,
                     planes);
}

}  // namespace

Stage overlay_stage() {
  return {
      {.name = "overlay",
       .kind = StageKind::objects,
       .help = "Tints the image in red under a mask, or in a colour for each label. Gray becomes RGB.",
       .parameters = {{.name = "other", .kind = ParameterKind::image, .help = "a mask, or labels", .required = true},
                      {.name = "color",
                       .kind = ParameterKind::levels,
                       .help = "red, green and blue, for all that is not 0",
                       .named_only = true},
                      {.name = "opacity",
                       .help = "the tint's share",
                       .default_value = 0.5,
                       .named_only = true,
                       .minimum = 0,
                       .maximum = 1}},
       .examples = {"things = gray | threshold(55%) | label; overlay(things)",
                    "bright = gray | threshold(70%); overlay(bright, color=[0, 100%, 30%], opacity=0.3)",
                    "shades = gray | convert(u8); overlay(shades, opacity=1)"}},
      lower,
      GridEffect::none,
      nullptr,
      Stage::Reads::labels};
}

}  // namespace core

Pipeline overlay(const Value& other, const OverlayOptions& options) {
  return stage("overlay", {{"other", other}, {"color", options.color}, {"opacity", options.opacity}});
}

}  // namespace pixlane
