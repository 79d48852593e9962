// Float arithmetic on the planes of one size.
#include "api/stages/calculator.hpp"

#include <algorithm>
#include <array>

#include "api/program/point_values.hpp"
#include "support/once.hpp"

namespace pixlane::core {

PlaneId Calculator::number(float value) {
  return once(numbers_, ops::bits_of(value), [&] { return varying(value); });
}

PlaneId Calculator::samples(PlaneId plane) {
  return once(floats_, plane,
              [&] { return builder_.cast(builder_.spread(plane, builder_.extent_of(like_)), SampleType::f32); });
}

PlaneId Calculator::operator()(const PointOperation& operation, const std::vector<PlaneId>& inputs) {
  return once(made_, {operation.index(), inputs}, [&] {
    std::array<float, max_arity> values{};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::optional<float> value = builder_.constant_of(inputs[i]);
      if (!value) return builder_.map(operation, inputs, SampleType::f32);
      values.at(i) = *value;
    }
    float found = 0;
    compute_values(operation, SampleType::f32, {values.data(), &values[1], &values[2]}, {&found}, 1);
    return varying(found);
  });
}

PlaneId Calculator::result(PlaneId plane, SampleType type) {
  return once(results_, plane, [&] {
    // Samples that only pass through need no trip to floats and back.
    const auto origin = std::ranges::find_if(floats_, [&](const auto& each) { return each.second == plane; });
    const bool passes = origin != floats_.end() && builder_.type_of(origin->first) == type;
    return builder_.readable(passes ? builder_.spread(origin->first, builder_.extent_of(like_))
                                    : builder_.cast(plane, type));
  });
}

}  // namespace pixlane::core
