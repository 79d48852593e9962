// Calling NVIDIA's driver, which is not linked. It serves where the runtime has no such call, or none in CUDA 12.4.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <string>

namespace pixlane::gpu {

/// The oldest CUDA whose driver and NVRTC serve, as 1000 * major + 10 * minor.
constexpr int oldest_cuda = 12040;

/// The newest CUDA that the driver runs, written likewise; 0 without a driver. Asking does not start CUDA.
int driver_version();

/// Such a version as people write it: 12.4.
std::string version_text(int version);

/// A function as CUDA 12.0 declares it; null without a driver. Asking starts the driver.
void* driver_function(const char* name);

}  // namespace pixlane::gpu

/// Calls a function of the driver. Its codes for errors are the runtime's.
#define PIXLANE_DRIVER(function, ...)                                                                             \
  [&] {                                                                                                           \
    static const auto call = reinterpret_cast<decltype(&(function))>(::pixlane::gpu::driver_function(#function)); \
    return call != nullptr ? static_cast<cudaError_t>(call(__VA_ARGS__)) : cudaErrorInsufficientDriver;           \
  }()
