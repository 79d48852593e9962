// What stencil stages share, and others that look past an edge: borders, windows and iterations.
#include "api/stages/stencils.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "api/program/sample_types.hpp"
#include "api/stages/frames.hpp"
#include "pixlane/advice.hpp"

namespace pixlane::core {

const std::vector<std::string>& border_names() {
  static const auto& names = lasting_words({"replicate", "reflect101", "symmetric", "wrap", "constant"});
  return names;
}

StageInfo describe_stencil(StageInfo info) {
  info.kind = StageKind::stencil;
  return with_border_parameters(std::move(info), Border::replicate);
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
  info.parameters.push_back({.name = "fill",
                             .kind = ParameterKind::levels,
                             .help = "the constant border's value; by default 0",
                             .named_only = true});
  return info;
}

ParameterInfo iterations_parameter() {
  return {.name = "iterations",
          .kind = ParameterKind::integer,
          .help = "how many times it is applied",
          .default_value = 1,
          .minimum = 1,
          .maximum = 100'000};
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

Size window_for(double sigma) {
  const int side = 2 * static_cast<int>(std::ceil(3 * sigma)) + 1;
  return {side, side};
}

std::vector<float> bell(double sigma, int side) {
  std::vector<double> samples;
  for (int offset = -(side / 2); offset <= side / 2; ++offset)
    samples.push_back(std::exp(-0.5 * (offset / sigma) * (offset / sigma)));
  const double sum = std::accumulate(samples.begin(), samples.end(), 0.0);
  for (double& sample : samples) sample /= sum;
  return {samples.begin(), samples.end()};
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

Planes repeat(const Stencil& stencil, int iterations, Planes image, StageBuilder& builder) {
  for (int i = 0; i < iterations; ++i) {
    builder.next_pass();
    image = builder.stencil(stencil, image, image.spec.format.type);
  }
  return image;
}

}  // namespace pixlane::core
