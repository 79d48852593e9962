// Reduces a group's rows to tiles, in memory that does not grow with the image.
#include <algorithm>
#include <cstring>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/sinks.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::cpu {
namespace {

// Wide blocks read memory in long runs. A row of tiles of this size still stays in the second-level cache.
constexpr std::size_t ring_bytes = std::size_t{320} << 10;
constexpr std::size_t widest_block = 8192;

class TileSink : public Sink {
 public:
  TileSink(const core::Group& group, RowPlan& plan, Target target, int rows_kept)
      : tile_(*group.tile()),
        size_(group.size),
        type_(group.stores[0].type),
        kernels_(tile_kernels(target, tile_.statistic, type_)) {
    const core::Node& node = group.nodes.back();
    for (std::size_t index = 0; index < group.stores.size(); ++index) {
      const core::Port& port = group.stores[index];
      for (int c = 0; c < port.channels; ++c) {
        const core::PlaneId input = node.inputs[std::ranges::find(node.outputs, port.planes[c]) - node.outputs.begin()];
        plan.keep(input, rows_kept, rows_kept > 1);
        channels_.push_back({plan.ring_of.at(input), index, c * size_of(type_)});
      }
    }
  }

  [[nodiscard]] int unit() const override { return tile_.size; }

  [[nodiscard]] int best_width(const RowPlan& plan) const override {
    return static_cast<int>(
        std::clamp<std::size_t>(ring_bytes / plan.column_bytes(), core::AlignedBuffer::alignment, widest_block));
  }

 protected:
  struct Channel {
    RingId ring;
    std::size_t store;
    int offset;  // Within a stored pixel.
  };

  [[nodiscard]] Rect pixels_of(const Block& block) const {
    return core::pixels_of_tiles(block.rect, tile_.size, size_);
  }

  // The number of rows in the row of tiles that ends at `y`, or 0 if none does.
  [[nodiscard]] int rows_ending_at(int y) const {
    const int rows = y % tile_.size + 1;
    return rows == tile_.size || y + 1 == size_.height ? rows : 0;
  }

  [[nodiscard]] TileOutput output(const Block& block, const Channel& channel, int y) const {
    const core::Surface& surface = block.stores[channel.store];
    return {surface.at(block.rect.x, y / tile_.size) + channel.offset, surface.pixel_stride};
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
  std::vector<Channel> channels_;
};

// Ranks of tiles that fit in cache: keeps a row of tiles, then selects from each.
class SelectingSink final : public TileSink {
 public:
  SelectingSink(const core::Group& group, RowPlan& plan, Target target)
      : TileSink(group, plan, target, group.tile()->size) {}

  [[nodiscard]] std::size_t scratch_bytes(int /*block_width*/) const override {
    return tile_scratch_bytes + tile_.size * sizeof(std::byte*);
  }

  void run(const Block& block, int block_width) const override {
    auto* rows = reinterpret_cast<const std::byte**>(block.scratch + tile_scratch_bytes);
    sweep_strips(block, block_width, [&](const Rect& strip, int y) {
      const int height = rows_ending_at(y);
      if (height == 0) return;
      for (const Channel& channel : channels_) {
        for (int i = 0; i < height; ++i) rows[i] = block.sweeper.row(channel.ring, y + 1 - height + i);
        kernels_.select(tile_, rows, strip.width, height, block.scratch, output(block, channel, y));
      }
    });
  }
};

// Ranks of larger tiles: one sweep for each byte of the answer, from the top, counting that byte's values.
class CountingSink final : public TileSink {
 public:
  CountingSink(const core::Group& group, RowPlan& plan, Target target) : TileSink(group, plan, target, 1) {}

  [[nodiscard]] bool one_unit_a_block() const override { return true; }
  [[nodiscard]] std::size_t scratch_bytes(int /*block_width*/) const override {
    return channels_.size() * counters * sizeof(ops::u64);
  }

  void run(const Block& block, int block_width) const override {
    const Rect pixels = pixels_of(block);
    auto* counts = reinterpret_cast<ops::u64*>(block.scratch);
    std::array<ops::u32, max_channels> found{};
    std::array<ops::u64, max_channels> rank{};
    rank.fill(tile_.rank(static_cast<ops::u64>(pixels.width) * pixels.height));
    for (int shift = 8 * size_of(type_) - 8; shift >= 0; shift -= 8) {
      std::fill_n(counts, channels_.size() * counters, 0);
      sweep_strips(block, block_width, [&](const Rect& strip, int y) {
        for (std::size_t c = 0; c < channels_.size(); ++c) {
          kernels_.count_digits(block.sweeper.row(channels_[c].ring, y), strip.width, found[c], shift,
                                counts + c * counters);
        }
      });
      for (std::size_t c = 0; c < channels_.size(); ++c)
        found[c] = found[c] << 8 | digit_at(rank[c], counts + c * counters);
    }
    with_sample_type(type_, [&]<class T>() {
      for (std::size_t c = 0; c < channels_.size(); ++c) {
        const T sample = ops::from_ordinal<T>(found[c]);
        std::memcpy(output(block, channels_[c], pixels.y).samples, &sample, sizeof sample);
      }
    });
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

  [[nodiscard]] int best_width(const RowPlan& plan) const override {
    return std::min(TileSink::best_width(plan), widest);
  }
  [[nodiscard]] bool one_unit_a_block() const override { return tile_.size > widest; }
  [[nodiscard]] std::size_t scratch_bytes(int block_width) const override {
    return channels_.size() * column_bytes(block_width);
  }

  void run(const Block& block, int block_width) const override {
    const int right = pixels_of(block).right();
    std::array<TileTotal, max_channels> totals{};
    sweep_strips(block, block_width, [&](const Rect& strip, int y) {
      for (std::size_t c = 0; c < channels_.size(); ++c) {
        std::byte* columns = block.scratch + c * column_bytes(block_width);
        kernels_.add_row(block.sweeper.row(channels_[c].ring, y), strip.width, y % tile_.size == 0, columns);
        if (const int height = rows_ending_at(y); height > 0) {
          kernels_.add_columns(tile_, columns, strip.width, right - strip.x, height, totals[c],
                               output(block, channels_[c], y));
        }
      }
    });
  }

 private:
  // The running results of this many columns stay in the first-level cache.
  static constexpr int widest = 2048;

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
