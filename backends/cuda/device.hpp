// Finding a usable GPU.
#pragma once

#include <cstddef>

#include "api/src/gpu.hpp"

namespace pixlane::gpu {

/// What kernels are generated for.
struct Architecture {
  int compute_capability = 90;
  std::size_t shared_bytes = 48 << 10;  ///< The most that one block can ask for.
  int multiprocessors = 1;
};

/// As in `core::GpuDriver`.
bool is_inherited();
core::GpuInfo probe(int device);

/// Throws `BackendError` with the reason unless this build can run on the GPU.
Architecture require_device(int device);

}  // namespace pixlane::gpu
