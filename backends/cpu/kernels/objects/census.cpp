// Tables of objects. A thread takes a tile run by run, and keeps its latest labels' tallies to itself until it ends.
#include "api/objects/census.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "backends/cpu/executor/whole_kernel.hpp"
#include "support/large_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/objects/census.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/bits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using objects::Census;
using ops::u32;
using ops::u64;
using ops::u8;

// Neighbouring objects mostly have close labels, which then never share an entry.
constexpr u32 cached_labels = 512;
constexpr int tile_pixels = 1 << 17;

template <class Tally>
struct Entry {
  u32 label;
  double scale;
  Tally tally;
};

// A bit for each of up to 64 labels that differs from the one before it.
HWY_INLINE u64 changes_in(const u32* labels, int count) {
  const hn::ScalableTag<u32> d;
  u64 bits = 0;
  if (count < word_bits) {
    for (int i = 0; i < count; ++i) bits |= u64{labels[i] != labels[i - 1]} << i;
    return bits;
  }
  for (int i = 0; i < word_bits; i += hn::MaxLanes(d)) {
    std::array<u8, sizeof bits> part{};
    hn::StoreMaskBits(d, hn::LoadU(d, labels + i) != hn::LoadU(d, labels + i - 1), part.data());
    bits |= std::bit_cast<u64>(part) << i;
  }
  return bits;
}

// Calls `visit(label, x, count)` for each run of a label that is not 0.
template <class Visit>
HWY_INLINE void each_run(const u32* labels, int width, const Visit& visit) {
  int start = 0;
  for (int x = 1; x < width; x += word_bits) {
    prefetch_lines<Prefetch::to_second_level>(reinterpret_cast<const std::byte*>(labels + x) + 4096,
                                              word_bits * sizeof(u32));
    for (u64 rest = changes_in(labels + x, width - x); rest != 0; rest &= rest - 1) {
      const int end = x + std::countr_zero(rest);
      if (labels[start] != 0) visit(labels[start], start, end - start);
      start = end;
    }
  }
  if (labels[start] != 0) visit(labels[start], start, width - start);
}

class CensusKernel final : public WholeKernel {
 public:
  explicit CensusKernel(const KernelSetup& setup)
      : WholeKernel(setup, cached_labels * sizeof(Entry<objects::Shape<u64>>)),
        table_(setup.group.size),
        color_code_(setup.group.nodes[0].as<ops::Census>()->color_code),
        census_(nullptr, size_, table_) {}

  [[nodiscard]] std::size_t own_memory() const override { return census_.bytes() + census_.slots() * sizeof(u64); }

 private:
  [[nodiscard]] bool has_floats() const { return inputs() > 1 && type_of(1) == SampleType::f32; }

  void run_image(const Turn& turn) override {
    std::byte* const memory = memory_.reserve(own_memory());
    census_ = Census(memory, size_, table_);
    constexpr std::size_t share = 256 << 10;
    turn.workers.run(core::divide_up(census_.bytes(), share), [&](std::size_t index, int /*slot*/) {
      std::memset(memory + index * share, 0, std::min(share, census_.bytes() - index * share));
    });
    const int tile_width = std::min(size_.width, piece);
    const core::Grid tiles{core::whole(size_), tile_width, tile_pixels / tile_width};
    turn.each_block(tiles, [&](const Part& tile) {
      tally_shapes(tile);
      tally_channels(tile, false);
    });
    if (has_floats()) turn.each_block(tiles, [&](const Part& tile) { tally_channels(tile, true); });
    write_table(turn, reinterpret_cast<u64*>(memory + census_.bytes()));
  }

  // `add_row(row)` gives the function that adds a run to its entry, and `commit` takes an entry to its label's slot.
  template <class Tally, class ScaleOf, class AddRow, class Commit>
  HWY_INLINE void tally(const Part& tile, const ScaleOf& scale_of, const AddRow& add_row, const Commit& commit) const {
    auto* const cache = reinterpret_cast<Entry<Tally>*>(spare(tile));
    const auto empty = [&](const Entry<Tally>& entry) {
      if (const u32 slot = entry.label != 0 ? census_.slot_of(entry.label) : Census::no_slot; slot != Census::no_slot)
        commit(slot, entry.tally);
    };
    for (u32 i = 0; i < cached_labels; ++i) cache[i].label = 0;
    each_piece(tile.rect, [&](const Rect& row) HWY_ATTR {
      const auto add = add_row(row);
      each_run(read<u32>(0, tile, row), row.width, [&](u32 label, int x, int count) HWY_ATTR {
        Entry<Tally>& entry = cache[label % cached_labels];
        if (entry.label != label) {
          empty(entry);
          entry = {label, scale_of(label), {}};
        }
        add(entry, x, count);
      });
    });
    std::for_each(cache, cache + cached_labels, empty);
  }

  void tally_shapes(const Part& tile) const {
    using Shape = objects::Shape<u64>;
    tally<Shape>(
        tile, [](u32 /*label*/) { return 0.0; },
        [&](const Rect& row) {
          return [y = row.y - tile.rect.y](Entry<Shape>& entry, int x, int count) { entry.tally.add(x, y, count); };
        },
        [&](u32 slot, const Shape& shape) { census_.add(slot, shape, tile.rect.x, tile.rect.y); });
  }

  template <class T>
  void tally_channel(const Part& tile, int channel, bool is_scaled) const {
    using objects::Intensities;
    tally<Intensities>(
        tile, [&](u32 label) { return is_scaled ? census_.scale_of(label, channel) : 0.0; },
        [&](const Rect& row) {
          return [samples = read<T>(channel + 1, tile, row)](Entry<Intensities>& entry, int x, int count) {
            entry.tally.add(samples + x, count, entry.scale);
          };
        },
        [&](u32 slot, const Intensities& own) { objects::merge(own, census_.intensities(slot, channel)); });
  }

  void tally_channels(const Part& tile, bool is_scaled) const {
    for (int channel = 0; channel < census_.channels(); ++channel)
      with_sample_type(type_of(1), [&]<class T>() { tally_channel<T>(tile, channel, is_scaled); });
  }

  // Each of `order` is a label and then its slot.
  void write_table(const Turn& turn, u64* order) const {
    u32 taken = 0;
    const u32* labels = census_.labels();
    for (u32 slot = 0; slot < census_.slots(); ++slot) {
      order[taken] = u64{labels[slot]} << 32 | slot;
      taken += labels[slot] != 0 ? 1 : 0;
    }
    const bool fits = census_.fits(taken);
    const core::TableHead head{fits ? taken : 0, fits ? 0 : census_.greatest(), color_code_};
    if (fits && census_.greatest() >= census_.slots()) std::sort(order, order + taken);

    constexpr int rows_a_task = 1024;
    turn.each_block({turn.parts.rect, rows_a_task, table_.height}, [&](const Part& part) {
      for (int x = part.rect.x; x < part.rect.right(); ++x) {
        const auto write_cell = [&](int y, double value) {
          if (y >= part.rect.y && y < part.rect.bottom()) std::memcpy(part.stores[0].at(x, y), &value, sizeof value);
        };
        if (x > 0 && std::cmp_less_equal(x, head.objects)) {
          census_.describe(static_cast<u32>(order[x - 1]), has_floats(), write_cell);
          continue;
        }
        for (int y = 0; y < table_.height; ++y) write_cell(y, x == 0 ? head.cell(y) : 0);
      }
    });
  }

  core::Size table_;
  int color_code_;
  Census census_;
  core::LargeBuffer memory_;
};

std::unique_ptr<GroupKernel> make_census(const KernelSetup& setup) { return std::make_unique<CensusKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_census_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_census)(setup);
}

}  // namespace pixlane::cpu
#endif
