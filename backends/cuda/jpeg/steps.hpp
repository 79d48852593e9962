// The kernels that decode a packet of JPEGs.
#pragma once

#include <cuda_runtime_api.h>

#include "api/jpeg/packet.hpp"

namespace pixlane::gpu {

/// Queues them all. Their number does not depend on the files.
void launch_jpeg_steps(const jpeg::Work& work, cudaStream_t stream);

}  // namespace pixlane::gpu
