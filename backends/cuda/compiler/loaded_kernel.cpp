// A compiled kernel in the driver's hands.
#include "backends/cuda/compiler/loaded_kernel.hpp"

#include <mutex>

#include "backends/cuda/device/device.hpp"
#include "backends/cuda/device/driver.hpp"
#include "backends/cuda/device/process_end.hpp"
#include "backends/cuda/device/runtime.hpp"

namespace pixlane::gpu {

LoadedKernel::LoadedKernel(const std::string& code, const char* name) {
  if (!code.starts_with("\177ELF")) expect_ptx();
  check(PIXLANE_DRIVER(cuLibraryLoadData, &library_, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a compiled kernel");
  try {
    check(PIXLANE_DRIVER(cuLibraryGetKernel, &kernel_, library_, name), "finding a compiled kernel");
  } catch (...) {
    PIXLANE_DRIVER(cuLibraryUnload, library_);
    throw;
  }
}

LoadedKernel::~LoadedKernel() { PIXLANE_DRIVER(cuLibraryUnload, library_); }

void LoadedKernel::allow_shared_bytes(std::size_t bytes) const {
  // Plans share a kernel, so one that needs less must not take away what another asked for.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  CUdevice device = 0;
  check(PIXLANE_DRIVER(cuCtxGetDevice, &device), "asking about the GPU");
  const auto bytes_of = [&](CUfunction_attribute which) {
    int value = 0;
    check(PIXLANE_DRIVER(cuKernelGetAttribute, &value, which, kernel_, device), "asking about a kernel");
    return static_cast<std::size_t>(value);
  };
  constexpr CUfunction_attribute allowed = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (bytes <= bytes_of(allowed)) return;
  const bool refused = imitates_turing() && bytes + bytes_of(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) > turing.shared_bytes;
  check(refused ? cudaErrorInvalidValue
                : PIXLANE_DRIVER(cuKernelSetAttribute, allowed, static_cast<int>(bytes), kernel_, device),
        "asking for shared memory");
}

int LoadedKernel::blocks_per_multiprocessor(int threads) const {
  CUfunction function = nullptr;
  check(PIXLANE_DRIVER(cuKernelGetFunction, &function, kernel_), "loading a compiled kernel");
  int blocks = 0;
  check(PIXLANE_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, threads, 0),
        "asking about a kernel");
  return blocks;
}

}  // namespace pixlane::gpu
