// The stage `canny`.
#include <algorithm>

#include "api/stages/channels.hpp"
#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  require_gray(arguments, input, false);
  const auto squared = [&](const char* name) {
    const double level = std::min(arguments.level(name, full_scale(SampleType::u8)), 32767.0);
    return static_cast<int>(level * level);
  };
  const auto [low, high] = std::minmax({squared("low"), squared("high")});
  const Size size = extent_of(input);
  const Gather ridges = with_border(Gather{ops::Ridges{size.width, size.height, low, high}}, arguments, input);
  return builder.reshaped(Hysteresis{}, builder.reshaped(ridges, input, size), size);
}

}  // namespace

Stage canny_stage() {
  return {describe_stencil({.name = "canny",
                            .help = "Canny's edges of a gray u8 image, as 255 on 0. It equals OpenCV's with "
                                    "L2gradient, and has no blur of its own.",
                            .parameters = {{.name = "low",
                                            .kind = ParameterKind::level,
                                            .help = "an edge goes on where the Sobel magnitude is above this",
                                            .required = true,
                                            .minimum = 0},
                                           {.name = "high",
                                            .kind = ParameterKind::level,
                                            .help = "an edge starts where it is above this",
                                            .required = true,
                                            .minimum = 0}},
                            .examples = {"gray | gaussian(1.5) | canny(10, 90)", "canny(100, 700)",
                                         "canny(50, 150, border=wrap) | invert"}}),
          lower, GridEffect::none, check_border};
}

}  // namespace core

Pipeline canny(const CannyOptions& options) {
  return core::bordered("canny", {{"low", options.low}, {"high", options.high}}, options);
}

}  // namespace pixlane
