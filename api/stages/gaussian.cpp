// The stages `gaussian` and `unsharp`.
#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

Stencil blur(const Arguments& arguments, const Planes& input, Size window) {
  const double sigma = arguments.number("sigma");
  return with_border({Separable{bell(sigma, window.width), bell(sigma, window.height)}, window}, arguments, input);
}

void check(const Arguments& arguments) {
  if (arguments.number("sigma") == 0) arguments.fail("sigma", "sigma must be above 0");
  check_border(arguments);
}

Planes lower_gaussian(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Size window = arguments.has("size") ? arguments.window("size") : window_for(arguments.number("sigma"));
  return builder.stencil(with_variants(blur(arguments, input, window)), input, input.spec.format.type);
}

Planes lower_unsharp(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Planes blurred =
      builder.stencil(blur(arguments, input, window_for(arguments.number("sigma"))), input, SampleType::f32);
  const ops::Sharpen sharpen{{}, static_cast<float>(arguments.number("amount"))};
  Planes output = input;
  for (std::size_t c = 0; c < input.ids.size(); ++c)
    output.ids[c] = builder.map(sharpen, {input.ids[c], blurred.ids[c]}, input.spec.format.type);
  return output;
}

}  // namespace

Stage gaussian_stage() {
  return {
      describe_stencil(
          {.name = "gaussian",
           .help = "A Gaussian blur, sampled and normalised.",
           .parameters =
               {{.name = "sigma", .help = "in pixels; above 0", .required = true, .minimum = 0, .maximum = max_sigma},
                {.name = "size", .kind = ParameterKind::window, .help = "by default 2 * ceil(3 * sigma) + 1"}},
           .examples = {"gaussian(1, 5)", "gaussian(2.5, 15, border=reflect101)", "gaussian(2, [1, 9], fill=40%)",
                        "gaussian(7, border=wrap)"}}),
      lower_gaussian, GridEffect::none, check};
}

Stage unsharp_stage() {
  return {describe_stencil({.name = "unsharp",
                            .help = "Sharpens: v + amount * (v - blur), where the Gaussian blur is not rounded first.",
                            .parameters = {{.name = "sigma",
                                            .help = "of the blur, in pixels; above 0",
                                            .default_value = 1,
                                            .minimum = 0,
                                            .maximum = max_sigma},
                                           {.name = "amount", .help = "the strength", .default_value = 1}},
                            .examples = {"unsharp", "unsharp(sigma=1.5, amount=0.8, border=symmetric)"}}),
          lower_unsharp, GridEffect::none, check};
}

}  // namespace core

Pipeline gaussian(const GaussianOptions& options) {
  return core::bordered("gaussian", {{"sigma", options.sigma}, {"size", options.size}}, options);
}

Pipeline unsharp(const UnsharpOptions& options) {
  return core::bordered("unsharp", {{"sigma", options.sigma}, {"amount", options.amount}}, options);
}

}  // namespace pixlane
