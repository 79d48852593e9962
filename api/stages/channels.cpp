// An image's channels in stages: telling colours from alpha, and checking and choosing the sample type.
#include "api/stages/channels.hpp"

#include <fmt/core.h>

#include "api/image/names.hpp"
#include "pixlane/advice.hpp"

namespace pixlane::core {

Planes as_colors(const Arguments& arguments, const Planes& image) {
  const Format format = image.spec.format;
  if (!advice::has_colors(format)) {
    arguments.fail(fmt::format("the channels of {} are not colours; put {} before it, which takes the first {}",
                               format.name(), advice::stages_to_rgb(format),
                               format.bands < 3 ? "as gray" : "three as red, green and blue"));
  }
  return format.is_bands() ? with_planes(image, ColorModel::rgba, image.ids) : image;
}

void require_gray(const Arguments& arguments, const Planes& input, bool or_u16) {
  const Format format = input.spec.format;
  const bool wrong_type = format.type != SampleType::u8 && !(or_u16 && format.type == SampleType::u16);
  if (format.channels() == 1 && !wrong_type) return;
  const advice::Conversion conversion =
      wrong_type ? advice::conversion_between(format.type, or_u16 ? SampleType::u16 : SampleType::u8)
                 : advice::Conversion{};
  arguments.fail(
      fmt::format("it takes gray8{}, not {}; put {} before it{}", or_u16 ? " or gray16" : "", format.name(),
                  advice::chain_of({format.channels() > 1 ? advice::stages_to_gray(format) : "", conversion.stages}),
                  conversion.caveat));
}

ParameterInfo type_parameter() {
  using enum SampleType;
  return {.name = "type",
          .kind = ParameterKind::word,
          .help = "the result's sample type; by default the input's",
          .named_only = true,
          .words = names_of({u8, u16, i16, f32}, sample_type_names())};
}

SampleType result_type(const Arguments& arguments, const Planes& input) {
  return arguments.has("type") ? arguments.choice<SampleType>("type", sample_type_names()) : input.spec.format.type;
}

Value type_value(std::optional<SampleType> type) { return type ? Value(to_string(*type)) : Value(); }

PlaneId rescale(PlaneId plane, SampleType type, StageBuilder& builder) {
  const SampleType from = builder.type_of(plane);
  if (from == type) return plane;
  if (type != SampleType::f32) {
    return builder.map(ops::Affine{static_cast<float>(full_scale(type) / full_scale(from)), 0}, {plane}, type);
  }
  // A true division, so that the result equals NumPy's v / 255.
  return builder.map(ops::Divide{{}, 1, 0}, {plane, builder.constant(full_scale(from), type, plane)}, type);
}

}  // namespace pixlane::core
