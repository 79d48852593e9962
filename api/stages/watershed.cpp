// The stage `watershed`.
#include "api/stages/objects.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  std::vector<PlaneId> planes{Operand(arguments, input, builder).samples(),
                              Operand(arguments, input, builder, "markers").labels(ops::LabelCheck::Reader::watershed)};
  if (arguments.has("mask")) planes.push_back(Operand(arguments, input, builder, "mask").mask());
  builder.note_own_scale();
  return from_whole_image(arguments, ops::Watershed{{}, is_diagonal(arguments)}, planes, sized_like(input, gray32s),
                          builder);
}

}  // namespace

Stage watershed_stage() {
  return {
      {.name = "watershed",
       .kind = StageKind::objects,
       .help = "Floods the input, as heights, from markers, and gives each pixel the label that reaches it, as i32.",
       .parameters =
           {{.name = "markers", .kind = ParameterKind::image, .help = "labels, and 0 between them", .required = true},
            {.name = "mask",
             .kind = ParameterKind::image,
             .help = "the flood stays inside it, and the result is 0 elsewhere",
             .named_only = true},
            named(connectivity_parameter(4))},
       .examples = {"page = gray; seeds = page | peaks(4) | label; page | invert | watershed(seeds)",
                    "seeds = threshold(99%) | label; inside = threshold(30%); watershed(seeds, mask=inside)",
                    "seeds = peaks(9) | label; median(5) | threshold(50%) | watershed(seeds, connectivity=8)"}},
      lower,
      GridEffect::none,
      check_connectivity,
      Stage::Reads::labels};
}

}  // namespace core

Pipeline watershed(const Value& markers, const WatershedOptions& options) {
  return stage("watershed", {{"markers", markers}, {"mask", options.mask}, {"connectivity", options.connectivity}});
}

}  // namespace pixlane
