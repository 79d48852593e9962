// From a sample type known at run time to the C++ type.
#pragma once

#include "api/ops/sample.hpp"
#include "pixlane/format.hpp"

namespace pixlane::core {

/// The type of the planes that hold an image's samples. Programs see half floats only as their bits.
constexpr SampleType storage_type(SampleType type) { return type == SampleType::f16 ? SampleType::u16 : type; }

/// Calls `body.template operator()<T>()` with the type of one sample, which is one that stages compute on.
template <class Body>
decltype(auto) with_type(SampleType type, const Body& body) {
  switch (type) {
    case SampleType::u8: return body.template operator()<ops::u8>();
    case SampleType::u16: return body.template operator()<ops::u16>();
    case SampleType::i16: return body.template operator()<ops::i16>();
    default: break;
  }
  return body.template operator()<ops::f32>();
}

/// `value` as a sample of `type` holds it: rounded and saturated, or rounded to a float.
inline float as_sample(double value, SampleType type) {
  return with_type(type, [&]<class T>() { return static_cast<float>(ops::round_to<T>(static_cast<float>(value))); });
}

}  // namespace pixlane::core
