// What lies past the edge, for the stages that look there: the parameters `border` and `fill`.
#include "api/stages/borders.hpp"

#include <fmt/core.h>

#include "api/program/sample_types.hpp"
#include "api/stages/frames.hpp"

namespace pixlane::core {

const std::vector<std::string>& border_names() {
  static const auto& names = lasting_words({"replicate", "reflect101", "symmetric", "wrap", "constant"});
  return names;
}

StageInfo with_border_parameters(StageInfo info, Border usual) {
  info.parameters.push_back(
      {.name = "border",
       .kind = ParameterKind::word,
       .help = usual == Border::constant
                   ? "what lies past the edge; by default constant"
                   : "what lies past the edge; by default replicate, or constant if there is a fill",
       .named_only = true,
       .words = border_names()});
  info.parameters.push_back(fill_parameter());
  return info;
}

ParameterInfo fill_parameter() {
  return {.name = "fill",
          .kind = ParameterKind::levels,
          .help = "the constant border's value; by default 0",
          .named_only = true};
}

void check_border(const Arguments& arguments) {
  if (arguments.has("fill") && arguments.has("border") && arguments.word("border") != "constant") {
    arguments.fail("fill",
                   fmt::format("fill implies border=constant; drop it, or drop border={}", arguments.word("border")));
  }
}

std::vector<float> fills_of(const Arguments& arguments, Format format) {
  if (format.is_camera()) return frame_fills(arguments, format);
  std::vector<float> fills(format.channels());
  if (!arguments.has("fill")) return fills;
  const std::vector<double> levels = arguments.per_channel("fill", format.channels(), full_scale(format.type));
  for (int c = 0; c < format.channels(); ++c) fills[c] = as_sample(levels[c], format.type);
  return fills;
}

}  // namespace pixlane::core
