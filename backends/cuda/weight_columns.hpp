// Resampling weights in device memory, for prebuilt and fused kernels alike.
#pragma once

#include "api/program/resampling.hpp"
#include "backends/cuda/kernel.hpp"
#include "backends/cuda/kernels/patches.hpp"

namespace pixlane::gpu {

/// With `in_fours`, as `kernels::Resampling` describes for fixed point.
kernels::WeightColumns upload_weights(const core::ResampleAxis& axis, core::Resample::Arithmetic arithmetic,
                                      bool in_fours, const Upload& upload);

}  // namespace pixlane::gpu
