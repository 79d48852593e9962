// Finding a usable GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "backends/interface/gpu.hpp"

namespace pixlane::gpu {

/// What kernels are generated for.
struct Architecture {
  int compute_capability = 90;
  std::size_t shared_bytes = 48 << 10;  ///< The most that one block can ask for.
  int multiprocessors = 1;
};

/// The oldest GPUs that serve.
constexpr Architecture turing{.compute_capability = 75, .shared_bytes = 64 << 10};
/// Whether `PIXLANE_TEST_TURING` asks that any GPU get the kernels of those, as PTX, and their limit on shared memory.
bool imitates_turing();

/// As in `core::GpuDriver`.
bool is_inherited();
core::GpuInfo probe(int device);

/// Why counting the GPUs gave `status` or none, under this `driver_version`.
std::string driver_problem(cudaError_t status, int version);
enum class Code : std::uint8_t { none, ptx, machine };
/// The best that a build has for a compute capability such as 90. See `built_architectures`.
Code code_for(int capability, const std::string& built);
/// What to say of a GPU for which it has none.
std::string no_code_text(int capability, const std::string& built);

/// Throws `BackendError` with the reason unless this build can run on the GPU.
Architecture require_device(int device);

}  // namespace pixlane::gpu
