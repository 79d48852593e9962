// The CPU backend: oneTBB hands out blocks, and Highway kernels work on their rows.
#pragma once

#include <memory>

#include "api/planner/schedule.hpp"
#include "backends/interface/backend.hpp"
#include "backends/interface/workers.hpp"
#include "pixlane/devices.hpp"

namespace pixlane::cpu {

std::unique_ptr<core::Executor> make_executor(const EngineOptions& options, std::shared_ptr<core::Workers> workers);

/// The groups that it would run.
core::Schedule schedule_for(const core::Program& program, bool fusion);

/// What it would hold between those, where a thread takes a block through several.
std::size_t intermediate_bytes(core::Schedule schedule, bool fusion, int threads);

/// Fills in the processor's part.
void describe(Devices& devices);

}  // namespace pixlane::cpu
