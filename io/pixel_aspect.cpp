// The shape of a video's pixels, after a pipeline.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/language/stage.hpp"
#include "pixlane/io.hpp"

namespace pixlane {
namespace {

using Aspect = std::array<std::uint32_t, 2>;

const Value& argument(const core::Call& call, std::string_view name) {
  const std::vector<ParameterInfo>& parameters = call.stage->info.parameters;
  return call.arguments.at(std::ranges::find(parameters, name, &ParameterInfo::name) - parameters.begin());
}

bool swaps_axes(const core::Call& call) {
  const std::string& stage = call.stage->info.name;
  return stage == "transpose" ||
         (stage == "rotate" && std::abs(std::fmod(argument(call, "degrees").number(), 180)) == 90);
}

// A side that `resize` derives keeps the shape, though it is rounded.
bool stretches(const core::Call& call) {
  return call.stage->info.name == "resize" && argument(call, "fit").word() == "stretch" &&
         (argument(call, "like").is_set() || (argument(call, "width").is_set() && argument(call, "height").is_set()));
}

// Times a fraction, in lowest terms. ffmpeg reads each term as an int.
Aspect scaled(const Aspect& aspect, std::uint64_t numerator, std::uint64_t denominator) {
  std::uint64_t wide = aspect[0] * numerator;
  std::uint64_t tall = aspect[1] * denominator;
  const std::uint64_t divisor = std::max(std::gcd(wide, tall), std::uint64_t{1});
  for (wide /= divisor, tall /= divisor; std::max(wide, tall) > INT32_MAX; tall = (tall + 1) / 2) wide = (wide + 1) / 2;
  return {static_cast<std::uint32_t>(wide), static_cast<std::uint32_t>(tall)};
}

}  // namespace

VideoInfo VideoInfo::after(const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with) const {
  std::vector<core::CallPointer> chain;
  for (core::CallPointer call = pipeline.result(); call->stage != nullptr; call = call->source) chain.push_back(call);
  std::ranges::reverse(chain);
  VideoInfo result = *this;
  Aspect& aspect = result.pixel_aspect;
  for (const core::CallPointer& call : chain) {
    if (swaps_axes(*call)) std::swap(aspect[0], aspect[1]);
    if (!stretches(*call)) continue;
    const ImageSpec from = Pipeline(call->source).output_spec(input, with);
    const ImageSpec to = Pipeline(call).output_spec(input, with);
    aspect = scaled(scaled(aspect, from.width, to.width), to.height, from.height);
  }
  return result;
}

}  // namespace pixlane
