// Single samples.
#include "pixlane/samples.hpp"

#include <fmt/core.h>

#include "api/ops/half.hpp"
#include "pixlane/error.hpp"

namespace pixlane {

void refuse_sample_type(SampleType type) {
  throw ImageError(fmt::format("stages compute on u8, u16, i16 and f32 samples, not on {}", to_string(type)));
}

std::uint16_t to_half(float value) { return ops::half_from_float(value); }

float from_half(std::uint16_t bits) { return ops::float_from_half(bits); }

}  // namespace pixlane
