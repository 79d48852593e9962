// The stage `color`.
#include <algorithm>

#include "api/src/words.hpp"
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, Builder& builder) {
  const Format from = input.spec.format;
  const auto to = arguments.choice<ColorModel>("to");
  if (to == from.color) return input;
  Planes output = with_planes(input, to, rgb_of(input, builder));
  if (colors_of(output) == 1) output.ids = look_up_stage("gray")->lower(arguments, input, builder).ids;
  if (is_blue_first(output)) std::ranges::reverse(output.ids);
  if (to == ColorModel::ycbcr) output.ids = ycbcr_of(output.ids, builder);
  if (to == ColorModel::hsv) output.ids = builder.point({ops::RgbToHsv{}}, output.ids, from.type);
  if (output.spec.format.has_alpha()) {
    output.ids.push_back(from.has_alpha() ? input.ids.back()
                                          : builder.constant(full_scale(from.type), from.type, input.ids[0]));
  }
  return output;
}

}  // namespace

Stage color_stage() {
  return {{.name = "color",
           .help = "Changes the colour model. Alpha is dropped, or added opaque. ycbcr is full-range BT.601; each "
                   "channel of hsv runs from 0 to full scale.",
           .parameters = {{.name = "to",
                           .kind = ParameterKind::word,
                           .help = "the result's colour model",
                           .required = true,
                           .words = color_model_names()}},
           .examples = {"color(bgra)", "color(rgb)", "color(ycbcr)", "color(hsv)", "color(hsv) | color(bgr)",
                        "color(ycbcr) | color(rgba)"}},
          lower};
}

}  // namespace core

Pipeline color(ColorModel to) { return stage("color", {{"to", to_string(to)}}); }

}  // namespace pixlane
