// What this machine offers, and which version of the library this is.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/export.hpp"

namespace PIXLANE_PUBLIC pixlane {

struct Gpu {
  int index = 0;
  std::string name;
  int compute_capability = 0;  ///< 90 for 9.0.
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
  std::string problem{};  ///< Why this build cannot use it; empty if it can.
};

struct Devices {
  std::string cpu_name;
  int threads = 0;
  std::vector<std::string> simd_targets;  ///< Those that this processor runs, best first.
  bool cuda_built = false;
  std::vector<Gpu> gpus;
  std::string cuda_problem;   ///< Why no GPU is usable, and so why `Backend::automatic` keeps to the CPU; else empty.
  std::string nvrtc_problem;  ///< Why CUDA would use prebuilt kernels only; else empty.

  [[nodiscard]] bool cuda_usable() const { return cuda_problem.empty(); }
};

/// Looks at the machine. This starts the CUDA driver if there is one; a missing GPU is not an error.
Devices devices();

std::string_view version();

}  // namespace PIXLANE_PUBLIC pixlane
