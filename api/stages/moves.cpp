// The stages that only move pixels: `pad`, `flip` and `transpose`.
#include <cmath>

#include "api/stages/geometry.hpp"
#include "api/stages/transforms.hpp"

namespace pixlane {
namespace core {
namespace {

Planes moved(const ops::Move& move, const Planes& input, Size size, StageBuilder& builder) {
  return builder.reshaped(Gather{.rule = move, .fills = std::vector<float>(input.ids.size())}, input, size);
}

Planes lower_pad(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const auto margin = [&](const char* side) { return arguments.integer(arguments.has_lone_value() ? "left" : side); };
  const double multiple = arguments.number("multiple");
  const auto padded = [&](double side) { return std::ceil(side / multiple) * multiple; };
  const Size size = checked_size(arguments, padded(1.0 * input.spec.width + margin("left") + margin("right")),
                                 padded(1.0 * input.spec.height + margin("top") + margin("bottom")));
  builder.note_transform(translation(margin("left"), margin("top")));
  const Gather border = with_border(Gather{.rule = {}, .border = Border::constant}, arguments, input);
  return placed(input, margin("left"), margin("top"), size, border, builder);
}

Planes lower_flip(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  ops::Move move;
  if (arguments.choice<Axis>("axis") == Axis::x) {
    move.columns = {input.spec.width - 1, -1};
    builder.note_transform({-1, 0, 1.0 * input.spec.width, 0, 1, 0, 0, 0, 1});
  } else {
    move.rows = {input.spec.height - 1, -1};
    builder.note_transform({1, 0, 0, 0, -1, 1.0 * input.spec.height, 0, 0, 1});
  }
  return moved(move, input, extent_of(input), builder);
}

Planes lower_transpose(const Arguments& /*arguments*/, const Planes& input, StageBuilder& builder) {
  builder.note_transform({0, 1, 0, 1, 0, 0, 0, 0, 1});
  return moved({.transposed = true}, input, {input.spec.height, input.spec.width}, builder);
}

ParameterInfo margin_parameter(const char* side) {
  return {.name = side,
          .kind = ParameterKind::integer,
          .help = "in pixels",
          .default_value = 0,
          .minimum = 0,
          .maximum = max_side};
}

}  // namespace

Stage pad_stage() {
  return {
      with_border_parameters(
          {.name = "pad",
           .kind = StageKind::geometry,
           .help = "Adds margins of the border. One number without a name is for all four sides.",
           .parameters = {margin_parameter("left"),
                          margin_parameter("top"),
                          margin_parameter("right"),
                          margin_parameter("bottom"),
                          {.name = "multiple",
                           .kind = ParameterKind::integer,
                           .help = "adds more on the right and at the bottom, until both sides are multiples of this",
                           .default_value = 1,
                           .named_only = true,
                           .minimum = 1,
                           .maximum = max_side}},
           .examples = {"pad(3)", "pad(1, 20, 75, 0, fill=40%)", "pad(left=33, bottom=9, border=reflect101)",
                        "pad(11, border=wrap)", "pad(multiple=32, fill=114)"}},
          Border::constant),
      lower_pad,
      GridEffect::reframes,
      check_border,
      Stage::Reads::labels,
      true};
}

Stage flip_stage() {
  return {{.name = "flip",
           .kind = StageKind::geometry,
           .help = "Mirrors the image.",
           .parameters = {{.name = "axis",
                           .kind = ParameterKind::word,
                           .help = "x swaps left and right, and y top and bottom",
                           .required = true,
                           .words = {"x", "y"}}},
           .examples = {"flip(x)", "flip(y)"}},
          lower_flip,
          GridEffect::none,
          nullptr,
          Stage::Reads::labels};
}

Stage transpose_stage() {
  return {
      {.name = "transpose", .kind = StageKind::geometry, .help = "Swaps rows and columns.", .examples = {"transpose"}},
      lower_transpose,
      GridEffect::transposes,
      nullptr,
      Stage::Reads::labels};
}

}  // namespace core

Pipeline pad(const PadOptions& options) {
  return core::bordered("pad",
                        {{"left", options.left},
                         {"top", options.top},
                         {"right", options.right},
                         {"bottom", options.bottom},
                         {"multiple", options.multiple}},
                        options);
}

Pipeline flip(Axis axis) {
  return stage("flip", {{"axis", core::word_for(axis, find_stage("flip").parameters[0].words)}});
}

Pipeline transpose() { return stage("transpose"); }

}  // namespace pixlane
