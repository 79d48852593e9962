// How long a case may take. A stage that is not named here has no law, and the map shows only its floor.
#include "bench/map/laws.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "api/language/call.hpp"

namespace pixlane::bench::map {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::string word_of(const Step& step, std::string_view parameter) {
  const auto& parameters = step.stage->parameters;
  const auto found = std::ranges::find(parameters, parameter, &ParameterInfo::name);
  return found == parameters.end() ? "" : step.after.result()->arguments[found - parameters.begin()].word();
}

bool computes_an_argument(const Step& step) {
  return std::ranges::any_of(step.after.result()->arguments,
                             [](const Value& value) { return value.image() && value.image()->stage != nullptr; });
}

// The sum of its stages alone. One that cannot stand alone leaves the chain without a law.
Law law_of_chain(const Case& chain, const std::vector<Step>& steps) {
  Law law;
  for (const Step& step : steps) {
    core::Call alone = *step.after.result();
    alone.source = Pipeline().result();
    const Pipeline pipeline(core::finish_call(std::move(alone)));
    const ImageSpec input = law.others.empty() ? chain.input : law.others.back().output;
    try {
      law.others.emplace_back(input, pipeline.text(), pipeline);
    } catch (const Error&) {
      return {};
    }
  }
  return law.others.back().output == chain.output ? law : Law{};
}

// The times are for as many samples as an 8K gray image has.
Law law_of_median(const Case& each) {
  if (each.side > 127) return {};
  const double images = 1.0 * each.input.width * each.input.height * each.input.format.channels() / (7680 * 4320);
  const double for_bytes = each.side <= 9 ? 500 : each.side == 11 ? 900 : 3000;
  return {.microseconds = images * for_bytes * (each.input.format.type == SampleType::u8 ? 1 : 3)};
}

Law law_on_gpu(const Case& each, const Step& step) {
  const std::string& name = step.stage->name;
  if (word_of(step, "sampler") == "hardware") {
    const Pipeline exact = each.pipeline.with_argument("sampler", "exact");
    return {.others = {Case(each.input, exact.text(), exact)}, .times_others = 1.5};
  }
  if (is_among(name, {"gaussian", "unsharp", "correlate", "convolve"})) return {.floors = 2};
  if (word_of(step, "shape") == "disk") return {.copies = each.passes * (3 + 0.4 * each.side)};
  if (is_among(name, {"box", "erode", "dilate", "open", "close"}))
    return {.copies = std::max(each.passes, 1) * (each.side <= 255 ? 6.0 : 10.0)};
  if (name == "median") return law_of_median(each);
  if (is_among(name, {"rotate", "warp_affine", "warp_perspective", "remap"}))
    return {.copies = word_of(step, "filter") == "cubic" ? 7.0 : 4.0};
  if (step.stage->kind == StageKind::geometry || name == "demosaic") return {.copies = 4};
  if (is_among(name, {"tile_median", "tile_percentile"})) return {.copies = 10};
  if (is_among(name, {"tile_min", "tile_max", "tile_mean", "statistics", "measure", "stretch", "adjust"}))
    return {.copies = 5};
  if (is_among(name, {"histogram", "equalize", "otsu", "clahe"}))
    return {.copies = size_of(each.input.format.type) == 2 ? 10.0 : 5.0};
  return {};
}

}  // namespace

Law law_of(const Case& each, Backend backend) {
  const std::vector<Step> steps = steps_of(each.pipeline);
  if (steps.empty() || std::ranges::any_of(steps, computes_an_argument)) return {};
  if (steps.size() > 1) return law_of_chain(each, steps);
  if (backend == Backend::cuda) return law_on_gpu(each, steps[0]);
  // The CPU's other laws name a peer: see `scripts/bench opencv`.
  return is_among(steps[0].stage->name, {"correlate", "convolve"}) && each.side >= 11 ? Law{.floors = 2} : Law{};
}

double most_step(const Case& larger) { return steps_of(larger.pipeline).back().stage->name == "median" ? 2.5 : 1.5; }

}  // namespace pixlane::bench::map
