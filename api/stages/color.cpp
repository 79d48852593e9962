// The stage `color`.
#include <fmt/core.h>

#include <algorithm>

#include "api/image/camera.hpp"
#include "api/image/names.hpp"
#include "api/stages/channels.hpp"
#include "api/stages/color_models.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace core {
namespace {

ColorModel model_of(const Arguments& arguments) { return arguments.choice<ColorModel>("to", color_model_names()); }

std::vector<std::string> result_models() {
  std::vector<std::string> names = color_model_names();
  std::erase(names, to_string(ColorModel::yuyv));
  return names;
}

Planes as_bands(const Arguments& arguments, const Planes& input) {
  const Format from = input.spec.format;
  if (from.is_camera()) arguments.fail(fmt::format("{} cannot be bands; put color(rgb) before it", from.name()));
  if (from.channels() == 1 || from.is_bands()) return input;
  Planes output = with_planes(input, ColorModel::bands, input.ids);
  output.spec.format.bands = from.channels();
  return output;
}

Planes converted(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Format from = input.spec.format;
  const ColorModel to = model_of(arguments);
  if (Format{to}.is_camera()) {
    Format format = camera_format(to, arguments.has("depth") ? arguments.integer("depth")
                                      : from.is_camera()     ? from.bits()
                                                             : 8);
    // Few containers record the matrix, so frames that went through RGB must come back in the one that they had.
    if (builder.chain_format().is_camera()) format.matrix = builder.chain_format().matrix;
    if (from.is_camera()) format.matrix = from.matrix, format.range = from.range;
    if (arguments.has("matrix")) format.matrix = arguments.choice<YuvMatrix>("matrix");
    if (arguments.has("range")) format.range = arguments.choice<YuvRange>("range");
    return camera_frame_of(input, format, builder);
  }
  if (to == from.color) return input;
  Planes output = with_planes(input, to, rgb_of(input, builder));
  if (colors_of(output) == 1) output.ids = {luma_of(input, builder)};
  if (is_blue_first(output)) std::ranges::reverse(output.ids);
  if (to == ColorModel::ycbcr) output.ids = ycbcr_of(output.ids, builder);
  if (to == ColorModel::hsv) output.ids = builder.point({ops::RgbToHsv{}}, output.ids, from.type);
  if (output.spec.format.has_alpha()) {
    output.ids.push_back(from.has_alpha() ? input.ids.back()
                                          : builder.constant(full_scale(from.type), from.type, input.ids[0]));
  }
  return output;
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const ColorModel to = model_of(arguments);
  if (to == ColorModel::bands) return as_bands(arguments, input);
  if (to == ColorModel::rgb && input.spec.format.is_bands() && input.ids.size() >= 3)
    return with_planes(input, to, {input.ids[0], input.ids[1], input.ids[2]});
  return converted(arguments, as_colors(arguments, input), builder);
}

void check(const Arguments& arguments) {
  for (const char* name : {"matrix", "range"}) {
    if (arguments.has(name) && !Format{model_of(arguments)}.is_camera())
      arguments.fail(name, fmt::format("only a camera frame has a {}; an input's is part of its format", name));
  }
  if (arguments.has("depth") && !Format{model_of(arguments)}.has_chroma_planes())
    arguments.fail("depth", "only i420, i422 and i444 have a choice of depth; convert changes the sample type");
}

}  // namespace

Stage color_stage() {
  return {
      {.name = "color",
       .help =
           "Changes the colour model. Alpha is dropped, or added opaque. ycbcr is full-range BT.601; each "
           "channel of hsv runs from 0 to full scale. It reads camera frames, where a chroma sample serves "
           "each pixel that it covers, and writes all of them but yuyv, averaging chroma. bands takes every channel "
           "as it is, and rgb takes the first three bands.",
       .parameters = {{.name = "to",
                       .kind = ParameterKind::word,
                       .help = "the result's colour model",
                       .required = true,
                       .words = result_models()},
                      {.name = "matrix",
                       .kind = ParameterKind::word,
                       .help = "of a camera frame; by default that of a camera input, or of the frame that the chain "
                               "starts from, else bt601",
                       .named_only = true,
                       .words = yuv_matrix_names()},
                      {.name = "range",
                       .kind = ParameterKind::word,
                       .help = "of a camera frame; by default that of a camera input, else limited",
                       .named_only = true,
                       .words = yuv_range_names()},
                      {.name = "depth",
                       .kind = ParameterKind::integer,
                       .help = "the bits of i420, i422 and i444; by default those of a camera input, else 8",
                       .named_only = true,
                       .minimum = 8,
                       .maximum = 16}},
       .examples = {"color(ycbcr)", "color(bgra)", "color(rgb)", "color(hsv)", "color(hsv) | color(bgr)",
                    "color(ycbcr) | color(rgba)", "color(nv12)", "color(i420, matrix=bt709, range=full)",
                    "color(nv12) | color(rgb)", "color(bands) | invert", "color(p010)",
                    "color(i422, depth=12) | color(rgb)"}},
      lower,
      GridEffect::none,
      check,
      Stage::Reads::camera_frames};
}

}  // namespace core

Pipeline color(ColorModel to) { return stage("color", {{"to", to_string(to)}}); }

Pipeline color(ColorModel to, const CameraOptions& options) {
  return stage("color", {{"to", to_string(to)},
                         {"matrix", core::word_for(options.matrix, core::yuv_matrix_names())},
                         {"range", core::word_for(options.range, core::yuv_range_names())},
                         {"depth", options.depth}});
}

}  // namespace pixlane
