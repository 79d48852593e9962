// The CUDA backend. Nothing here touches CUDA until it is called, so a program starts without a driver.
//
// Its namespace is `gpu`, since `cuda` is CCCL's.
#pragma once

#include <memory>

#include "api/src/backend.hpp"
#include "api/src/workers.hpp"
#include "pixlane/devices.hpp"

namespace pixlane::gpu {

/// These two throw `BackendError` with the reason if no GPU is usable.
std::unique_ptr<core::Executor> make_executor(const EngineOptions& options, std::shared_ptr<core::Workers> workers);
core::GpuMemory& memory();

/// Fills in the GPUs' part.
void describe(Devices& devices);

}  // namespace pixlane::gpu
