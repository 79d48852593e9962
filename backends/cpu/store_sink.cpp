// Writes a group's rows to its outputs.
#include <algorithm>

#include "backends/cpu/sinks.hpp"

namespace pixlane::cpu {
namespace {

// An output larger than this would not stay in cache for its reader anyway, so it is written past the cache.
constexpr std::size_t largest_cached_bytes = std::size_t{8} << 20;
// Blocks narrow enough for the first-level cache read memory in pieces too short for the hardware's prefetcher: on a
// Xeon, gaussian(1, 5) on RGB took a quarter less time with whole rows in the second-level cache.
constexpr std::size_t ring_bytes = std::size_t{640} << 10;
constexpr std::size_t narrowest_block = 1024;
constexpr std::size_t widest_block = 8192;
// Point operations have both: they take each row in pieces whose planes are about this size, one after another.
constexpr std::size_t piece_bytes = 12 << 10;

class StoreSink final : public Sink {
 public:
  StoreSink(const core::Group& group, RowPlan& plan, Target target) : pointwise_(plan.is_pointwise()) {
    for (const core::Port& port : group.stores) {
      Store store{pixel_kernels(target, port.type, port.channels), port.pixel_bytes(), {}};
      for (int c = 0; c < port.channels; ++c) {
        plan.keep(port.planes[c], 1, false);
        store.rings.push_back(plan.ring_of.at(port.planes[c]));
      }
      stores_.push_back(std::move(store));
    }
  }

  [[nodiscard]] int unit() const override { return 1; }

  [[nodiscard]] int best_width(const RowPlan& plan) const override {
    const std::size_t bytes = pointwise_ ? piece_bytes : ring_bytes;
    return static_cast<int>(std::clamp(bytes / plan.column_bytes(), narrowest_block, widest_block));
  }

  [[nodiscard]] bool takes_any_width() const override { return pointwise_; }

  [[nodiscard]] std::size_t scratch_bytes(int block_width) const override {
    return static_cast<std::size_t>(block_width) *
           std::ranges::max_element(stores_, {}, &Store::pixel_bytes)->pixel_bytes;
  }

  void run(const Block& block, int /*block_width*/) const override {
    const auto write_all = [&](const Rect& piece) {
      for (std::size_t index = 0; index < stores_.size(); ++index)
        write(stores_[index], block.stores[index], block, piece);
    };
    if (pointwise_) {
      block.sweeper.sweep_pieces(block.rect, block.loads, block.rings, write_all);
    } else {
      block.sweeper.sweep(block.rect, block.loads, block.rings,
                          [&](int y) { write_all({block.rect.x, y, block.rect.width, 1}); });
    }
    stores_[0].kernels.flush();
  }

 private:
  struct Store {
    PixelKernels kernels;
    int pixel_bytes;
    std::vector<RingId> rings;
  };

  void write(const Store& store, const core::Surface& surface, const Block& block, const Rect& piece) const {
    std::array<const std::byte*, max_channels> rows{};
    for (std::size_t c = 0; c < store.rings.size(); ++c) rows[c] = block.sweeper.row(store.rings[c], piece.y);
    std::byte* to = surface.at(piece.x, piece.y);
    const std::size_t image_bytes = stores_.size() * surface.held.width * surface.held.height * store.pixel_bytes;
    if (image_bytes <= largest_cached_bytes || surface.pixel_stride != store.pixel_bytes) {
      store.kernels.merge(rows.data(), to, surface.pixel_stride, piece.width);
      return;
    }
    const bool interleaved = store.rings.size() > 1;
    if (interleaved) store.kernels.merge(rows.data(), block.scratch, store.pixel_bytes, piece.width);
    store.kernels.stream(interleaved ? block.scratch : rows[0], to,
                         static_cast<std::size_t>(piece.width) * store.pixel_bytes);
  }

  bool pointwise_;
  std::vector<Store> stores_;
};

}  // namespace

std::unique_ptr<Sink> make_store_sink(const core::Group& group, RowPlan& plan, Target target) {
  return std::make_unique<StoreSink>(group, plan, target);
}

}  // namespace pixlane::cpu
