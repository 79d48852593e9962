// Point operations one pixel at a time, on samples held as floats, which hold those of every type exactly.
#pragma once

#include <array>
#include <cstddef>

#include "api/program/program.hpp"

namespace pixlane::core {

/// `type` is that of the outputs.
void compute_values(const PointOperation& operation, SampleType type, const std::array<const float*, max_arity>& inputs,
                    const std::array<float*, max_arity>& outputs, std::size_t count);

}  // namespace pixlane::core
