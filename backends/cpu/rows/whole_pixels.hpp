// Finds the groups that treat all channels alike, and so need not split their pixels into planes.
#pragma once

#include <span>

#include "api/planner/schedule.hpp"

namespace pixlane::cpu {

inline std::span<const core::PlaneId> planes_of(const core::Port& port) {
  return std::span(port.planes).first(port.channels);
}

/// The channels of a group's pixels, if every port holds all of them and each goes by itself through the same
/// operations as the first. Otherwise 1. The aligned planes of a gather serve all channels, and do not count.
int alike_channels(const core::Program& program, const core::Group& group);

}  // namespace pixlane::cpu
