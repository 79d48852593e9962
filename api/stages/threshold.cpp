// The stage `threshold`.
#include <cmath>

#include "api/program/sample_types.hpp"
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

// A whole step above the level saturates a byte. Alpha keeps its values.
Planes mask_of_integers(Planes image, const std::vector<double>& levels, StageBuilder& builder) {
  for (std::size_t c = 0; c < image.ids.size(); ++c) {
    const bool is_alpha = c == levels.size();
    const ops::WideAffine above{{}, is_alpha ? 1.0 : 255.0, is_alpha ? 0 : -255 * std::floor(levels[c]), true, false};
    image.ids[c] = builder.cast(builder.map(above, {image.ids[c]}, SampleType::f32), SampleType::u8);
  }
  image.spec.format.type = SampleType::u8;
  return image;
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const std::vector<double> levels = arguments.per_channel("level", colors_of(input), full_scale(type));
  if (type == SampleType::i32) return mask_of_integers(input, levels, builder);
  return map_colors(input, type, builder, [&](PlaneId plane, int c) {
    const double level = type == SampleType::f32 ? levels[c] : std::floor(levels[c]);
    const bool below_every_sample = type != SampleType::f32 && level < as_sample(level, type);
    if (below_every_sample) return builder.constant(full_scale(type), type, plane);
    return builder.map(ops::Greater{}, {plane, builder.constant(level, type, plane)}, type);
  });
}

}  // namespace

Stage threshold_stage() {
  return {{.name = "threshold",
           .help = "Full scale where v > level, else 0. Of i32 it gives a mask, as u8.",
           .parameters = {{.name = "level",
                           .kind = ParameterKind::levels,
                           .help = "the greatest value that gives 0",
                           .required = true}},
           .examples = {"threshold(50%)", "threshold(-1)"}},
          lower,
          GridEffect::none,
          nullptr,
          Stage::Reads::labels};
}

}  // namespace core

Pipeline threshold(const Value& level) { return stage("threshold", {{"level", level}}); }

}  // namespace pixlane
