// The stages that map samples through a table made from the image's own histogram: `equalize`, `otsu` and `clahe`.
#include <fmt/core.h>

#include <algorithm>

#include "api/stages/calculator.hpp"
#include "api/stages/channels.hpp"
#include "api/stages/geometry.hpp"
#include "api/stages/measure.hpp"
#include "pixlane/advice.hpp"

namespace pixlane {
namespace core {
namespace {

using Kind = ops::Derive::Kind;

int levels_of(const Planes& image) { return static_cast<int>(full_scale(image.spec.format.type)) + 1; }

// `counted` is the image, or the image padded to a whole number of tiles. See `ops::Count`.
Planes looked_up(ops::Derive derive, int tiles, const Planes& counted, const Planes& image, StageBuilder& builder) {
  const SampleType type = image.spec.format.type;
  const Size table{derive.levels, tiles * tiles};
  const ops::Count count{.bins = derive.levels,
                         .low = 0,
                         .span = 1.0 * derive.levels,
                         .inverse = 1.0 / derive.levels,
                         .width = counted.spec.width,
                         .height = counted.spec.height,
                         .tile_width = derive.width,
                         .tile_height = derive.height,
                         .columns = tiles};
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

// The last of the bins of the lower class, at every pixel. Bins are 1 wide, and the first starts at `low`.
PlaneId otsu_bin(PlaneId plane, int low, int bins, StageBuilder& builder) {
  const Size size = builder.extent_of(plane);
  const ops::Count count{bins, 1.0 * low, 1.0 * bins, 1.0 / bins, size.width, size.height};
  const ops::Derive derive{Kind::otsu_level, size.width, size.height, bins};
  const std::vector<PlaneId> counts = builder.node(count, {plane}, 1, SampleType::u64, {bins, 1});
  return builder.spread(builder.node(derive, counts, 1, SampleType::f32, {1, 1})[0], size);
}

// As in scikit-image: the middle of the best of 256 bins between the extremes.
PlaneId otsu_level_of_floats(PlaneId plane, StageBuilder& builder) {
  constexpr int bins = 256;
  Calculator calculate(builder, plane);
  const std::array<PlaneId, 2> extremes = finite_extremes(plane, builder);
  const PlaneId low = calculate.samples(extremes[0]);
  const PlaneId high = calculate.samples(extremes[1]);
  const PlaneId bin =
      otsu_bin(builder.map(ops::Stretch{{}, bins}, {plane, low, high}, SampleType::f32), 0, bins, builder);
  const PlaneId share = builder.map(ops::Affine{1.0F / bins, 0.5F / bins}, {bin}, SampleType::f32);
  return calculate(ops::Add{}, {low, calculate(ops::Product{}, {calculate(ops::Subtract{}, {high, low}), share})});
}

Planes lower_otsu(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Format format = input.spec.format;
  if (format.channels() > 1)
    arguments.fail(
        fmt::format("it takes gray, not {}; put {} before it", format.name(), advice::stages_to_gray(format)));
  if (format.type == SampleType::u8 || format.type == SampleType::u16)
    return lower_whole<Kind::otsu>(arguments, input, builder);
  const PlaneId plane = input.ids[0];
  constexpr int lowest = ops::lowest<ops::i16>;
  const PlaneId level =
      format.type == SampleType::f32
          ? otsu_level_of_floats(plane, builder)
          : builder.map(ops::Affine{1, lowest}, {otsu_bin(plane, lowest, -2 * lowest, builder)}, format.type);
  return {input.spec, {builder.map(ops::Greater{}, {plane, level}, format.type)}};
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
  const bool mirrors_own_pixels =
      2 * (size.width - input.spec.width) < derive.width && 2 * (size.height - input.spec.height) < derive.height;
  const Planes counted = mirrors_own_pixels ? input : placed(input, 0, 0, size, {{}, Border::reflect101, {0}}, builder);
  return looked_up(derive, tiles, counted, input, builder);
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
  return {{.name = "otsu",
           .kind = StageKind::reduce,
           .help = "Thresholds a gray image at the lowest level that maximises the variance between the two classes. "
                   "Floats are counted in 256 bins between their extremes.",
           .examples = {"gray | box(3) | otsu", "otsu"}},
          lower_otsu,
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
