// How programs hold samples.
#pragma once

#include "api/ops/integers.hpp"
#include "pixlane/samples.hpp"

namespace pixlane::core {

/// The type of the planes that hold an image's samples. Programs see half floats and i32 only as their bits.
constexpr SampleType storage_type(SampleType type) {
  return type == SampleType::f16 ? SampleType::u16 : type == SampleType::i32 ? SampleType::f32 : type;
}

/// `with_sample_type`, for the types that a point operation is built for.
template <class Operation, class Body>
decltype(auto) with_type_of(SampleType type, const Body& body) {
  if constexpr (ops::is_on_floats<Operation>) {
    return body.template operator()<float>();
  } else {
    return with_sample_type(type, body);
  }
}

/// `value` as a sample of `type` holds it: rounded and saturated, or rounded to a float.
inline float as_sample(double value, SampleType type) {
  if (type == SampleType::i32) return ops::integer_bits(value);
  return with_sample_type(type,
                          [&]<class T>() { return static_cast<float>(ops::round_to<T>(static_cast<float>(value))); });
}

}  // namespace pixlane::core
