// From a sample type known at run time to the C++ type, and between half floats and floats.
#pragma once

#include <cstdint>

#include "pixlane/format.hpp"

namespace PIXLANE_PUBLIC pixlane {

[[noreturn]] void refuse_sample_type(SampleType type);

/// Calls `body.template operator()<T>()` with the type of one sample. Throws `ImageError` for a type that stages do not
/// compute on.
template <class Body>
decltype(auto) with_sample_type(SampleType type, const Body& body) {
  switch (type) {
    case SampleType::u8: return body.template operator()<std::uint8_t>();
    case SampleType::u16: return body.template operator()<std::uint16_t>();
    case SampleType::i16: return body.template operator()<std::int16_t>();
    case SampleType::f32: return body.template operator()<float>();
    case SampleType::f16:
    case SampleType::i32:
    case SampleType::u64:
    case SampleType::f64: break;
  }
  refuse_sample_type(type);
}

/// The bits of an `f16` sample, rounded as `convert` rounds; and the reverse.
std::uint16_t to_half(float value);
float from_half(std::uint16_t bits);

}  // namespace PIXLANE_PUBLIC pixlane
