// What runs one group on the GPU, whether it is prebuilt or compiled at run time.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "api/planner/regions.hpp"
#include "backends/cuda/runtime.hpp"

namespace pixlane::gpu {

struct Launch {
  Rect rect;  ///< What the group stores.
  std::span<const core::Surface> loads;
  std::span<const core::Surface> stores;
  std::byte* scratch = nullptr;
  cudaStream_t stream = nullptr;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  [[nodiscard]] virtual std::size_t scratch_bytes(const Rect& /*rect*/) const { return 0; }
  virtual void launch(const Launch& launch) = 0;
};

/// Copies weights or a table to device memory that lasts as long as the plan, and returns their address there.
using Upload = std::function<const std::byte*(std::span<const std::byte>)>;

}  // namespace pixlane::gpu
