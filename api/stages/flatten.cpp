// The stage `flatten`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Format format = input.spec.format;
  const std::vector<double> background = arguments.per_channel("background", colors_of(input), full_scale(format.type));
  if (!format.has_alpha()) return input;
  std::vector<PlaneId> colors;
  for (const double level : background) {
    const ops::Composite over{{}, static_cast<float>(level)};
    colors.push_back(builder.map(over, {input.ids[colors.size()], input.ids.back()}, format.type));
  }
  const ColorModel opaque = is_blue_first(input) ? ColorModel::bgr : ColorModel::rgb;
  return with_planes(input, colors.size() == 1 ? ColorModel::gray : opaque, colors);
}

}  // namespace

Stage flatten_stage() {
  return {{.name = "flatten",
           .help = "Composites the image over a colour and drops alpha. An image without alpha passes.",
           .parameters = {{.name = "background",
                           .kind = ParameterKind::levels,
                           .help = "what shows through",
                           .default_value = Percent{100}}},
           .examples = {"flatten", "flatten(25%)"}},
          lower,
          GridEffect::none};
}

}  // namespace core

Pipeline flatten(const FlattenOptions& options) { return stage("flatten", {{"background", options.background}}); }

}  // namespace pixlane
