// The stage `box`.
#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Stencil stencil = with_variants(with_border({Box{}, arguments.window("size")}, arguments, input));
  return stencil.window == Size{1, 1} ? input : builder.stencil(stencil, input, input.spec.format.type);
}

}  // namespace

Stage box_stage() {
  return {describe_stencil(
              {.name = "box",
               .help = "The mean of a window, exactly rounded for integers. Its cost does not grow with its size.",
               .parameters = {{.name = "size", .kind = ParameterKind::window, .help = "the window", .required = true}},
               .examples = {"box(3)", "box(5, border=wrap)", "box([7, 1], border=symmetric)", "box([3, 31], fill=50%)",
                            "box([41, 35], border=reflect101)"}}),
          lower, GridEffect::none, check_border};
}

}  // namespace core

Pipeline box(const BoxOptions& options) { return core::bordered("box", {{"size", options.size}}, options); }

}  // namespace pixlane
