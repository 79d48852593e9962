// Rough times of the ways to run stencils, which choose among them. Each is in microseconds for an 8K image on an H100,
// fitted to what `scripts/bench map` measures; only their ratios matter.
#pragma once

#include <span>

#include "api/program/program.hpp"

namespace pixlane::gpu {

/// These two take a lone window: see launch/lone_window.hpp. A march's must fit registers.
double march_time(const core::Program& program, std::span<const core::Node> nodes);
double prebuilt_time(const core::Program& program, std::span<const core::Node> nodes);

/// For nodes that have a `BlockPlan`: in one kernel, and with each window and each run of other nodes in its own.
double block_time(const core::Program& program, std::span<const core::Node> nodes);
double time_apart(const core::Program& program, std::span<const core::Node> nodes);

}  // namespace pixlane::gpu
