// The stage `jacobi`.
#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  // A fifth of a whole number is never near a tie, so floats give the exactly rounded mean of integer samples.
  const Dense cross{{0, 0.2F, 0, 0.2F, 0.2F, 0.2F, 0, 0.2F, 0}};
  const Stencil stencil = with_variants(with_border({cross, {3, 3}}, arguments, input));
  return repeat(stencil, arguments.integer("iterations"), input, builder);
}

}  // namespace

Stage jacobi_stage() {
  return {describe_stencil({.name = "jacobi",
                            .help = "The mean of a pixel and its four neighbours, rounded each time.",
                            .parameters = {iterations_parameter()},
                            .examples = {"jacobi", "jacobi(4, fill=100%)", "jacobi(3, border=wrap)"}}),
          lower, GridEffect::none, check_border};
}

}  // namespace core

Pipeline jacobi(const JacobiOptions& options) {
  return core::bordered("jacobi", {{"iterations", options.iterations}}, options);
}

}  // namespace pixlane
