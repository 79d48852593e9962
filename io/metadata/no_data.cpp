// What a pipeline does to the value that marks pixels without data. Rather than know each stage, it tries them.
#include "io/metadata/no_data.hpp"

#include <algorithm>
#include <cmath>

#include "io/codecs/samples.hpp"
#include "pixlane/catalog.hpp"
#include "pixlane/engine.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::codecs {
namespace {

Image filled(const ImageSpec& spec, double value) {
  const SampleType type = spec.format.type;
  using Kind = StoredType::Kind;
  const Kind kind = type == SampleType::f32 || type == SampleType::f16   ? Kind::real
                    : type == SampleType::i16 || type == SampleType::i32 ? Kind::signed_integer
                                                                         : Kind::unsigned_integer;
  Image image(spec);
  fill_samples({kind, 8 * size_of(type)}, value, image.bytes());
  return image;
}

// Computes the pixel at the centre of the result, from inputs that have the value everywhere. Floats may round it.
bool comes_through(double value, const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20;
  const Engine engine({.backend = Backend::cpu, .threads = 1});
  Plan plan = engine.prepare(pipeline | convert(SampleType::f32, {.scale = 1}), input, {with.begin(), with.end()});
  const ImageSpec& output = plan.output_spec();
  const Rect centre{output.width / 2, output.height / 2, 1, 1};
  std::vector<NamedSpec> inputs{{"input", input}};
  inputs.insert(inputs.end(), with.begin(), with.end());
  std::vector<Image> parts;
  RunOptions options;
  for (const auto& [name, spec] : inputs) {
    const Rect rect = plan.input_region(centre, name);
    const ImageSpec part{rect.width, rect.height, spec.format};
    if (part.bytes() > most_bytes) return false;
    parts.push_back(filled(part, value));
    if (parts.size() > 1) options.with.push_back({name, parts.back()});
  }
  const Image pixel({1, 1, output.format});
  plan.run_part(parts[0], centre, pixel, options);
  const std::span samples(reinterpret_cast<const float*>(pixel.bytes().data()),
                          output.format.channels() - (output.format.has_alpha() ? 1 : 0));
  return std::ranges::all_of(samples, [&](float sample) { return std::abs(sample - value) <= 1e-5 * std::abs(value); });
}

}  // namespace

bool keeps_no_data(double value, const Pipeline& pipeline, const ImageSpec& input, const ImageSpec& output,
                   std::span<const NamedSpec> with) {
  if (std::isnan(value)) return output.format.type == SampleType::f32;
  const auto is_geometry = [](const Step& step) { return step.stage->kind == StageKind::geometry; };
  if (std::ranges::all_of(steps_of(pipeline), is_geometry) && output.format.type == input.format.type) return true;
  try {
    return comes_through(value, pipeline, input, with);
  } catch (const PipelineError&) {
    return false;
  }
}

bool computes_with_samples(const Pipeline& pipeline) {
  return std::ranges::any_of(steps_of(pipeline), [](const Step& step) {
    const bool only_moves = step.effect == GridEffect::none || step.effect == GridEffect::reframes ||
                            step.effect == GridEffect::transposes || step.effect == GridEffect::turns_upright;
    return step.stage->kind != StageKind::geometry || !only_moves;
  });
}

}  // namespace pixlane::codecs
