// The stages that map samples through a table made from the image's own histogram: `equalize`, `otsu` and `clahe`.
#include <fmt/core.h>

#include <algorithm>

#include "api/stages/geometry.hpp"

namespace pixlane {
namespace core {
namespace {

using Kind = ops::Derive::Kind;

int levels_of(const Planes& image) { return static_cast<int>(full_scale(image.spec.format.type)) + 1; }

// `counted` is the image, or the image padded to a whole number of tiles.
Planes looked_up(ops::Derive derive, int tiles, const Planes& counted, const Planes& image, StageBuilder& builder) {
  const SampleType type = image.spec.format.type;
  const Size table{derive.levels, tiles * tiles};
  const ops::Count count{derive.levels, 0,    1.0 * derive.levels, 1.0 / derive.levels, derive.width,
                         derive.height, tiles};
  const PlaneId entries =
      builder.node(derive, builder.node(count, counted.ids, 1, SampleType::u64, table), 1, type, table)[0];
  const auto axis = [&](int side) {
    return ops::TableLookup::Axis{tiles, tiles > 1 ? 1.0F / static_cast<float>(side) : 0};
  };
  const Gather lookup{
      ops::TableLookup{derive.levels, axis(derive.width), axis(derive.height), tiles > 1}, Border::replicate, {0}, 1};
  return {image.spec, builder.node(lookup, {entries, image.ids[0]}, 1, type, extent_of(image))};
}

template <Kind Which>
Planes lower_whole(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  require_gray(arguments, input, true);
  return looked_up({Which, input.spec.width, input.spec.height, levels_of(input)}, 1, input, input, builder);
}

Planes lower_clahe(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  require_gray(arguments, input, true);
  const int tiles = arguments.integer("tiles");
  constexpr int most_wide_tiles = 32;
  if (input.spec.format.type == SampleType::u16 && tiles > most_wide_tiles)
    arguments.fail("tiles", fmt::format("on u16, where each tile has 65536 counts, the limit is {}", most_wide_tiles));
  Size size = extent_of(input);
  // OpenCV pads both sides if either needs it, and the tiles' size shows in the result.
  if (size.width % tiles != 0 || size.height % tiles != 0)
    size = {size.width + tiles - size.width % tiles, size.height + tiles - size.height % tiles};
  ops::Derive derive{Kind::clahe, size.width / tiles, size.height / tiles, levels_of(input)};
  if (const double clip = arguments.number("clip"); clip > 0)
    derive.limit =
        static_cast<ops::u64>(std::clamp(clip * (1.0 * derive.width * derive.height) / derive.levels, 1.0, 0x1p62));
  return looked_up(derive, tiles, placed(input, 0, 0, size, {{}, Border::reflect101, {0}}, builder), input, builder);
}

}  // namespace

Stage equalize_stage() {
  return {{.name = "equalize",
           .kind = StageKind::reduce,
           .help = "Flattens the histogram of a gray u8 or u16 image; u8 equals OpenCV. A flat image passes.",
           .examples = {"equalize", "gray | gaussian(1) | equalize | invert"}},
          lower_whole<Kind::equalize>,
          GridEffect::none};
}

Stage otsu_stage() {
  return {
      {.name = "otsu",
       .kind = StageKind::reduce,
       .help =
           "Thresholds a gray u8 or u16 image at the lowest level that maximises the variance between the two classes.",
       .examples = {"gray | box(3) | otsu", "otsu"}},
      lower_whole<Kind::otsu>,
      GridEffect::none};
}

Stage clahe_stage() {
  return {
      {.name = "clahe",
       .kind = StageKind::reduce,
       .help = "Equalizes a gray u8 or u16 image tile by tile, with a limit on the contrast; u8 is within 1 of OpenCV.",
       .parameters = {{.name = "clip",
                       .help = "the most that a bin keeps, as a multiple of the mean; 0 means no limit",
                       .default_value = 2,
                       .minimum = 0},
                      {.name = "tiles",
                       .kind = ParameterKind::integer,
                       .help = "along each side; at most 32 on u16",
                       .default_value = 8,
                       .minimum = 1,
                       .maximum = 256}},
       .examples = {"gray | convert(u8) | clahe", "clahe(40, 3)", "clahe(0, 1)"}},
      lower_clahe,
      GridEffect::none};
}

}  // namespace core

Pipeline equalize() { return stage("equalize"); }

Pipeline otsu() { return stage("otsu"); }

Pipeline clahe(const ClaheOptions& options) {
  return stage("clahe", {{"clip", options.clip}, {"tiles", options.tiles}});
}

}  // namespace pixlane
