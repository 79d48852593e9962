// What becomes of a group's rows: they are stored, or reduced to tiles.
#pragma once

#include <memory>
#include <span>

#include "backends/cpu/rows/sweeper.hpp"

namespace pixlane::cpu {

/// One thread's share of a group's run.
struct Block {
  Rect rect;  ///< Of what the group stores: pixels, or tiles.
  std::span<const core::Surface> loads;
  std::span<const core::Surface> stores;
  Sweeper& sweeper;
  std::byte* rings;    ///< The sweeper's memory.
  std::byte* scratch;  ///< The sink's.
};

class Sink {
 public:
  virtual ~Sink() = default;

  /// The side, in pixels, of one unit of what is stored.
  [[nodiscard]] virtual int unit() const = 0;
  /// Whether a block must be a single unit, which is then swept in strips of the block width.
  [[nodiscard]] virtual bool one_unit_a_block() const { return false; }
  /// Whether a block may be wider than the block width, and is then swept in pieces.
  [[nodiscard]] virtual bool takes_any_width() const { return false; }
  /// The widest block, in pixels, that suits this sink's use of the cache.
  [[nodiscard]] virtual int best_width(const RowPlan& plan) const = 0;
  [[nodiscard]] virtual std::size_t scratch_bytes(int block_width) const = 0;
  virtual void run(const Block& block, int block_width) const = 0;
};

/// Each of these tells `plan` which rows it needs kept.
std::unique_ptr<Sink> make_store_sink(const core::Group& group, RowPlan& plan, Target target, int threads);
std::unique_ptr<Sink> make_tile_sink(const core::Group& group, RowPlan& plan, Target target);

}  // namespace pixlane::cpu
