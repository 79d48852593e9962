// The stage `regions`.
#include "api/image/object_table.hpp"
#include "api/stages/objects.hpp"

namespace pixlane {
namespace core {
namespace {

// Enough for most images of things, in a table that is small beside the image.
int usual_room(Size size) {
  return static_cast<int>(std::min<std::int64_t>(std::int64_t{size.width} * size.height / 1024 + 127, max_side - 1));
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  std::vector<PlaneId> planes{Operand(arguments, input, builder).labels(ops::LabelCheck::Reader::regions)};
  ops::Census census{};
  if (arguments.has("intensity")) {
    const Operand intensity(arguments, input, builder, "intensity");
    intensity.refuse_integers();
    planes.insert(planes.end(), intensity.image.ids.begin(), intensity.image.ids.end());
    census.color_code = static_cast<int>(intensity.image.spec.format.color);
  }
  const int room = builder.table_room().value_or(usual_room(extent_of(input)));
  return from_whole_image(arguments, census, planes, object_table_spec(room, static_cast<int>(planes.size()) - 1),
                          builder);
}

}  // namespace

Stage regions_stage() {
  return {{.name = "regions",
           .kind = StageKind::objects,
           .help = "A table with a row for each label that occurs: its area, box, centre, axes and angle.",
           .parameters = {{.name = "intensity",
                           .kind = ParameterKind::image,
                           .help = "adds the mean, min, max and sum of this image under each label"}},
           .examples = {"gray | otsu | label | regions",
                        "gray | box(5) | threshold(55%) | label | regions(intensity=input)",
                        "threshold(45%) | label(4) | regions",
                        "gray | convert(u8) | convert(u8, scale=0.3) | convert(i32, scale=20000000) | regions(input)"},
           .result = ResultKind::objects},
          lower,
          GridEffect::none,
          nullptr,
          Stage::Reads::labels};
}

}  // namespace core

Pipeline regions(const RegionsOptions& options) { return stage("regions", {{"intensity", options.intensity}}); }

}  // namespace pixlane
