// What a program asks of any processor, in amounts that have a price.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "api/planner/schedule.hpp"

namespace pixlane::engine {

using ops::Effort;
using ops::effort_count;

/// One fused group.
struct Pass {
  double pixels = 0;
  double halo = 0;   ///< The rows above and below that a piece of it needs, as a share of its height.
  double bytes = 0;  ///< Read and written.
  std::array<double, effort_count> amounts{};

  double& operator[](Effort effort) { return amounts[static_cast<std::size_t>(effort)]; }
};

struct Work {
  explicit Work(const core::Schedule& schedule);

  /// Whether no band of it would fit in that much GPU memory, where 0 means no limit.
  [[nodiscard]] bool spills(std::size_t gpu_memory) const {
    return gpu_memory != 0 && most_bands < 2 &&
           input_bytes + output_bytes + working_bytes > static_cast<double>(gpu_memory);
  }

  std::vector<Pass> passes;
  double input_bytes = 0;  ///< Of the parts that are read.
  double main_input_bytes = 0;
  double output_bytes = 0;
  double working_bytes = 0;  ///< Of the images between passes.
  double compiled_launches = 0;
  double prebuilt_launches = 0;
  /// How many bands of rows it can be cut into before their halos add an eighth; 1 if each needs the whole image.
  double most_bands = 1;
};

/// The bytes of a group's ports for the whole image.
std::size_t bytes_of(const core::Schedule& schedule, const std::vector<core::Port>& ports);

}  // namespace pixlane::engine
