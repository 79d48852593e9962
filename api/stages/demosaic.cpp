// The stage `demosaic`.
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  require_gray(arguments, input, true);
  const auto red = static_cast<int>(arguments.word("pattern").find('r'));
  const Gather gather{ops::Demosaic{red % 2, red / 2}, Border::reflect101, {0}};
  return with_planes(input, ColorModel::rgb,
                     builder.node(gather, input.ids, 3, input.spec.format.type, extent_of(input)));
}

}  // namespace

Stage demosaic_stage() {
  return {
      {.name = "demosaic",
       .kind = StageKind::stencil,
       .help = "RGB from a Bayer mosaic of gray u8 or u16 samples, bilinearly. The mosaic is mirrored past its edge.",
       .parameters = {{.name = "pattern",
                       .kind = ParameterKind::word,
                       .help = "the colours of the top left 2x2 pixels",
                       .required = true,
                       .words = {"rggb", "bggr", "grbg", "gbrg"}}},
       .examples = {"demosaic(rggb)", "demosaic(gbrg) | color(bgra)"}},
      lower,
      GridEffect::none};
}

}  // namespace core

Pipeline demosaic(Bayer pattern) {
  return stage("demosaic", {{"pattern", core::word_for(pattern, find_stage("demosaic").parameters[0].words)}});
}

}  // namespace pixlane
