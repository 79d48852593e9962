// The stages that combine an image with a number or with another image.
#include <fmt/core.h>
#include <algorithm>

#include "api/program/sample_types.hpp"
#include "api/stages/channels.hpp"
#include "pixlane/advice.hpp"

namespace pixlane {
namespace core {
namespace {

// The other image's plane for each colour channel of the input.
std::vector<PlaneId> other_planes(const Arguments& arguments, const Planes& input, const Planes& other) {
  const bool is_one_pixel = other.spec.width == 1 && other.spec.height == 1;
  if (!is_one_pixel && (other.spec.width != input.spec.width || other.spec.height != input.spec.height)) {
    arguments.fail("other", fmt::format("the images differ in size: {}x{} here, and the other is {}x{}",
                                        input.spec.width, input.spec.height, other.spec.width, other.spec.height));
  }
  const Format format = input.spec.format;
  const Format others = other.spec.format;
  const int colors = colors_of(others.rgb_first && !format.is_bands() ? as_colors(arguments, other) : other);
  std::vector<PlaneId> planes(other.ids.begin(), other.ids.begin() + colors);
  if (is_blue_first(other) != is_blue_first(input)) std::ranges::reverse(planes);
  // A file that cannot mark bands, such as NPY, has its last one taken for alpha.
  if (format.is_bands() && others.has_alpha() && others.channels() == format.channels())
    planes.push_back(other.ids.back());
  if (planes.size() > 1 && std::ssize(planes) != colors_of(input)) {
    const std::string or_here =
        planes.size() == 3 ? fmt::format(", or {} on this one", advice::stages_to_rgb(format)) : "";
    arguments.fail("other", fmt::format("the other image is {} and this one is {}; put {} on the other{}",
                                        others.name(), format.name(), advice::stages_to_gray(others), or_here));
  }
  planes.resize(colors_of(input), planes[0]);
  return planes;
}

// Applies `operation` to each colour channel and its counterpart. Percentages are shares of `whole`.
Planes combine(const PointOperation& operation, const Arguments& arguments, const Planes& input, SampleType type,
               double whole, StageBuilder& builder) {
  std::vector<PlaneId> others;
  if (arguments.value("other").image()) {
    others = other_planes(arguments, input, builder.image(arguments.value("other")));
    for (PlaneId& plane : others) plane = builder.spread(plane, builder.extent_of(input.ids[0]));
  } else {
    for (const double number : arguments.per_channel("other", colors_of(input), whole)) {
      // A number that is a sample keeps the operation in the samples' own type.
      others.push_back(
          builder.constant(number, as_sample(number, type) == number ? type : SampleType::f32, input.ids[0]));
    }
  }
  return map_colors(input, type, builder,
                    [&](PlaneId plane, int c) { return builder.map(operation, {plane, others[c]}, type); });
}

template <class Operation>
Planes lower_plain(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  return combine(Operation{}, arguments, input, result_type(arguments, input), full_scale(input.spec.format.type),
                 builder);
}

template <class Operation>
Planes lower_on_one_scale(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  builder.expect_same_scale(arguments.value("other"));
  return lower_plain<Operation>(arguments, input, builder);
}

Planes lower_multiply(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  builder.note_own_scale();
  const Value& other = arguments.value("other");
  const double usual = other.image() ? 1 / full_scale(builder.image(other).spec.format.type) : 1;
  const auto scale = static_cast<float>(arguments.has("scale") ? arguments.number("scale") : usual);
  return combine(ops::Multiply{{}, scale}, arguments, input, result_type(arguments, input), 1, builder);
}

Planes lower_divide(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  builder.note_own_scale();
  const SampleType type = result_type(arguments, input);
  const double usual = arguments.value("other").image() ? full_scale(type) : 1;
  const auto scale = static_cast<float>(arguments.has("scale") ? arguments.number("scale") : usual);
  return combine(ops::Divide{{}, scale, type == SampleType::f32 ? 0 : 1}, arguments, input, type, 1, builder);
}

Planes lower_blend(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  builder.expect_same_scale(arguments.value("other"));
  const double weight = arguments.number("weight");
  const SampleType type = input.spec.format.type;
  return combine(ops::WeightedSum{{}, static_cast<float>(1 - weight), static_cast<float>(weight)}, arguments, input,
                 type, full_scale(type), builder);
}

ParameterInfo other_parameter() {
  return {.name = "other",
          .kind = ParameterKind::operand,
          .help =
              "a number, or an image of the same size or of one pixel, and any sample type; one channel applies to "
              "every channel",
          .required = true};
}

// `scale_help` is null for a stage without a scale.
StageInfo describe(const std::string& name, const char* help, const char* scale_help = nullptr) {
  StageInfo info{.name = name,
                 .help = help,
                 .parameters = {other_parameter()},
                 .examples = {name + "(3)", name + "(0.75)", fmt::format("blur = box(3); {}(blur)", name),
                              fmt::format("luma = gray | convert(u16); {}(luma, type=f32)", name)}};
  if (scale_help != nullptr) info.parameters.push_back({.name = "scale", .help = scale_help, .named_only = true});
  info.parameters.push_back(type_parameter());
  return info;
}

Pipeline plain(const char* name, const Value& other, const ArithmeticOptions& options) {
  return stage(name, {{"other", other}, {"type", type_value(options.type)}});
}

Pipeline scaled(const char* name, const Value& other, const ProductOptions& options) {
  return stage(name, {{"other", other}, {"scale", options.scale}, {"type", type_value(options.type)}});
}

}  // namespace

Stage add_stage() { return {describe("add", "v + other."), lower_on_one_scale<ops::Add>, GridEffect::none}; }

Stage subtract_stage() {
  return {describe("subtract", "v - other."), lower_on_one_scale<ops::Subtract>, GridEffect::none};
}

Stage absdiff_stage() {
  return {describe("absdiff", "The magnitude of v - other."), lower_on_one_scale<ops::AbsoluteDifference>,
          GridEffect::none};
}

Stage minimum_stage() {
  return {describe("minimum", "The lesser of v and other; NaN if either is."), lower_plain<ops::Minimum>,
          GridEffect::none};
}

Stage maximum_stage() {
  return {describe("maximum", "The greater of v and other; NaN if either is."), lower_plain<ops::Maximum>,
          GridEffect::none};
}

Stage multiply_stage() {
  return {describe("multiply", "scale * v * other. Here 50% is the number 0.5.",
                   "by default 1 with a number, and 1 / its full scale with an image"),
          lower_multiply, GridEffect::none};
}

Stage divide_stage() {
  return {describe("divide", "scale * v / other. An integer result is 0 where other is. Here 50% is the number 0.5.",
                   "by default 1 with a number, and the result's full scale with an image"),
          lower_divide, GridEffect::none};
}

Stage blend_stage() {
  return {{.name = "blend",
           .help = "(1 - weight) * v + weight * other.",
           .parameters = {other_parameter(), {.name = "weight", .help = "the share of other", .default_value = 0.5}},
           .examples = {"blend(100%, 0.2)", "negative = invert; blend(negative, weight=0.3)"}},
          lower_blend,
          GridEffect::none};
}

}  // namespace core

Pipeline add(const Value& other, const ArithmeticOptions& options) { return core::plain("add", other, options); }
Pipeline subtract(const Value& other, const ArithmeticOptions& options) {
  return core::plain("subtract", other, options);
}
Pipeline absdiff(const Value& other, const ArithmeticOptions& options) {
  return core::plain("absdiff", other, options);
}
Pipeline minimum(const Value& other, const ArithmeticOptions& options) {
  return core::plain("minimum", other, options);
}
Pipeline maximum(const Value& other, const ArithmeticOptions& options) {
  return core::plain("maximum", other, options);
}
Pipeline multiply(const Value& other, const ProductOptions& options) {
  return core::scaled("multiply", other, options);
}
Pipeline divide(const Value& other, const ProductOptions& options) { return core::scaled("divide", other, options); }
Pipeline blend(const Value& other, const BlendOptions& options) {
  return stage("blend", {{"other", other}, {"weight", options.weight}});
}

}  // namespace pixlane
