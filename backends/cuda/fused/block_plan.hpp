// Plans a block kernel: its passes, the planes between them in shared memory, and the rectangle that a block owns.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "api/planner/schedule.hpp"
#include "backends/cuda/device/device.hpp"

namespace pixlane::gpu {

struct BlockPlan {
  /// It leaves room in shared memory for this many tables of 256 bytes.
  static constexpr int most_tables = 32;

  /// Nothing if the nodes do not fit. `stored` are the planes that a last pass writes out, unless a tile ends the
  /// group.
  static std::optional<BlockPlan> make(const core::Program& program, std::span<const core::Node> nodes,
                                       std::span<const core::PlaneId> stored, const Architecture& architecture);

  struct Slot {
    core::PlaneId plane = core::no_plane;
    SampleType type = SampleType::u8;
    core::Reach reach;
    std::size_t first_step = 0;
    std::size_t last_step = 0;
    int offset = 0;  ///< Of the block's first row, in bytes.
  };

  /// A stencil, a tile reduction, or a pass of point operations (without a node). A stencil or a pass without
  /// outputs writes the group's stores.
  struct Step {
    const core::Node* node = nullptr;
    core::Reach reach{};
    std::vector<std::size_t> inputs{};
    std::vector<std::size_t> outputs{};
  };

  std::vector<Slot> slots;
  std::vector<Step> steps;
  int width = 0;  ///< Of a row in shared memory.
  int margin = 0;
  int own_width = 0;
  int own_height = 0;
  int warps = 0;
  int counts_offset = 0;  ///< Of a tile reduction's counters.
  int bytes = 0;
};

}  // namespace pixlane::gpu
