// The CUDA backend. Nothing here touches CUDA until it is called, so a program starts without a driver.
//
// Its namespace is `gpu`, since `cuda` is CCCL's.
#pragma once

#include "backends/interface/gpu.hpp"
#include "pixlane/devices.hpp"

namespace pixlane::gpu {

const core::GpuDriver& driver();

/// Throws `BackendError` with the reason if no GPU is usable.
core::GpuMemory& memory();

/// Fills in the GPUs' part.
void describe(Devices& devices);

}  // namespace pixlane::gpu
