// Reduces a group's rows to counts, or to moments.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/ports.hpp"
#include "backends/cpu/executor/sweeper.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::u32;
using ops::u64;

// The rows of the planes that a group's last node reads.
class ReducedRows {
 public:
  ReducedRows(const KernelSetup& setup, int strip_width)
      : node(setup.group.nodes.back()),
        type(setup.program.planes[node.inputs[0]].type),
        plan_(setup.program, setup.group, setup.target),
        width_(std::min(strip_width, setup.group.size.width)) {
    for (const core::PlaneId plane : node.inputs) plan_.keep(plane, 1, false);
    for (const core::PlaneId plane : node.inputs) rings_.push_back(plan_.ring_of.at(plane));
    for (const core::PlaneId plane : node.outputs) places.push_back(core::place_of(setup.group.stores, plane));
    sweepers_.assign(setup.slots, Sweeper(plan_, width_));
  }

  [[nodiscard]] std::size_t memory_needed() const { return Sweeper::memory_needed(plan_, width_); }

  // Calls `take(plane, samples, strip, y)` for each row of each strip of `rect`.
  template <class Take>
  void sweep(const Part& part, const Rect& rect, const Take& take) {
    Sweeper& sweeper = sweepers_[part.slot];
    const core::Grid strips{rect, width_, rect.height};
    for (std::size_t index = 0; index < strips.blocks(); ++index) {
      const Rect strip = strips.block(index);
      sweeper.sweep(strip, part.loads, part.memory, [&](int y) {
        for (std::size_t plane = 0; plane < rings_.size(); ++plane)
          take(plane, sweeper.row(rings_[plane], y), strip, y);
      });
    }
  }

  const core::Node& node;
  SampleType type;
  std::vector<core::PortPlace> places;  // Of the node's outputs.

 private:
  RowPlan plan_;
  int width_;
  std::vector<RingId> rings_;
  std::vector<Sweeper> sweepers_;
};

// A few blocks a thread, each of at least `fewest_pixels`. Their counts stay within 32 bits.
core::Grid blocks_of(core::Size size, std::size_t wanted, std::int64_t fewest_pixels) {
  constexpr int widest = 1 << 20;
  constexpr std::int64_t most_pixels = 1 << 30;
  const int width = std::min(size.width, widest);
  const std::int64_t even = core::divide_up<std::int64_t>(
      size.height, core::divide_up<std::int64_t>(wanted, core::divide_up(size.width, width)));
  return {core::whole(size), width,
          static_cast<int>(std::min(std::max(even, fewest_pixels / width), most_pixels / width))};
}

class CountKernel final : public GroupKernel {
 public:
  explicit CountKernel(const KernelSetup& setup)
      : rows_(setup, strip_width),
        count_(*rows_.node.as<ops::Count>()),
        table_(setup.program.planes[rows_.node.outputs[0]].size),
        counters_(rows_.type == SampleType::u8 ? byte_tables * byte_table : tables() * (count_.bins + 1)) {}

  [[nodiscard]] std::size_t own_memory() const override {
    return rows_.places.size() * table_.width * table_.height * sizeof(u64);
  }

  [[nodiscard]] std::size_t memory_needed() const override {
    return rows_.memory_needed() + rows_.places.size() * counters_ * sizeof(u32);
  }

  void run(const Parts& parts, const core::Workers& workers) override {
    const core::Grid grid =
        blocks_of({count_.tile_width, count_.tile_height}, core::divide_up(4 * workers.threads(), table_.height),
                  std::max<std::int64_t>(1 << 16, 4 * counters_));
    for (std::size_t image = 0; image < parts.images; ++image) {
      totals_.assign(own_memory() / sizeof(u64), 0);
      workers.run(grid.blocks() * table_.height, [&](std::size_t task, int slot) {
        const auto tile = static_cast<int>(task / grid.blocks());
        Rect block = grid.block(task % grid.blocks());
        block.x += tile % count_.columns * count_.tile_width;
        block.y += tile / count_.columns * count_.tile_height;
        count_block(parts.part(image, block, slot), tile);
      });
      store(parts.part(image, parts.rect, 0));
    }
  }

 private:
  static constexpr int strip_width = 8192;
  // Neighbours count in different tables, so that a run of equal samples does not wait on one counter.
  static constexpr int byte_tables = 8;
  // Counters exactly 4 KB apart would look like one to the processor, and wait for one another too.
  static constexpr int byte_table = 256 + 8;
  [[nodiscard]] int tables() const { return count_.bins <= 4096 ? 4 : 1; }

  static void count_bytes(const std::byte* row, int width, u32* counters) {
    int x = 0;
    for (; x + byte_tables <= width; x += byte_tables) {
      for (int i = 0; i < byte_tables; ++i) ++(counters + i * byte_table)[static_cast<std::size_t>(row[x + i])];
    }
    for (; x < width; ++x) ++counters[static_cast<int>(row[x])];
  }

  template <class T>
  static void count_bins(const ops::Count count, int tables, const T* row, int width, u32* counters) {
    constexpr int piece = 256;
    std::array<int, piece> places;
    for (int x = 0; x < width; x += piece) {
      const int length = std::min(piece, width - x);
      for (int i = 0; i < length; ++i) places[i] = count.bin(row[x + i]) + (i & (tables - 1)) * (count.bins + 1);
      for (int i = 0; i < length; ++i) ++counters[places[i]];
    }
  }

  u64& total(std::size_t plane, int tile, int bin) {
    return totals_[(plane * table_.height + tile) * table_.width + bin];
  }

  void count_block(const Part& part, int tile) {
    auto* counters = reinterpret_cast<u32*>(part.memory + rows_.memory_needed());
    std::fill_n(counters, rows_.places.size() * counters_, 0);
    const bool bytes = rows_.type == SampleType::u8;
    rows_.sweep(part, part.rect, [&](std::size_t plane, const std::byte* row, const Rect& strip, int /*y*/) {
      with_sample_type(rows_.type, [&]<class T>() {
        if constexpr (sizeof(T) == 1) {
          count_bytes(row, strip.width, counters + plane * counters_);
        } else {
          count_bins(count_, tables(), reinterpret_cast<const T*>(row), strip.width, counters + plane * counters_);
        }
      });
    });
    const std::size_t length = bytes ? byte_table : count_.bins + 1;
    for (std::size_t plane = 0; plane < rows_.places.size(); ++plane) {
      for (int value = 0; value < (bytes ? 256 : count_.bins); ++value) {
        u64 sum = 0;
        for (std::size_t at = value; at < counters_; at += length) sum += counters[plane * counters_ + at];
        if (sum != 0)
          std::atomic_ref(total(plane, tile, bytes ? count_.bin(static_cast<float>(value)) : value))
              .fetch_add(sum, std::memory_order_relaxed);
      }
    }
  }

  void store(const Part& part) {
    for (std::size_t plane = 0; plane < rows_.places.size(); ++plane) {
      const core::PortPlace& place = rows_.places[plane];
      for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
        for (int x = part.rect.x; x < part.rect.right(); ++x)
          std::memcpy(part.stores[place.port].at(x, y) + place.channel * sizeof(u64), &total(plane, y, x), sizeof(u64));
      }
    }
  }

  ReducedRows rows_;
  ops::Count count_;
  core::Size table_;
  std::size_t counters_;  // For each plane of a block.
  std::vector<u64> totals_;
};

template <class T>
void segment_moments(const T* samples, int count, double* out) {
  using M = ops::Moments;
  auto least = ops::rank_key(samples[0]);
  auto greatest = least;
  for (int i = 0; i < count; ++i) {
    least = ops::smaller(least, ops::rank_key(samples[i]));
    greatest = ops::larger(greatest, ops::rank_key(samples[i]));
  }
  out[M::least] = ops::from_rank_key<T>(least);
  out[M::greatest] = ops::from_rank_key<T>(greatest);
  if constexpr (ops::is_float<T>) {
    const double shift = M::shift(samples[0]);
    std::array<double, M::lanes> first{};
    std::array<double, M::lanes> second{};
    for (int start = 0; start < count; start += M::lanes) {
      for (int i = 0; i < std::min(M::lanes, count - start); ++i) {
        const double shifted = samples[start + i] - shift;
        first[i] += shifted;
        second[i] += shifted * shifted;
      }
    }
    M::finish(shift, M::fold(first.data()), M::fold(second.data()), count, out);
  } else {
    int first = 0;
    std::conditional_t<sizeof(T) == 1, u32, u64> second = 0;
    for (int i = 0; i < count; ++i) {
      first += samples[i];
      second += static_cast<u32>(samples[i]) * static_cast<u32>(samples[i]);
    }
    M::finish<ops::i64>(0, first, second, count, out);
  }
}

// Its results always go to buffers, and all of them are wanted.
class MomentsKernel final : public GroupKernel {
 public:
  explicit MomentsKernel(const KernelSetup& setup) : rows_(setup, 4 * ops::Moments::segment), size_(setup.group.size) {}

  [[nodiscard]] std::size_t memory_needed() const override { return rows_.memory_needed(); }

  void run(const Parts& parts, const core::Workers& workers) override {
    const core::Grid grid = blocks_of(size_, 8 * workers.threads(), 1 << 16);
    workers.run(grid.blocks() * parts.images, [&](std::size_t task, int slot) {
      const Part part = parts.part(task / grid.blocks(), grid.block(task % grid.blocks()), slot);
      rows_.sweep(part, part.rect, [&](std::size_t plane, const std::byte* row, const Rect& strip, int y) {
        using M = ops::Moments;
        for (int x = 0; x < strip.width; x += M::segment) {
          auto* out = reinterpret_cast<double*>(
              part.stores[rows_.places[plane].port].at((strip.x + x) / M::segment * M::fields, y));
          with_sample_type(rows_.type, [&]<class T>() {
            segment_moments(reinterpret_cast<const T*>(row) + x, std::min(M::segment, strip.width - x), out);
          });
        }
      });
    });
  }

 private:
  ReducedRows rows_;
  core::Size size_;
};

std::unique_ptr<GroupKernel> make_count(const KernelSetup& setup) { return std::make_unique<CountKernel>(setup); }

std::unique_ptr<GroupKernel> make_moments(const KernelSetup& setup) { return std::make_unique<MomentsKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_count_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_count)(setup);
}

std::unique_ptr<GroupKernel> make_moments_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_moments)(setup);
}

}  // namespace pixlane::cpu
#endif
