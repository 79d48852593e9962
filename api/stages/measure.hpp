// Values that are measured on whole planes. Each is a plane of one f32 pixel, and leaves NaN out.
#pragma once

#include <array>
#include <vector>

#include "api/language/lowering.hpp"

namespace pixlane::core {

/// One pixel for each plane.
using Measured = std::vector<PlaneId>;

/// A row for each plane, from a `Derive` that reads moments.
std::vector<PlaneId> summary_of(ops::Derive::Kind kind, const std::vector<PlaneId>& planes, StageBuilder& builder);

Measured measured(ops::Derive::Measure what, const std::vector<PlaneId>& planes, StageBuilder& builder);

/// Two percentiles take no longer than one.
std::array<Measured, 2> percentiles(const std::vector<PlaneId>& planes, double first, double second,
                                    StageBuilder& builder);

/// The least and the greatest sample that is finite.
std::array<PlaneId, 2> finite_extremes(PlaneId plane, StageBuilder& builder);

}  // namespace pixlane::core
