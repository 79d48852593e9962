// Reduces a group's rows to counts.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>

#include "api/planner/footprints.hpp"
#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/reductions/reduced_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions/counts.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::u32;
using ops::u64;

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
  static constexpr int byte_tables = 8;
  // Counters exactly 4 KB apart would look like one to the processor, and wait for one another too.
  static constexpr int byte_table = 256 + 8;
  [[nodiscard]] int tables() const { return count_.bins <= 4096 ? 4 : 1; }

  // With half a unit more, no quotient of whole numbers is then close enough to an edge for a product's error to
  // matter.
  [[nodiscard]] bool has_whole_ends() const {
    const auto is_whole = [](double value) { return value == std::floor(value) && std::abs(value) <= 0x1p20; };
    return is_whole(count_.low) && is_whole(count_.span);
  }

  template <class T, class Bin>
  void count_bins(const T* row, int width, u32* counters, const Bin bin) const {
    constexpr int piece = 256;
    const int last_table = tables() - 1;
    const int table = count_.bins + 1;
    std::array<int, piece> places;
    for (int x = 0; x < width; x += piece) {
      const int length = std::min(piece, width - x);
      // These rows may be the caller's.
      ask_for<T, piece>({reinterpret_cast<const std::byte*>(row)}, 0, x + 4 * piece);
      for (int i = 0; i < length; ++i) places[i] = bin(row[x + i]) + (i & last_table) * table;
      count_listed<1>(places.data(), length, 0, counters);
    }
  }

  template <class T>
  void count_row(const T* row, int width, u32* counters) const {
    if constexpr (sizeof(T) == 1) {
      count_listed<byte_tables>(row, width, byte_table, counters);
    } else if (ops::is_float<T> || !has_whole_ends()) {
      count_bins(row, width, counters, [count = count_](T sample) HWY_ATTR { return count.bin(sample); });
    } else if constexpr (!ops::is_float<T>) {
      const auto low = static_cast<int>(count_.low);
      const auto span = static_cast<int>(count_.span);
      const double scale = count_.bins / count_.span;
      const double half = 0.5 / count_.span;
      count_bins(row, width, counters, [=, last = count_.bins - 1](T sample) HWY_ATTR {
        return std::min(static_cast<int>(std::clamp(sample - low, 0, span) * scale + half), last);
      });
    }
  }

  u64& total(std::size_t plane, int tile, int bin) {
    return totals_[(plane * table_.height + tile) * table_.width + bin];
  }

  void count_block(const Part& part, int tile) {
    auto* counters = reinterpret_cast<u32*>(part.memory + rows_.memory_needed());
    std::fill_n(counters, rows_.places.size() * counters_, 0);
    const bool bytes = rows_.type == SampleType::u8;
    const auto take = [&](std::size_t plane, const std::byte* row, const Rect& strip, int /*y*/) {
      with_sample_type(rows_.type, [&]<class T>() {
        count_row(reinterpret_cast<const T*>(row), strip.width, counters + plane * counters_);
      });
    };
    for (int index = 0; index < ops::Count::parts; ++index) {
      const Rect rect = core::rect_of(count_.part(core::area_of(part.rect), index));
      if (!rect.empty()) rows_.sweep(part, rect, take);
    }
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

std::unique_ptr<GroupKernel> make_count(const KernelSetup& setup) { return std::make_unique<CountKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_count_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_count)(setup);
}

}  // namespace pixlane::cpu
#endif
