// The stages that interpolate at computed positions: `rotate`, `warp_affine`, `warp_perspective` and `remap`.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/stages/channels.hpp"
#include "api/stages/geometry.hpp"
#include "api/stages/transforms.hpp"

namespace pixlane {
namespace core {
namespace {

const std::vector<std::string>& sampler_names() {
  static const auto& names = lasting_words({"exact", "hardware"});
  return names;
}

Gather border_of(const Arguments& arguments, const Planes& input) {
  return with_border(Gather{.rule = {}, .border = Border::constant}, arguments, input);
}

Planes warped(ops::Warp warp, const std::vector<PlaneId>& map, const Arguments& arguments, const Planes& input,
              Size size, StageBuilder& builder) {
  using enum ops::Warp::Filter;
  refuse_interpolating_labels(arguments, input);
  const Filter filter = filter_of(arguments);
  warp.hardware = filter == Filter::linear && arguments.choice<Sampler>("sampler") == Sampler::hardware;
  Gather gather = border_of(arguments, input);
  gather.aligned = static_cast<int>(map.size());
  const auto apply = [&](Planes image) {
    const Format format = image.spec.format;
    warp.filter = filter == Filter::nearest       ? nearest
                  : filter == Filter::cubic       ? cubic
                  : format.type == SampleType::u8 ? bytes
                                                  : linear;
    gather.rule = warp;
    image.ids.insert(image.ids.end(), map.begin(), map.end());
    return builder.reshaped(gather, image, size);
  };
  if (!weighs_by_alpha(arguments, input)) return apply(input);
  const auto opacity = static_cast<float>(gather.fills.back() / full_scale(input.spec.format.type));
  for (int c = 0; c < colors_of(input); ++c) gather.fills[c] *= opacity;
  return weighted_by_alpha(input, builder, apply);
}

// A transform that takes whole pixels to whole pixels is a copy.
std::optional<ops::Move> as_move(const Transform& m) {
  const auto whole = [](double entry) { return entry == std::floor(entry) && std::abs(entry) <= max_side; };
  const bool turned = m[0] == 0;
  const double across = turned ? m[1] : m[0];
  const double down = turned ? m[3] : m[4];
  if (!std::ranges::all_of(m, whole) || std::abs(across) != 1 || std::abs(down) != 1 ||
      (turned ? m[4] != 0 : m[1] != 0 || m[3] != 0))
    return std::nullopt;
  return ops::Move{{static_cast<int>(m[2]), static_cast<int>(across)},
                   {static_cast<int>(m[5]), static_cast<int>(down)},
                   false,
                   turned};
}

// `back` maps the result to the input.
Planes transformed(const Transform& back, const Arguments& arguments, const Planes& input, Size size,
                   StageBuilder& builder) {
  Transform m = compose(translation(0.5, 0.5), back, translation(-0.5, -0.5));
  const bool affine = m[6] == 0 && m[7] == 0;
  if (affine) std::ranges::transform(m, m.begin(), [last = m[8]](double entry) { return entry / last; });
  if (const std::optional<ops::Move> move = affine ? as_move(m) : std::nullopt) {
    Gather gather = border_of(arguments, input);
    gather.rule = *move;
    return builder.reshaped(std::move(gather), input, size);
  }
  ops::Warp warp{};
  warp.positions = affine ? ops::Warp::Positions::affine : ops::Warp::Positions::perspective;
  for (int i = 0; i < 9; ++i) warp.matrix[i / 3][i % 3] = m[i];
  return warped(warp, {}, arguments, input, size, builder);
}

Planes lower_rotate(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Transform turn = rotation(-arguments.number("degrees"));
  const double width = input.spec.width;
  const double height = input.spec.height;
  // As in Pillow, the corners are rounded outward on the input's own grid.
  const auto around = [&](double own, double other) {
    const double extent = std::abs(turn[0]) * own + std::abs(turn[1]) * other;
    return turn[0] == 0 ? extent : std::ceil((own + extent) / 2) - std::floor((own - extent) / 2);
  };
  const Size size = arguments.flag("expand") ? checked_size(arguments, around(width, height), around(height, width))
                                             : extent_of(input);
  if (builder.wants_transform()) {
    builder.note_transform(compose(translation(-width / 2, -height / 2), rotation(arguments.number("degrees")),
                                   translation(size.width / 2.0, size.height / 2.0)));
  }
  return transformed(
      compose(translation(-size.width / 2.0, -size.height / 2.0), turn, translation(width / 2, height / 2)), arguments,
      input, size, builder);
}

Transform from_matrix(const Arguments& arguments, bool perspective) {
  const Matrix matrix = arguments.matrix("matrix");
  const std::size_t count = matrix.values.size();
  if ((matrix.columns != 3 && matrix.rows != 1) || (count != 6 && count != 9))
    arguments.fail("matrix",
                   fmt::format("it has {} row(s) of {}, and needs 2 or 3 rows of 3", matrix.rows, matrix.columns));
  Transform transform = translation(0, 0);
  std::ranges::copy(matrix.values, transform.begin());
  if (!perspective && (transform[6] != 0 || transform[7] != 0 || transform[8] != 1)) {
    arguments.fail("matrix", fmt::format("its last row is [{}, {}, {}], not [0, 0, 1]; use warp_perspective",
                                         transform[6], transform[7], transform[8]));
  }
  return transform;
}

Transform from_points(const Arguments& arguments, bool perspective) {
  const int fewest = perspective ? 4 : 3;
  const Matrix source = arguments.matrix("source");
  const Matrix target = arguments.matrix("target");
  if (source.columns != 2 || source.rows < fewest)
    arguments.fail("source", fmt::format("it needs at least {} points, each [x, y]", fewest));
  if (target.columns != 2 || target.rows != source.rows)
    arguments.fail("target", fmt::format("it needs {} points, each [x, y], as source has", source.rows));
  const std::optional<Transform> fitted = fit(source, target, perspective);
  if (!fitted)
    arguments.fail(
        "source",
        "these pairs fix no transform that can be undone; too many of the points, here or in target, lie on one line");
  return *fitted;
}

// From the input to the result.
Transform forward_of(const Arguments& arguments, bool perspective) {
  if (arguments.has("source") == arguments.has("matrix") || arguments.has("source") != arguments.has("target"))
    arguments.fail("give a matrix, or points as both source= and target=");
  return arguments.has("matrix") ? from_matrix(arguments, perspective) : from_points(arguments, perspective);
}

Transform backward(const Arguments& arguments, const Transform& forward) {
  const std::optional<Transform> back = inverse(forward);
  if (!back) {
    arguments.fail(arguments.has("matrix") ? "matrix" : "source",
                   fmt::format("the matrix is singular (its determinant is {:.3g}), so it cannot be undone",
                               determinant(forward)));
  }
  return *back;
}

template <bool Perspective>
Planes lower_warp(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const auto side = [&](const char* name, int own) { return arguments.has(name) ? arguments.number(name) : own; };
  const Size size = checked_size(arguments, side("width", input.spec.width), side("height", input.spec.height));
  const Transform forward = forward_of(arguments, Perspective);
  builder.note_transform(forward);
  return transformed(backward(arguments, forward), arguments, input, size, builder);
}

Planes lower_remap(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Planes& map = builder.image(arguments.value("map"));
  if (map.spec.format.channels() != 2 || map.spec.format.type != SampleType::f32)
    arguments.fail("map", fmt::format("the map is {}, and must be two channels of f32: x and y", map.spec.name()));
  ops::Warp warp{};
  warp.positions = ops::Warp::Positions::map;
  return warped(warp, map.ids, arguments, input, extent_of(map), builder);
}

void check(const Arguments& arguments) {
  check_border(arguments);
  if (arguments.choice<Sampler>("sampler") == Sampler::hardware && filter_of(arguments) == Filter::cubic)
    arguments.fail("sampler", "a texture unit has no cubic filter; use filter=linear or sampler=exact");
}

template <bool Perspective>
void check_warp(const Arguments& arguments) {
  check(arguments);
  backward(arguments, forward_of(arguments, Perspective));
}

StageInfo describe(StageInfo info) {
  info.kind = StageKind::geometry;
  info.parameters.push_back(
      filter_parameter({Filter::nearest, Filter::linear, Filter::cubic}, "nearest, linear or cubic"));
  info = with_border_parameters(std::move(info), Border::constant);
  info.parameters.push_back(alpha_parameter());
  info.parameters.push_back({.name = "sampler",
                             .kind = ParameterKind::word,
                             .help = "hardware uses a texture unit's 8-bit fractions",
                             .default_value = "exact",
                             .named_only = true,
                             .words = sampler_names()});
  return info;
}

std::vector<ParameterInfo> warp_parameters(const char* matrix, const char* source) {
  return {{.name = "matrix", .kind = ParameterKind::matrix, .help = matrix},
          named(side_parameter("width", "by default the input's", false)),
          named(side_parameter("height", "by default the input's", false)),
          {.name = "source", .kind = ParameterKind::matrix, .help = source, .named_only = true},
          {.name = "target",
           .kind = ParameterKind::matrix,
           .help = "where each goes; more are fitted by least squares",
           .named_only = true}};
}

template <class Options>
Pipeline sampled(std::string_view name, std::vector<Argument> arguments, const Options& options) {
  arguments.insert(arguments.end(), {filter_argument(options.filter),
                                     alpha_argument(options.alpha),
                                     {"sampler", word_for(options.sampler, sampler_names())}});
  return bordered(name, std::move(arguments), options);
}

Pipeline warp(std::string_view name, const WarpOptions& options) {
  return sampled(name,
                 {{"matrix", options.matrix},
                  {"width", options.width},
                  {"height", options.height},
                  {"source", options.source},
                  {"target", options.target}},
                 options);
}

GridEffect rotate_effect(const Arguments& arguments) {
  return std::abs(std::fmod(arguments.number("degrees"), 180)) == 90 ? GridEffect::turns_upright : GridEffect::turns;
}

}  // namespace

Stage rotate_stage() {
  return {
      describe(
          {.name = "rotate",
           .help =
               "Turns the image anticlockwise about its centre. Quarter turns that keep pixels on the grid only copy.",
           .parameters = {{.name = "degrees", .help = "any angle", .required = true},
                          flag_parameter("expand", "true makes the result large enough for the corners", false)},
           .examples = {"rotate(10)", "rotate(90, expand=true)", "rotate(-90, border=symmetric)",
                        "rotate(200.5, filter=cubic, fill=30%)", "rotate(45, filter=nearest, border=wrap)"}}),
      lower_rotate, rotate_effect, check, Stage::Reads::labels};
}

Stage warp_affine_stage() {
  return {describe(
              {.name = "warp_affine",
               .help = "Applies an affine transform, given as a matrix or as pairs of points.",
               .parameters = warp_parameters("2 rows of 3, from input to output", "3 or more [x, y] in the input"),
               .examples =
                   {"warp_affine([[1.1, 0.2, -3], [-0.1, 0.9, 4.5]], border=replicate, alpha=independent)",
                    "warp_affine([[0.04, 0, 0], [0.01, 0.1, 0]], width=50, height=21, border=reflect101)",
                    "warp_affine(source=[[0, 0], [9, 0], [0, 9]], target=[[2, 1], [30, 4], [-3, 25]], filter=cubic)"}}),
          lower_warp<false>, GridEffect::warps, check_warp<false>, Stage::Reads::labels};
}

Stage warp_perspective_stage() {
  return {
      describe(
          {.name = "warp_perspective",
           .help = "Applies a projective transform, given as a matrix or as pairs of points.",
           .parameters = warp_parameters("3 rows of 3, from input to output", "4 or more [x, y] in the input"),
           .examples = {"warp_perspective([[1, 0.1, 2], [0, 1.2, -1], [0.001, 0.0005, 1]])",
                        "warp_perspective([[1, 0, 0], [0, 1, 0], [0.03125, 0, 1]], width=70, height=40, border=wrap)",
                        "warp_perspective(source=[[5, 3], [55, 6], [50, 44], [2, 40]], target=[[0, 0], [48, 0], [48, "
                        "32], [0, 32]])"}}),
      lower_warp<true>, GridEffect::warps, check_warp<true>, Stage::Reads::labels};
}

Stage remap_stage() {
  const std::string map = "map = color(graya) | convert(f32, scale=[0.2, 0], offset=[-3, 0.9]); ";
  return {describe({.name = "remap",
                    .help = "Takes each pixel from the position that a map holds. The result has the map's size, and "
                            "the fill where a position is not finite.",
                    .parameters = {{.name = "map",
                                    .kind = ParameterKind::image,
                                    .help = "two channels of f32: x and y in the input",
                                    .required = true}},
                    .examples = {map + "remap(map)", map + "remap(map, filter=cubic, border=symmetric)"}}),
          lower_remap, GridEffect::warps, check, Stage::Reads::labels};
}

}  // namespace core

Pipeline rotate(const RotateOptions& options) {
  return core::sampled("rotate", {{"degrees", options.degrees}, core::flag_argument("expand", options.expand)},
                       options);
}

Pipeline warp_affine(const WarpOptions& options) { return core::warp("warp_affine", options); }

Pipeline warp_perspective(const WarpOptions& options) { return core::warp("warp_perspective", options); }

Pipeline remap(const Value& map, const RemapOptions& options) {
  return core::sampled("remap", {{"map", map}}, options);
}

}  // namespace pixlane
