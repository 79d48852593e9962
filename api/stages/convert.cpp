// The stage `convert`.
#include "api/image/names.hpp"
#include "api/program/sample_types.hpp"
#include "api/stages/channels.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace core {
namespace {

Planes scaled(const Arguments& arguments, const Planes& input, SampleType type, StageBuilder& builder) {
  const int channels = input.spec.format.channels();
  const SampleType from = input.spec.format.type;
  const bool is_wide = from == SampleType::i32 || type == SampleType::i32;
  const std::vector<double> offset = arguments.per_channel("offset", channels, full_scale(type));
  const std::vector<double> scale =
      arguments.has("scale") ? arguments.per_channel("scale", channels)
                             : std::vector<double>(channels, is_wide ? 1 : full_scale(type) / full_scale(from));
  if (!arguments.has("scale")) builder.note_rescaling(scale[0]);
  if (arguments.has("scale") && scale != std::vector<double>(channels, 1)) builder.note_own_scale();
  Planes output = input;
  output.spec.format.type = type;
  for (int c = 0; c < channels; ++c) {
    PlaneId& plane = output.ids[c];
    if (offset[c] == 0 && scale[c] == 1 && (!is_wide || from == type)) {
      plane = builder.cast(plane, storage_type(type));
    } else if (is_wide) {
      const ops::WideAffine affine{{}, scale[c], offset[c], from == SampleType::i32, type == SampleType::i32};
      plane = builder.cast(builder.map(affine, {plane}, SampleType::f32), storage_type(type));
    } else if (offset[c] == 0 && !arguments.has("scale")) {
      plane = rescale(plane, type, builder);
    } else {
      plane = builder.map(ops::Affine{static_cast<float>(scale[c]), static_cast<float>(offset[c])}, {plane}, type);
    }
  }
  return output;
}

// Half floats go by way of floats.
Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const auto type = arguments.choice<SampleType>("type", sample_type_names());
  const auto recode = [&](Planes image, const PointOperation& operation, SampleType to) {
    for (PlaneId& plane : image.ids) plane = builder.map(operation, {plane}, storage_type(to));
    image.spec.format.type = to;
    return image;
  };
  const Planes from =
      input.spec.format.type == SampleType::f16 ? recode(input, ops::FromHalf{}, SampleType::f32) : input;
  if (type != SampleType::f16) return scaled(arguments, from, type, builder);
  return recode(scaled(arguments, from, SampleType::f32, builder), ops::ToHalf{}, type);
}

}  // namespace

Stage convert_stage() {
  using enum SampleType;
  return {
      {.name = "convert",
       .help = "scale * v + offset as another sample type, on every channel. NaN becomes 0 in an integer; f16 rounds "
               "to nearest even.",
       .parameters = {{.name = "type",
                       .kind = ParameterKind::word,
                       .help = "the result's sample type",
                       .required = true,
                       .words = names_of({u8, u16, i16, f32, f16, i32}, sample_type_names())},
                      {.name = "scale",
                       .kind = ParameterKind::numbers,
                       .help = "by default, full scale maps to full scale; to or from i32, it is 1",
                       .named_only = true},
                      {.name = "offset",
                       .kind = ParameterKind::levels,
                       .help = "in the result's units",
                       .default_value = 0,
                       .named_only = true}},
       .examples = {"convert(f32)", "convert(u8)", "convert(u16)", "convert(i16, scale=1)",
                    "convert(i16, scale=-3.5, offset=10%)", "convert(f16)", "convert(f16, scale=300) | convert(f32)",
                    "convert(i32, scale=70001, offset=-5) | convert(i32, offset=3) | convert(i16, scale=0.001)"}},
      lower,
      GridEffect::none,
      nullptr,
      Stage::Reads::any_type};
}

}  // namespace core

Pipeline convert(SampleType type, const ConvertOptions& options) {
  return stage("convert", {{"type", to_string(type)}, {"scale", options.scale}, {"offset", options.offset}});
}

}  // namespace pixlane
