// The stage `median`.
#include <fmt/core.h>

#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Stencil stencil = with_border({Median{}, arguments.window("size")}, arguments, input);
  // Memory for one window, and for the pixels round it, has to be within reach of every thread.
  constexpr int most_samples = 1 << 24;
  if (const int samples = stencil.window.width * stencil.window.height; samples > most_samples)
    arguments.fail("size", fmt::format("the window has {} pixels; the limit is {}", samples, most_samples));
  return stencil.window == Size{1, 1} ? input : builder.stencil(stencil, input, input.spec.format.type);
}

}  // namespace

Stage median_stage() {
  return {
      describe_stencil(
          {.name = "median",
           .help = "The exact median of a window, per channel.",
           .parameters = {{.name = "size", .kind = ParameterKind::window, .help = "the window", .default_value = 3}},
           .examples = {"median", "median(5, border=reflect101)", "median([7, 3], fill=50%)",
                        "median([1, 9], border=wrap)"}}),
      lower, GridEffect::none, check_border};
}

}  // namespace core

Pipeline median(const MedianOptions& options) { return core::bordered("median", {{"size", options.size}}, options); }

}  // namespace pixlane
