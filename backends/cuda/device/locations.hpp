// Making sure that a call's device images are where their views say.
#pragma once

#include <span>

#include "backends/interface/gpu.hpp"

namespace pixlane::gpu {

/// Throws `ImageError` unless that GPU can reach them. A kernel that touched a wrong pointer would ruin the process's
/// whole CUDA context.
void check_locations(std::span<const core::GpuJob> jobs, int device);

}  // namespace pixlane::gpu
