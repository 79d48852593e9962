// Runs a group of point operations and stencils: a sweeper pushes each block's rows through it, into a sink.
#include <algorithm>
#include <cstdint>

#include "backends/cpu/executor/group_kernel.hpp"
#include "backends/cpu/rows/sinks.hpp"
#include "backends/interface/pieces.hpp"

namespace pixlane::cpu {
namespace {

using core::divide_up;
using core::Grid;
using core::round_up;

class SweptKernel final : public LocalKernel {
 public:
  explicit SweptKernel(const KernelSetup& setup)
      : plan_(setup.program, setup.group, setup.target),
        sink_(setup.group.tile() != nullptr ? make_tile_sink(setup.group, plan_, setup.target)
                                            : make_store_sink(setup.group, plan_, setup.target, setup.slots)),
        block_width_(choose_width(setup.slots)),
        ring_bytes_(Sweeper::memory_needed(plan_, block_width_)) {
    if (auto* earlier = dynamic_cast<SweptKernel*>(setup.earlier)) sweepers_ = std::move(earlier->sweepers_);
    sweepers_.resize(setup.slots);
    for (Sweeper& sweeper : sweepers_) sweeper.follow(plan_, block_width_);
  }

  [[nodiscard]] std::size_t memory_needed() const override { return ring_bytes_ + sink_->scratch_bytes(block_width_); }

  void run_part(const Part& part) override {
    const Grid blocks =
        sink_->one_unit_a_block() ? Grid{part.rect, 1, 1} : Grid{part.rect, widest_block(part.rect), part.rect.height};
    for (std::size_t index = 0; index < blocks.blocks(); ++index) {
      sink_->run(
          {blocks.block(index), part.loads, part.stores, sweepers_[part.slot], part.memory, part.memory + ring_bytes_},
          block_width_);
    }
  }

 private:
  // Blocks start at multiples of this many pixels, so that two threads seldom write one cache line.
  static constexpr int column_step = 64;

  [[nodiscard]] int choose_width(int slots) const {
    // With very many threads, narrower blocks keep the working memory of all of them within this.
    constexpr std::size_t all_ring_bytes = std::size_t{16} << 20;
    const std::size_t affordable = all_ring_bytes / slots / plan_.column_bytes();
    int width = static_cast<int>(
        std::clamp<std::size_t>(affordable, column_step, std::max(sink_->best_width(plan_), column_step)));
    // A wide window is worth a wide block even if that leaves the cache: the halo would cost more.
    width = round_up(std::max(width, std::min(4 * plan_.reach.x, plan_.size.width)), column_step);
    if (!sink_->one_unit_a_block()) width = std::max(width, sink_->unit());
    return std::min(width, round_up(plan_.size.width, column_step));
  }

  // In units of what is stored.
  [[nodiscard]] int widest_block(const Rect& rect) const {
    constexpr int long_run = 1 << 16;
    if (block_width_ >= plan_.size.width) return rect.width;
    return sink_->takes_any_width() ? long_run : block_width_ / sink_->unit();
  }

  [[nodiscard]] Grid split(const Rect& rect, std::size_t images, int thread_count) const override {
    if (sink_->one_unit_a_block()) return {rect, 1, 1};
    const int unit = sink_->unit();
    const int widest = widest_block(rect);
    Grid grid{rect, divide_up(rect.width, divide_up(rect.width, widest)), 1};
    if (unit == 1) grid.width = std::min(round_up(grid.width, column_step), widest);
    // Several blocks a thread even out their speeds; but a block should repay its start, and dwarf its halo.
    constexpr std::int64_t blocks_a_thread = 16;
    constexpr std::int64_t rows_a_halo_row = 12;
    const std::int64_t threads = thread_count;
    const auto rows_for = [&](std::int64_t blocks) {
      return divide_up<std::int64_t>(rect.height, divide_up<std::int64_t>(blocks, grid.columns() * images));
    };
    const std::int64_t halo_rows = divide_up<std::int64_t>(2 * rows_a_halo_row * plan_.reach.y, unit);
    const std::int64_t rows =
        std::max({rows_for(threads == 1 ? 1 : threads * blocks_a_thread), std::min(halo_rows, rows_for(2 * threads)),
                  divide_up<std::int64_t>(core::fewest_block_pixels / unit / unit, grid.width)});
    grid.height = static_cast<int>(std::min<std::int64_t>(rows, rect.height));
    return grid;
  }

  RowPlan plan_;
  std::unique_ptr<Sink> sink_;
  int block_width_;
  std::size_t ring_bytes_;
  std::vector<Sweeper> sweepers_;
};

}  // namespace

std::unique_ptr<GroupKernel> make_row_kernel(const KernelSetup& setup) { return std::make_unique<SweptKernel>(setup); }

}  // namespace pixlane::cpu
