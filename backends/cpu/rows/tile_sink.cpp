// Reduces a group's rows to tiles, in memory that does not grow with the image.
#include <algorithm>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/ports.hpp"
#include "backends/cpu/rows/sinks.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::cpu {
namespace {

// Wide blocks read memory in long runs. A row of tiles of this size still stays in the second-level cache.
constexpr std::size_t tile_ring_bytes = std::size_t{320} << 10;
constexpr std::size_t widest_tile_block = 8192;

class TileSink : public Sink {
 public:
  TileSink(const core::Group& group, RowPlan& plan, Target target, int rows_kept)
      : tile_(*group.tile()),
        size_(group.size),
        type_(group.stores[0].type),
        kernels_(tile_kernels(target, tile_, type_)),
        writer_(group, target) {
    const core::Node& node = group.nodes.back();
    for (const core::Port& port : group.stores) {
      first_channel_.push_back(rings_.size());
      for (int c = 0; c < port.channels; ++c) {
        const core::PlaneId input = node.inputs[std::ranges::find(node.outputs, port.planes[c]) - node.outputs.begin()];
        plan.keep(input, rows_kept, rows_kept > 1);
        rings_.push_back(plan.ring_of.at(input));
      }
    }
  }

  [[nodiscard]] int unit() const override { return tile_.size; }

  [[nodiscard]] int best_width(const RowPlan& plan) const override {
    return static_cast<int>(std::clamp<std::size_t>(tile_ring_bytes / plan.column_bytes(),
                                                    core::AlignedBuffer::alignment, widest_tile_block));
  }

  // A row of results for each channel comes first, then the writer's spare one.
  [[nodiscard]] std::size_t scratch_bytes(int block_width) const final {
    return (rings_.size() + max_channels) * result_bytes(block_width) + own_bytes(block_width);
  }

  void run(const Block& block, int block_width) const final {
    reduce(block, block_width);
    writer_.flush();
  }

 protected:
  [[nodiscard]] virtual std::size_t own_bytes(int block_width) const = 0;
  virtual void reduce(const Block& block, int block_width) const = 0;

  [[nodiscard]] std::byte* results(const Block& block, int block_width, std::size_t channel) const {
    return block.scratch + channel * result_bytes(block_width);
  }
  [[nodiscard]] std::byte* own_memory(const Block& block, int block_width) const {
    return results(block, block_width, rings_.size() + max_channels);
  }

  // The row of tiles that holds the row `y` of pixels.
  void store(const Block& block, int block_width, int y) const {
    writer_.write(block.stores, {block.rect.x, y / tile_.size, block.rect.width, 1},
                  results(block, block_width, rings_.size()),
                  [&](std::size_t port, int c) { return results(block, block_width, first_channel_[port] + c); });
  }

  [[nodiscard]] Rect pixels_of(const Block& block) const {
    return core::pixels_of_tiles(block.rect, tile_.size, size_);
  }

  // The number of rows in the row of tiles that ends at `y`, or 0 if none does.
  [[nodiscard]] int rows_ending_at(int y) const {
    const int rows = y % tile_.size + 1;
    return rows == tile_.size || y + 1 == size_.height ? rows : 0;
  }

  // Sweeps the block's pixels in strips of at most `block_width` columns, from the left.
  template <class RowDone>
  void sweep_strips(const Block& block, int block_width, const RowDone& row_done) const {
    const Rect pixels = pixels_of(block);
    for (int x = pixels.x; x < pixels.right(); x += block_width) {
      const Rect strip{x, pixels.y, std::min(block_width, pixels.right() - x), pixels.height};
      block.sweeper.sweep(strip, block.loads, block.rings, [&](int y) { row_done(strip, y); });
    }
  }

  ops::Tile tile_;
  core::Size size_;
  SampleType type_;
  TileKernels kernels_;
  std::vector<RingId> rings_;  // For each channel of each store in turn.

 private:
  [[nodiscard]] std::size_t result_bytes(int block_width) const {
    const std::size_t tiles = core::divide_up(block_width, tile_.size);
    return core::round_up(tiles * size_of(type_), core::AlignedBuffer::alignment);
  }

  Writer writer_;
  std::vector<std::size_t> first_channel_;  // For each store.
};

// Ranks of tiles that fit in cache: keeps a row of tiles, then selects from each.
class SelectingSink final : public TileSink {
 public:
  SelectingSink(const core::Group& group, RowPlan& plan, Target target)
      : TileSink(group, plan, target, group.tile()->size) {}

  [[nodiscard]] std::size_t own_bytes(int /*block_width*/) const override {
    return tile_scratch_bytes + tile_.size * sizeof(std::byte*);
  }

  void reduce(const Block& block, int block_width) const override {
    std::byte* keys = own_memory(block, block_width);
    auto* rows = reinterpret_cast<const std::byte**>(keys + tile_scratch_bytes);
    sweep_strips(block, block_width, [&](const Rect& strip, int y) {
      const int height = rows_ending_at(y);
      if (height == 0) return;
      for (std::size_t c = 0; c < rings_.size(); ++c) {
        for (int i = 0; i < height; ++i) rows[i] = block.sweeper.row(rings_[c], y + 1 - height + i);
        kernels_.select(tile_, rows, strip.width, height, keys, results(block, block_width, c));
      }
      store(block, block_width, y);
    });
  }
};

// Ranks of larger tiles: one sweep for each byte of the answer, from the top, counting that byte's values.
class CountingSink final : public TileSink {
 public:
  CountingSink(const core::Group& group, RowPlan& plan, Target target) : TileSink(group, plan, target, 1) {}

  [[nodiscard]] bool one_unit_a_block() const override { return true; }
  [[nodiscard]] std::size_t own_bytes(int /*block_width*/) const override {
    return rings_.size() * counters * sizeof(ops::u64);
  }

  void reduce(const Block& block, int block_width) const override {
    const Rect pixels = pixels_of(block);
    auto* counts = reinterpret_cast<ops::u64*>(own_memory(block, block_width));
    std::array<ops::u32, max_channels> found{};
    std::array<ops::u64, max_channels> rank{};
    rank.fill(tile_.rank(static_cast<ops::u64>(pixels.width) * pixels.height));
    for (int shift = 8 * size_of(type_) - 8; shift >= 0; shift -= 8) {
      std::fill_n(counts, rings_.size() * counters, 0);
      sweep_strips(block, block_width, [&](const Rect& strip, int y) {
        for (std::size_t c = 0; c < rings_.size(); ++c) {
          kernels_.count_digits(block.sweeper.row(rings_[c], y), strip.width, found[c], shift, counts + c * counters);
        }
      });
      for (std::size_t c = 0; c < rings_.size(); ++c)
        found[c] = found[c] << 8 | digit_at(rank[c], counts + c * counters);
    }
    with_sample_type(type_, [&]<class T>() {
      for (std::size_t c = 0; c < rings_.size(); ++c)
        *reinterpret_cast<T*>(results(block, block_width, c)) = ops::from_ordinal<T>(found[c]);
    });
    store(block, block_width, pixels.y);
  }

 private:
  static constexpr std::size_t counters = std::size_t{digit_tables} * 256;

  // The digit of the element at `rank`, which becomes its rank among the elements with that digit.
  static ops::u32 digit_at(ops::u64& rank, const ops::u64* counts) {
    for (ops::u32 digit = 0; digit < 255; ++digit) {
      ops::u64 count = 0;
      for (int table = 0; table < digit_tables; ++table) count += counts[table * 256 + digit];
      if (rank < count) return digit;
      rank -= count;
    }
    return 255;
  }
};

// Minima, maxima and means: a running result for each column, folded when a row of tiles ends.
class FoldingSink final : public TileSink {
 public:
  FoldingSink(const core::Group& group, RowPlan& plan, Target target) : TileSink(group, plan, target, 1) {}

  [[nodiscard]] bool one_unit_a_block() const override { return tile_.size > largest_in_a_row; }
  [[nodiscard]] std::size_t own_bytes(int block_width) const override {
    return (rings_.size() + 1) * column_bytes(block_width);
  }

  void reduce(const Block& block, int block_width) const override {
    const int right = pixels_of(block).right();
    std::array<TileTotal, max_channels> totals{};
    const auto columns = [&](std::size_t c) { return own_memory(block, block_width) + c * column_bytes(block_width); };
    sweep_strips(block, block_width, [&](const Rect& strip, int y) {
      const int height = rows_ending_at(y);
      const int whole = kernels_.fold_tiles != nullptr ? strip.width / tile_.size : 0;
      for (std::size_t c = 0; c < rings_.size(); ++c) {
        kernels_.add_row(block.sweeper.row(rings_[c], y),
                         block.sweeper.row(rings_[c], std::min(y + 2, strip.bottom() - 1)), strip.width,
                         y % tile_.size == 0, columns(c));
        if (height == 0) continue;
        std::byte* out = results(block, block_width, c);
        if (whole > 0) kernels_.fold_tiles(tile_.size, height, columns(c), whole, columns(rings_.size()), out);
        kernels_.add_columns(tile_.size, columns(c), whole * tile_.size, strip.width, right - strip.x, height,
                             totals[c], out);
      }
      if (height > 0 && strip.right() == right) store(block, block_width, y);
    });
  }

 private:
  // Larger tiles are few, so each is a block of its own.
  static constexpr int largest_in_a_row = 2048;

  static std::size_t column_bytes(int block_width) {
    return core::round_up(block_width * sizeof(double), core::AlignedBuffer::alignment);
  }
};

}  // namespace

std::unique_ptr<Sink> make_tile_sink(const core::Group& group, RowPlan& plan, Target target) {
  const ops::Tile& tile = *group.tile();
  if (tile.statistic != ops::Statistic::rank) return std::make_unique<FoldingSink>(group, plan, target);
  if (tile.size <= largest_selected_tile_bytes / size_of(group.stores[0].type) / tile.size) {
    return std::make_unique<SelectingSink>(group, plan, target);
  }
  return std::make_unique<CountingSink>(group, plan, target);
}

}  // namespace pixlane::cpu
