// The architectures that the prebuilt kernels are for, which only nvcc knows in full.
#include <algorithm>
#include <string>

#include "backends/cuda/device/architectures.hpp"

namespace pixlane::gpu {

std::string built_architectures() {
  const std::string asked = PIXLANE_ARCHITECTURES;
  if (asked.find_first_of("123456789") == 0) return asked;
  // For `native` nvcc makes machine code alone. For `all` and `all-major` it adds the PTX of the newest.
  std::string list;
  for (const int architecture : {__CUDA_ARCH_LIST__}) list += std::to_string(architecture / 10) + "-real ";
  return asked == "native" ? list : list + std::to_string(std::max({__CUDA_ARCH_LIST__}) / 10) + "-virtual";
}

}  // namespace pixlane::gpu
