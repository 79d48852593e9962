// One thread's working memory for a group, and the loop that pushes a block's rows through it.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include "api/planner/regions.hpp"
#include "backends/cpu/rows/row_plan.hpp"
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

  /// Computes the rows of `block` from the top, calling `row_done(y)` when every plane has row y. If the plan writes
  /// the `stores` in place and they allow it, it does that instead.
  template <class RowDone>
  void sweep(const Rect& block, std::span<const core::Surface> loads, std::byte* memory, const RowDone& row_done,
             std::span<const core::Surface> stores = {}) {
    for (int top = start(block, loads, stores, memory); top < block.bottom(); top += plan_->batch) {
      advance(top);
      if (stores_in_place_) continue;
      for (int y = std::max(top, block.y); y < std::min(top + plan_->batch, block.bottom()); ++y) row_done(y);
    }
  }

  /// For a pointwise plan and a block of any width: computes each row in pieces, calling `piece_done(rect)` on each.
  template <class PieceDone>
  void sweep_pieces(const Rect& block, std::span<const core::Surface> loads, std::byte* memory,
                    const PieceDone& piece_done, std::span<const core::Surface> stores) {
    start({block.x, block.y, std::min(block.width, block_width_), block.height}, loads, stores, memory);
    for (int y = block.y; y < block.bottom(); ++y) {
      for (int x = block.x; x < block.right(); x += block_width_) {
        move_to(x, y, std::min(block_width_, block.right() - x));
        advance_piece(y, x == block.x, block.right());
        if (!stores_in_place_) piece_done(block_);
      }
    }
  }

  /// A recent row of a ring, at the block's first column.
  [[nodiscard]] const std::byte* row(RingId ring, int y) const { return rows_[ring].at(y); }

 private:
  /// Returns the output row at which the first step starts, above the block.
  int start(const Rect& block, std::span<const core::Surface> loads, std::span<const core::Surface> stores,
            std::byte* memory);
  void start_fill_rows();
  void start_tasks();

  void move_to(int x, int y, int width);
  void advance(int output_row);
  void advance_by_rows(std::size_t first, std::size_t end, int output_row);
  void advance_piece(int y, bool is_first, int right);
  void compute(const Step& step, const Rect& rect, int y, RowTask& task) const;
  [[nodiscard]] Rows window_of(const Step& step, int input, int x) const;
  void pad(const Step& step, const Rect& rect, std::byte* row) const;
  [[nodiscard]] Rows rows_from(RingId ring, int x) const;

  // In sweeper_loads.cpp:
  void prefetch(const Step& step, const Rect& rect, int y) const;
  void load(const Step& step, const Rect& rect, int y);
  void load_piece(const Step& step, int y, bool is_first);

  // In sweeper_strips.cpp:
  [[nodiscard]] std::pair<int, int> middle_of(const Step& step) const;
  void copy_rows(const Step& step, const Rect& rect, int top, int bottom) const;
  [[nodiscard]] Upcoming share_of(std::span<const core::Surface> surfaces, int turn, int x, int y) const;
  void compute_strips(const Step& step, const Rect& batch, bool first, int turn, RowTask& task) const;

  const RowPlan* plan_ = nullptr;
  int block_width_ = 0;
  Rect block_;
  const std::atomic<bool>* stop_ = nullptr;
  std::span<const core::Surface> loads_;
  std::span<const core::Surface> stores_;
  bool stores_in_place_ = false;
  std::vector<Rows> rows_;            // For each ring.
  std::vector<std::byte*> own_rows_;  // For each ring: its working memory.
  std::vector<char> in_place_;        // For each ring: whether `rows_` is the loaded image itself.
  std::vector<Rect> rects_;           // For each step.
  std::vector<RowTask> tasks_;        // For each step. Building one afresh takes as long as computing a short row.

  std::vector<const std::byte*> taps_;
};

}  // namespace pixlane::cpu
