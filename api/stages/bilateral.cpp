// The stage `bilateral`.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const double sigma = arguments.number("sigma_space");
  const Size window = arguments.has("size") ? arguments.window("size") : window_for(sigma);
  // exp(-d^2 / (2 sigma^2)) is 2^-(d * this)^2. The bound keeps products with 0 from becoming NaN.
  const auto steepness = [](double width, double most) {
    return std::min(std::sqrt(std::numbers::log2e / 2) / width, most);
  };
  const double space = steepness(sigma, 1e6);
  const ops::Bilateral filter{window.width / 2, window.height / 2, static_cast<float>(-space * space),
                              static_cast<float>(steepness(arguments.level("sigma_color", full_scale(type)), 1e38)),
                              type != SampleType::u8};
  return builder.reshaped(with_border(Gather{filter}, arguments, input), input, extent_of(input));
}

void check(const Arguments& arguments) {
  for (const char* name : {"sigma_space", "sigma_color"}) {
    if (arguments.number(name) == 0) arguments.fail(name, "it must be above 0");
  }
  check_border(arguments);
}

}  // namespace

Stage bilateral_stage() {
  return {describe_stencil({.name = "bilateral",
                            .help = "Blurs without crossing edges: a Gaussian over a disk, times a Gaussian of the sum "
                                    "of the channels' absolute differences from the centre.",
                            .parameters = {{.name = "sigma_space",
                                            .help = "in pixels; above 0",
                                            .required = true,
                                            .minimum = 0,
                                            .maximum = max_sigma},
                                           {.name = "sigma_color",
                                            .kind = ParameterKind::level,
                                            .help = "in sample units; above 0",
                                            .required = true,
                                            .minimum = 0},
                                           {.name = "size",
                                            .kind = ParameterKind::window,
                                            .help = "the disk's diameter; by default 2 * ceil(3 * sigma_space) + 1",
                                            .named_only = true}},
                            .examples = {"bilateral(1, 10%)", "bilateral(3, 40%, size=[9, 3], border=symmetric)",
                                         "bilateral(9, 25, size=[3, 71], fill=50%)"}}),
          lower, GridEffect::none, check};
}

}  // namespace core

Pipeline bilateral(const BilateralOptions& options) {
  return core::bordered(
      "bilateral", {{"sigma_space", options.sigma_space}, {"sigma_color", options.sigma_color}, {"size", options.size}},
      options);
}

}  // namespace pixlane
