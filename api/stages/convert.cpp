// The stage `convert`.
#include "api/src/words.hpp"
#include "api/stages/channels.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, Builder& builder) {
  const auto type = arguments.choice<SampleType>("type");
  const int channels = input.spec.format.channels();
  const std::vector<double> offset = arguments.per_channel("offset", channels, full_scale(type));
  const std::vector<double> scale =
      arguments.has("scale") ? arguments.per_channel("scale", channels)
                             : std::vector<double>(channels, full_scale(type) / full_scale(input.spec.format.type));
  Planes output = input;
  output.spec.format.type = type;
  for (int c = 0; c < channels; ++c) {
    PlaneId& plane = output.ids[c];
    if (offset[c] == 0 && scale[c] == 1) {
      plane = builder.cast(plane, type);
    } else if (offset[c] == 0 && !arguments.has("scale")) {
      plane = rescale(plane, type, builder);
    } else {
      plane = builder.map(ops::Affine{static_cast<float>(scale[c]), static_cast<float>(offset[c])}, {plane}, type);
    }
  }
  return output;
}

}  // namespace

Stage convert_stage() {
  return {{.name = "convert",
           .help = "scale * v + offset as another sample type, on every channel. NaN becomes 0 in an integer.",
           .parameters = {{.name = "type",
                           .kind = ParameterKind::word,
                           .help = "the result's sample type",
                           .required = true,
                           .words = sample_type_names()},
                          {.name = "scale",
                           .kind = ParameterKind::numbers,
                           .help = "by default, full scale maps to full scale",
                           .named_only = true},
                          {.name = "offset",
                           .kind = ParameterKind::levels,
                           .help = "in the result's units",
                           .default_value = 0,
                           .named_only = true}},
           .examples = {"convert(u8)", "convert(u16)", "convert(f32)", "convert(i16, scale=1)",
                        "convert(i16, scale=-3.5, offset=10%)"}},
          lower};
}

}  // namespace core

Pipeline convert(SampleType type, const ConvertOptions& options) {
  return stage("convert", {{"type", to_string(type)}, {"scale", options.scale}, {"offset", options.offset}});
}

}  // namespace pixlane
