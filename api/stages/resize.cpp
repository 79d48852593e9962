// The stages `resize` and `letterbox`.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "api/stages/frames.hpp"
#include "api/stages/geometry.hpp"
#include "api/stages/transforms.hpp"

namespace pixlane {
namespace core {
namespace {

const std::vector<std::string>& fit_names() {
  static const auto& names = lasting_words({"stretch", "inside", "cover"});
  return names;
}

const std::vector<std::string>& anchor_names() {
  static const auto& names = lasting_words(
      {"center", "top_left", "top", "top_right", "left", "right", "bottom_left", "bottom", "bottom_right"});
  return names;
}

// The side that is to `side` as `to` is to `from`.
double in_proportion(std::int64_t side, std::int64_t to, std::int64_t from) {
  return static_cast<double>(std::max<std::int64_t>((2 * side * to + from) / (2 * from), 1));
}

std::pair<double, double> fitted(Size from, Size box, Fit fit) {
  if (fit == Fit::stretch) return {box.width, box.height};
  const bool box_is_narrower = std::int64_t{box.width} * from.height <= std::int64_t{box.height} * from.width;
  if (box_is_narrower == (fit == Fit::inside)) return {box.width, in_proportion(from.height, box.width, from.width)};
  return {in_proportion(from.width, box.height, from.height), box.height};
}

std::pair<double, double> wanted_size(const Arguments& arguments, Size from, const StageBuilder& builder) {
  const auto fit = arguments.choice<Fit>("fit");
  if (arguments.has("like")) return fitted(from, extent_of(builder.image(arguments.value("like"))), fit);
  if (arguments.has("scale")) {
    const auto scaled = [&](int side) { return std::max(std::floor(side * arguments.number("scale") + 0.5), 1.0); };
    return {scaled(from.width), scaled(from.height)};
  }
  if (arguments.has("shorter")) {
    const auto cut = [&](std::int64_t side) {
      const std::int64_t truncated = side * arguments.integer("shorter") / std::min(from.width, from.height);
      return static_cast<double>(truncated);
    };
    const double longer = std::max(cut(from.width), cut(from.height));
    if (!arguments.has("max") || longer <= arguments.number("max")) return {cut(from.width), cut(from.height)};
    // Torchvision shrinks the size that it has just truncated, and truncates again.
    const double most = arguments.number("max");
    const double shorter = std::max(std::floor(most * arguments.number("shorter") / longer), 1.0);
    return from.width <= from.height ? std::pair(shorter, most) : std::pair(most, shorter);
  }
  const int width = arguments.integer("width");
  const int height = arguments.integer("height");
  if (!arguments.has("height")) return {width, in_proportion(from.height, width, from.width)};
  if (!arguments.has("width")) return {in_proportion(from.width, height, from.height), height};
  return fitted(from, {width, height}, fit);
}

// Rounding the fraction up keeps an exact boundary from falling short.
ops::Move::Axis nearest(int from, int to) {
  const ops::u64 divisor = 2 * static_cast<ops::u64>(to);
  const __uint128_t rest = static_cast<__uint128_t>(from % divisor) << 64;
  return {.step = static_cast<int>(from / divisor), .fraction = static_cast<ops::u64>((rest + divisor - 1) / divisor)};
}

// `type` is that of the image, whose planes may have become floats for the sake of its alpha.
Resample with_arithmetic_for(Resample resample, SampleType type, bool weighted) {
  using enum Resample::Arithmetic;
  // More taps than this could cost a sum of floats a level of a 16-bit sample.
  constexpr int most_float_taps = 64;
  const bool integers = type != SampleType::f32;
  resample.arithmetic =
      std::max(resample.across.most_taps(), resample.down.most_taps()) <= most_float_taps ? floats : doubles;
  if (resample.across.filter == ResampleAxis::Filter::area && integers) {
    // Up to here a float holds every sum, and tells every mean from the nearest tie.
    const double most_parts = type == SampleType::u8 ? 16384 : 64;
    const double parts = static_cast<double>(resample.across.whole_total()) * resample.down.whole_total();
    if (parts > most_parts) resample.arithmetic = doubles;
    resample.exact = !weighted;
  } else if (type == SampleType::u8 && !weighted) {
    resample.arithmetic = fixed;
  }
  return resample;
}

Planes resized(const Arguments& arguments, const Planes& input, Size size, bool antialias, StageBuilder& builder) {
  const Size from = extent_of(input);
  const Filter filter = filter_of(arguments);
  if (const Format format = input.spec.format; format.is_camera()) {
    return on_planes(input, size, builder, [&](const Planes& part, bool is_chroma) {
      Planes made = resized(arguments, part, is_chroma ? chroma_size(size, format) : size, antialias, builder);
      if (made.ids == part.ids || filter == Filter::nearest) return made;
      for (PlaneId& plane : made.ids) plane = nearest_stored(plane, format, builder);
      return made;
    });
  }
  builder.note_resized(size);
  if (size == from) return input;
  refuse_interpolating_labels(arguments, input);
  if (filter == Filter::nearest) {
    const ops::Move move{nearest(from.width, size.width), nearest(from.height, size.height), true};
    return builder.reshaped(Gather{.rule = move, .fills = std::vector<float>(input.ids.size())}, input, size);
  }
  using Kind = ResampleAxis::Filter;
  const Kind kind = filter == Filter::linear    ? Kind::linear
                    : filter == Filter::cubic   ? Kind::cubic
                    : filter == Filter::lanczos ? Kind::lanczos
                                                : Kind::area;
  const bool weighted = weighs_by_alpha(arguments, input);
  const auto between = [&](Size a, Size b) {
    return with_arithmetic_for({{kind, a.width, b.width, antialias}, {kind, a.height, b.height, antialias}},
                               input.spec.format.type, weighted);
  };
  const Resample resample = between(from, size);
  const auto apply = [&](const Planes& image) { return builder.reshaped(resample, image, size); };
  if (weighted) return weighted_by_alpha(input, builder, apply);
  // Pillow turns to columns first for so tall an image. Each pass rounds, so the order shows in the bytes.
  const bool columns_first = resample.arithmetic == Resample::Arithmetic::fixed &&
                             from.height > std::int64_t{100} * from.width && size.height < from.height &&
                             size.width != from.width;
  if (!columns_first) return apply(input);
  const Size middle{from.width, size.height};
  return builder.reshaped(between(middle, size), builder.reshaped(between(from, middle), input, middle), size);
}

Planes lower_resize(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Size from = builder.size_before_shrinking(input);
  auto [width, height] = wanted_size(arguments, from, builder);
  if (!arguments.flag("enlarge")) {
    width = std::min<double>(width, from.width);
    height = std::min<double>(height, from.height);
  }
  builder.note_transform(scaling(width / input.spec.width, height / input.spec.height));
  return resized(arguments, input, checked_size(arguments, width, height), arguments.flag("antialias"), builder);
}

ParameterInfo resize_filter(std::string help) {
  return filter_parameter({Filter::nearest, Filter::linear, Filter::cubic, Filter::lanczos, Filter::area},
                          std::move(help));
}

void check_resize(const Arguments& arguments) {
  if (arguments.has_lone_value()) {
    arguments.fail(fmt::format("one number is ambiguous; say width={0}, height={0} or shorter={0}, or give both sides",
                               arguments.integer("width")));
  }
  const bool both = arguments.has("width") && arguments.has("height");
  const auto given = std::ranges::count_if(std::array{"width", "height", "shorter", "scale", "like"},
                                           [&](const char* name) { return arguments.has(name); });
  if (given != (both ? 2 : 1))
    arguments.fail("give both sides, or just one of width=, height=, shorter=, scale= and like=");
  if (arguments.has("max") && !arguments.has("shorter"))
    arguments.fail("max", "it goes with shorter=; to fit inside a size, give both sides and fit=inside");
  if (arguments.has("scale") && arguments.number("scale") == 0)
    arguments.fail("scale", "the result would have no pixels");
  if (arguments.choice<Fit>("fit") != Fit::stretch && !both && !arguments.has("like"))
    arguments.fail("fit", "it needs both sides, or like=; one side alone keeps the aspect ratio anyway");
}

Planes lower_letterbox(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Size box = checked_size(arguments, arguments.number("width"), arguments.number("height"));
  const auto [width, height] = fitted(builder.size_before_shrinking(input), box, Fit::inside);
  const Size size = checked_size(arguments, width, height);
  const Gather border{.rule = {}, .border = Border::constant, .fills = fills_of(arguments, input.spec.format)};
  const std::string& anchor = arguments.word("anchor");
  const auto offset = [](int spare, bool first, bool last) { return first ? 0 : last ? spare : spare / 2; };
  const int left = offset(box.width - size.width, anchor.ends_with("left"), anchor.ends_with("right"));
  const int top = offset(box.height - size.height, anchor.starts_with("top"), anchor.starts_with("bottom"));
  builder.note_transform({width / input.spec.width, 0, 1.0 * left, 0, height / input.spec.height, 1.0 * top, 0, 0, 1});
  return placed(resized(arguments, input, size, arguments.flag("antialias"), builder), left, top, box, border, builder);
}

// A side that `resize` derives keeps the pixels' shape, though it is rounded.
GridEffect resize_effect(const Arguments& arguments) {
  const bool has_box = arguments.has("like") || (arguments.has("width") && arguments.has("height"));
  return has_box && arguments.choice<Fit>("fit") == Fit::stretch ? GridEffect::stretches : GridEffect::scales;
}

}  // namespace

Stage resize_stage() {
  return {
      {.name = "resize",
       .kind = StageKind::geometry,
       .help =
           "Resamples to another size: give both sides, or just one of width, height, shorter, scale and like. A "
           "derived side rounds to nearest, and is at least 1. On u8 without alpha, linear, cubic and lanczos equal "
           "Pillow 12 byte for byte.",
       .parameters =
           {side_parameter("width", "in pixels", false),
            side_parameter("height", "in pixels", false),
            named(side_parameter("shorter", "the shorter side; the other is truncated, as in torchvision", false)),
            {.name = "scale", .help = "a factor for both sides", .named_only = true, .minimum = 0},
            {.name = "like", .kind = ParameterKind::image, .help = "an image of the size wanted", .named_only = true},
            {.name = "fit",
             .kind = ParameterKind::word,
             .help = "inside and cover keep the aspect ratio, within or around both sides",
             .default_value = "stretch",
             .named_only = true,
             .words = fit_names()},
            flag_parameter("enlarge", "false lets no side grow", true),
            resize_filter("nearest, linear, cubic (a = -0.5), lanczos (3 lobes) or area, the exact mean"),
            flag_parameter("antialias", "whether linear, cubic and lanczos widen when they shrink", true),
            alpha_parameter(),
            named(
                side_parameter("max", "with shorter: the most that the longer side may be, as in torchvision", false))},
       .examples = {"resize(scale=0.37)", "resize(101, 37, filter=cubic)",
                    "resize(scale=2.3, filter=lanczos, alpha=independent)", "resize(scale=0.25, filter=area)",
                    "resize(40, 30, fit=inside, filter=area)", "resize(57, 90, filter=nearest)",
                    "resize(3, 2, antialias=false)", "resize(shorter=40, max=50)", "color(nv12) | resize(scale=0.6)",
                    "color(p010) | resize(70, 45, filter=cubic)"}},
      lower_resize,
      resize_effect,
      check_resize,
      Stage::Reads::any_planes,
      true};
}

Stage letterbox_stage() {
  return {{.name = "letterbox",
           .kind = StageKind::geometry,
           .help = "Resizes to fit inside a size, and puts the result on the fill.",
           .parameters = {side_parameter("width", "in pixels", true),
                          side_parameter("height", "in pixels", true),
                          resize_filter("as in resize"),
                          {.name = "fill",
                           .kind = ParameterKind::levels,
                           .help = "the bars' value; by default 0",
                           .named_only = true},
                          alpha_parameter(),
                          flag_parameter("antialias", "as in resize", true),
                          {.name = "anchor",
                           .kind = ParameterKind::word,
                           .help = "where the image goes; at the centre, an odd pixel goes to the right or the bottom",
                           .default_value = "center",
                           .named_only = true,
                           .words = anchor_names()}},
           .examples = {"letterbox(64, 48, fill=114)", "letterbox(32, 40, antialias=false, anchor=top_left)",
                        "letterbox(96, 96, filter=cubic) | convert(f16) | layout(planar)"}},
          lower_letterbox,
          GridEffect::warps,
          nullptr,
          Stage::Reads::any_planes};
}

}  // namespace core

Pipeline resize(const ResizeOptions& options) {
  return stage("resize", {{"width", options.width},
                          {"height", options.height},
                          {"shorter", options.shorter},
                          {"scale", options.scale},
                          {"like", options.like},
                          {"fit", core::word_for(options.fit, core::fit_names())},
                          core::flag_argument("enlarge", options.enlarge),
                          core::filter_argument(options.filter),
                          core::flag_argument("antialias", options.antialias),
                          core::alpha_argument(options.alpha),
                          {"max", options.max}});
}

Pipeline letterbox(const LetterboxOptions& options) {
  return stage("letterbox", {{"width", options.width},
                             {"height", options.height},
                             core::filter_argument(options.filter),
                             {"fill", options.fill},
                             core::alpha_argument(options.alpha),
                             core::flag_argument("antialias", options.antialias),
                             {"anchor", core::word_for(options.anchor, core::anchor_names())}});
}

}  // namespace pixlane
