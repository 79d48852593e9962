// The shape of a video's pixels, after a pipeline.
#include <algorithm>
#include <numeric>

#include "pixlane/catalog.hpp"
#include "pixlane/io.hpp"

namespace pixlane {
namespace {

using Aspect = std::array<std::uint32_t, 2>;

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
  VideoInfo result = *this;
  Aspect& aspect = result.pixel_aspect;
  for (const Step& step : steps_of(pipeline)) {
    if (step.effect == GridEffect::transposes || step.effect == GridEffect::turns_upright)
      std::swap(aspect[0], aspect[1]);
    if (step.effect != GridEffect::stretches) continue;
    const ImageSpec from = step.before.output_spec(input, with);
    const ImageSpec to = step.after.output_spec(input, with);
    aspect = scaled(scaled(aspect, from.width, to.width), to.height, from.height);
  }
  return result;
}

}  // namespace pixlane
