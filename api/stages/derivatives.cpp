// The stages `sobel` and `laplacian`.
#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

const std::vector<std::string>& axis_names() {
  static const auto& names = lasting_words({"x", "y", "magnitude"});
  return names;
}

SampleType signed_type(const Planes& input) {
  return input.spec.format.type == SampleType::u8 ? SampleType::i16 : SampleType::f32;
}

Planes lower_sobel(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const auto gradient = [&](Axis axis) {
    Separable filter{.across = {-1, 0, 1}, .down = {1, 2, 1}};
    if (axis == Axis::y) std::swap(filter.across, filter.down);
    return builder.stencil(with_border({filter, {3, 3}}, arguments, input), input, signed_type(input));
  };
  const auto axis = arguments.choice<Axis>("axis");
  if (axis != Axis::magnitude) return gradient(axis);
  Planes output = gradient(Axis::x);
  const Planes down = gradient(Axis::y);
  for (std::size_t c = 0; c < output.ids.size(); ++c)
    output.ids[c] = builder.map(ops::Magnitude{}, {output.ids[c], down.ids[c]}, signed_type(input));
  return output;
}

Planes lower_laplacian(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Dense filter{{0, 1, 0, 1, -4, 1, 0, 1, 0}};
  return builder.stencil(with_border({filter, {3, 3}}, arguments, input), input, signed_type(input));
}

}  // namespace

Stage sobel_stage() {
  return {describe_stencil({.name = "sobel",
                            .help = "The 3x3 Sobel gradient, unscaled. u8 gives i16; other types give f32.",
                            .parameters = {{.name = "axis",
                                            .kind = ParameterKind::word,
                                            .help = "the direction, or the Euclidean length of both",
                                            .default_value = "magnitude",
                                            .words = axis_names()}},
                            .examples = {"sobel", "sobel(x)", "sobel(y, border=reflect101)"}}),
          lower_sobel, GridEffect::none, check_border};
}

Stage laplacian_stage() {
  return {describe_stencil(
              {.name = "laplacian",
               .help = "The sum of the four neighbours, less four times the pixel. u8 gives i16; other types give f32.",
               .examples = {"laplacian", "laplacian(border=constant)"}}),
          lower_laplacian, GridEffect::none, check_border};
}

}  // namespace core

Pipeline sobel(const SobelOptions& options) {
  return core::bordered("sobel", {{"axis", core::word_for(options.axis, core::axis_names())}}, options);
}

Pipeline laplacian(const BorderOptions& options) { return core::bordered("laplacian", {}, options); }

}  // namespace pixlane
