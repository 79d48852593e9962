// One thread's working memory for a group, and the loop that pushes a block's rows through it.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <vector>

#include "api/planner/regions.hpp"
#include "backends/cpu/executor/row_plan.hpp"
#include "support/aligned_buffer.hpp"

namespace pixlane::cpu {

class Sweeper {
 public:
  /// Bytes of working memory for blocks up to `block_width` wide.
  static std::size_t memory_needed(const RowPlan& plan, int block_width);

  Sweeper() = default;
  Sweeper(const RowPlan& plan, int block_width) { follow(plan, block_width); }
  /// Turns to another plan, with the memory that it has.
  void follow(const RowPlan& plan, int block_width);

  /// Computes the rows of `block` from the top, calling `row_done(y)` when every plane has row y.
  template <class RowDone>
  void sweep(const Rect& block, std::span<const core::Surface> loads, std::byte* memory, const RowDone& row_done) {
    for (int y = start(block, loads, memory); y < block.bottom(); ++y) {
      advance(y);
      if (y >= block.y) row_done(y);
    }
  }

  /// For a pointwise plan and a block of any width: computes each row in pieces, calling `piece_done(rect)` on each.
  template <class PieceDone>
  void sweep_pieces(const Rect& block, std::span<const core::Surface> loads, std::byte* memory,
                    const PieceDone& piece_done) {
    start({block.x, block.y, std::min(block.width, block_width_), block.height}, loads, memory);
    for (int y = block.y; y < block.bottom(); ++y) {
      for (int x = block.x; x < block.right(); x += block_width_) {
        move_to({x, y, std::min(block_width_, block.right() - x), 1});
        advance(y);
        piece_done(block_);
      }
    }
  }

  /// A recent row of a ring, at the block's first column.
  [[nodiscard]] const std::byte* row(RingId ring, int y) const { return rows_[ring].at(y); }

 private:
  /// Returns the output row at which the first step starts, above the block.
  int start(const Rect& block, std::span<const core::Surface> loads, std::byte* memory);
  void start_fill_rows();
  void start_tasks();

  void move_to(const Rect& piece);
  void advance(int output_row);
  void load(const Step& step, const Rect& rect, int y);
  void compute(const Step& step, const Rect& rect, int y, RowTask& task) const;
  void pad(const Step& step, const Rect& rect, std::byte* row) const;
  [[nodiscard]] Rows rows_from(RingId ring, int x) const;

  const RowPlan* plan_ = nullptr;
  int block_width_ = 0;
  Rect block_;
  const std::atomic<bool>* stop_ = nullptr;
  std::span<const core::Surface> loads_;
  std::vector<Rows> rows_;      // For each ring.
  std::vector<char> in_place_;  // For each ring: whether `rows_` is the loaded image itself.
  std::vector<Rect> rects_;     // For each step.
  std::vector<RowTask> tasks_;  // For each step. Building one afresh takes as long as computing a short row.

  std::vector<const void*> taps_;
};

}  // namespace pixlane::cpu
