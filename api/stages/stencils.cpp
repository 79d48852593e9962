// What stencil stages share: borders and iterations.
#include "api/stages/stencils.hpp"

#include <fmt/core.h>

#include "api/src/sample_types.hpp"

namespace pixlane::core {

const std::vector<std::string>& border_names() {
  static const std::vector<std::string> names{"replicate", "reflect101", "symmetric", "wrap", "constant"};
  return names;
}

StageInfo describe_stencil(StageInfo info) {
  info.kind = StageKind::stencil;
  info.parameters.push_back({.name = "border",
                             .kind = ParameterKind::word,
                             .help = "what lies past the edge; by default replicate, or constant if there is a fill",
                             .named_only = true,
                             .words = border_names()});
  info.parameters.push_back({.name = "fill",
                             .kind = ParameterKind::levels,
                             .help = "the constant border's value; by default 0",
                             .named_only = true});
  return info;
}

ParameterInfo iterations_parameter() {
  return {.name = "iterations",
          .kind = ParameterKind::integer,
          .help = "how many times it is applied",
          .default_value = 1,
          .minimum = 1,
          .maximum = 100'000};
}

void check_border(const Arguments& arguments) {
  if (arguments.has("fill") && arguments.has("border") && arguments.word("border") != "constant") {
    arguments.fail("fill",
                   fmt::format("fill implies border=constant; drop it, or drop border={}", arguments.word("border")));
  }
}

Stencil with_border(Stencil stencil, const Arguments& arguments, const Planes& input) {
  const Format format = input.spec.format;
  stencil.fills.assign(format.channels(), 0);
  if (arguments.has("border")) stencil.edge = arguments.choice<ops::Edge>("border");
  if (arguments.has("fill")) {
    stencil.edge = ops::Edge::constant;
    const std::vector<double> fills = arguments.per_channel("fill", format.channels(), full_scale(format.type));
    for (int c = 0; c < format.channels(); ++c) stencil.fills[c] = as_sample(fills[c], format.type);
  }
  return stencil;
}

Planes repeat(const Stencil& stencil, int iterations, Planes image, Builder& builder) {
  for (int i = 0; i < iterations; ++i) {
    builder.next_pass();
    image = builder.stencil(stencil, image, image.spec.format.type);
  }
  return image;
}

}  // namespace pixlane::core
