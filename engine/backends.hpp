// The list of backends. Nothing else outside backends/cuda knows whether CUDA was built.
#pragma once

#include "backends/interface/backend.hpp"
#include "backends/interface/gpu.hpp"

namespace pixlane::engine {

/// In a build without CUDA, one that finds no GPU and says why.
const core::GpuDriver& gpu_driver();

/// Throws `BackendError` with the reason if there is no usable GPU.
core::GpuMemory& gpu_memory();

/// Each list is in its enumeration's order.
const std::vector<std::string>& backend_names();
const std::vector<std::string>& variant_names();

}  // namespace pixlane::engine
