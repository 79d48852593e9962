// The stages that only move pixels: `pad`, `flip` and `transpose`.
#include <cmath>

#include "api/stages/frames.hpp"
#include "api/stages/geometry.hpp"
#include "api/stages/transforms.hpp"

namespace pixlane {
namespace core {
namespace {

// `move_for(size)` is the move for planes of that size.
template <class MoveFor>
Planes moved(const Planes& input, StageBuilder& builder, const MoveFor& move_for) {
  const auto size_after = [&](Size size) { return move_for(size).transposed ? Size{size.height, size.width} : size; };
  const auto move = [&](const Planes& part, bool /*is_chroma*/) {
    const Gather gather{.rule = move_for(extent_of(part)), .fills = std::vector<float>(part.ids.size())};
    return builder.reshaped(gather, part, size_after(extent_of(part)));
  };
  return input.spec.format.is_camera() ? on_planes(input, size_after(extent_of(input)), builder, move)
                                       : move(input, false);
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
  const bool across = arguments.choice<Axis>("axis") == Axis::x;
  builder.note_transform(across ? Transform{-1, 0, 1.0 * input.spec.width, 0, 1, 0, 0, 0, 1}
                                : Transform{1, 0, 0, 0, -1, 1.0 * input.spec.height, 0, 0, 1});
  return moved(input, builder, [&](Size size) {
    ops::Move move;
    (across ? move.columns : move.rows) = {(across ? size.width : size.height) - 1, -1};
    return move;
  });
}

Planes lower_transpose(const Arguments& /*arguments*/, const Planes& input, StageBuilder& builder) {
  builder.note_transform({0, 1, 0, 1, 0, 0, 0, 0, 1});
  // No format shares chroma down columns alone.
  const bool is_lopsided = input.spec.format.column_unit() != input.spec.format.row_unit();
  return moved(is_lopsided ? with_full_chroma(input, builder) : input, builder,
               [](Size /*size*/) { return ops::Move{.transposed = true}; });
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
                        "pad(11, border=wrap)", "pad(multiple=32, fill=114)",
                        "color(i420) | pad(4, 2, 7, 3, fill=[81, 90, 240])", "color(i422) | pad(3)"}},
          Border::constant),
      lower_pad,
      GridEffect::reframes,
      check_border,
      Stage::Reads::any_planes,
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
           .examples = {"flip(x)", "flip(y)", "color(nv12) | flip(x)"}},
          lower_flip,
          GridEffect::none,
          nullptr,
          Stage::Reads::any_planes};
}

Stage transpose_stage() {
  return {{.name = "transpose",
           .kind = StageKind::geometry,
           .help = "Swaps rows and columns.",
           .examples = {"transpose", "color(p010) | transpose"}},
          lower_transpose,
          GridEffect::transposes,
          nullptr,
          Stage::Reads::any_planes};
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
