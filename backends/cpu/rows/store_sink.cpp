// Writes a group's rows to its outputs.
#include <algorithm>
#include <cstdlib>

#include "backends/cpu/executor/ports.hpp"
#include "backends/cpu/executor/surfaces.hpp"
#include "backends/cpu/rows/sinks.hpp"

namespace pixlane::cpu {
namespace {

// Blocks narrow enough for the first-level cache read memory in pieces too short for the hardware's prefetcher: on a
// Xeon, gaussian(1, 5) on RGB took a quarter less time with whole rows in the second-level cache.
constexpr std::size_t ring_bytes = std::size_t{640} << 10;
constexpr std::size_t narrowest_block = 1024;
constexpr std::size_t widest_block = 8192;
// Point operations have both: they take each row in pieces whose planes are about this size, one after another.
constexpr std::size_t piece_bytes = 12 << 10;
// Writing in place saves a pass, but each line is read first. That cost 16 threads of a Xeon a third of their speed on
// a large image, where one thread gained as much.
constexpr int most_threads_in_place = 2;

class StoreSink final : public Sink {
 public:
  StoreSink(const core::Group& group, RowPlan& plan, Target target, int threads)
      : pointwise_(plan.is_pointwise()),
        few_threads_(threads <= most_threads_in_place),
        writer_(group, target, plan.channels) {
    std::vector<RingId> all;
    for (const core::Port& port : group.stores) {
      rings_.emplace_back();
      for (int c = 0; c < port.channels; c += plan.channels) {
        plan.keep(port.planes[c], 1, false);
        all.push_back(rings_.back()[c] = plan.ring_of.at(port.planes[c]));
      }
    }
    // Kernels in strips ask for the rows that are about to be stored.
    if (few_threads_ && plan.batch > 1) writer_.keep_in_cache();
    if (all.size() == group.stores.size()) plan.store_in_place(all);
  }

  [[nodiscard]] int unit() const override { return 1; }

  [[nodiscard]] int best_width(const RowPlan& plan) const override {
    const std::size_t bytes = pointwise_ ? piece_bytes : ring_bytes;
    return static_cast<int>(std::clamp(bytes / plan.column_bytes(), narrowest_block, widest_block));
  }

  [[nodiscard]] bool takes_any_width() const override { return pointwise_; }

  [[nodiscard]] std::size_t scratch_bytes(int block_width) const override {
    return block_width * writer_.spare_bytes();
  }

  void run(const Block& block, int /*block_width*/) const override {
    const auto write_all = [&](const Rect& piece) {
      writer_.write(block.stores, piece, block.scratch,
                    [&](std::size_t port, int c) { return block.sweeper.row(rings_[port][c], piece.y); });
    };
    const Rect& held = block.stores[0].held;
    const bool cached =
        block.stores.size() * held.width * held.height * std::abs(block.stores[0].pixel_stride) <= largest_cached_bytes;
    const std::span<const core::Surface> in_place =
        block.stores.first(few_threads_ || cached ? block.stores.size() : 0);
    if (pointwise_) {
      block.sweeper.sweep_pieces(block.rect, block.loads, block.rings, write_all, in_place);
    } else {
      block.sweeper.sweep(
          block.rect, block.loads, block.rings, [&](int y) { write_all({block.rect.x, y, block.rect.width, 1}); },
          in_place);
    }
    writer_.flush();
  }

 private:
  bool pointwise_;
  bool few_threads_;
  Writer writer_;
  std::vector<std::array<RingId, max_channels>> rings_;  // For each channel of each store.
};

}  // namespace

std::unique_ptr<Sink> make_store_sink(const core::Group& group, RowPlan& plan, Target target, int threads) {
  return std::make_unique<StoreSink>(group, plan, target, threads);
}

}  // namespace pixlane::cpu
