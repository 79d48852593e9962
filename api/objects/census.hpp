// Where the threads of the host or of a GPU add up what they find of each object. Labels can be any 31 bits, so each
// finds its slot by hashing.
#pragma once

#include <cstddef>

#include "api/image/size.hpp"
#include "api/objects/atomics.hpp"
#include "api/objects/measures.hpp"

namespace pixlane::objects {

/// Some pixels of an object, within one tile and counted from its corner. It starts as zeros.
template <class Sum>
struct Shape {
  u32 extremes[bound_count];
  Sum sums[moment_count];

  /// `count` pixels from (x, y) to the right.
  PIXLANE_FUNCTION void add(u32 x, u32 y, u32 count) {
    const Sum n = count;
    const Sum offsets = n * (n - 1) / 2;
    const Sum columns = n * x + offsets;
    sums[area] += n;
    sums[sum_x] += columns;
    sums[sum_y] += n * y;
    sums[sum_xx] += (columns + offsets) * x + offsets * (2 * n - 1) / 3;
    sums[sum_xy] += columns * y;
    sums[sum_yy] += n * y * y;
    extremes[left] = ops::larger(extremes[left], ~x);
    extremes[top] = ops::larger(extremes[top], ~y);
    extremes[right] = ops::larger(extremes[right], x + count - 1);
    extremes[bottom] = ops::larger(extremes[bottom], y);
  }
};

/// Adds one `Shape` or `Intensities` to another that threads share.
template <class Tally>
PIXLANE_FUNCTION void merge(const Tally& own, Tally& shared) {
  for (std::size_t i = 0; i < sizeof own.sums / sizeof own.sums[0]; ++i) add_to(shared.sums[i], own.sums[i]);
  for (std::size_t i = 0; i < sizeof own.extremes / sizeof own.extremes[0]; ++i)
    raise_to(shared.extremes[i], own.extremes[i]);
}

class Census {
 public:
  static constexpr u32 no_slot = ~0U;

  /// `table` is the size of the result. `memory` has `bytes()`, is aligned to 8, and starts as zeros.
  Census(std::byte* memory, core::Size image, core::Size table)
      : room_(table.width - 1),
        slots_((room_ + room_ / 2 + 64) / 2 * 2),
        channels_((table.height - core::shape_columns) / core::intensity_columns),
        has_carries_(1.0 * image.width * image.height * ops::larger(image.width, image.height) *
                         ops::larger(image.width, image.height) >=
                     0x1p63),
        memory_(memory) {}

  [[nodiscard]] PIXLANE_FUNCTION std::size_t bytes() const {
    return carries_start() + (has_carries_ ? std::size_t{slots_} * moment_count * sizeof(u64) : 0);
  }
  [[nodiscard]] PIXLANE_FUNCTION u32 room() const { return room_; }
  [[nodiscard]] PIXLANE_FUNCTION u32 slots() const { return slots_; }
  [[nodiscard]] PIXLANE_FUNCTION int channels() const { return channels_; }

  /// A label below `slots` has that slot, unless a greater one came first. With more labels than there is room for,
  /// some may have none.
  [[nodiscard]] PIXLANE_FUNCTION u32 slot_of(u32 label) const {
    // Within the room a third of the slots stay free, so this many misses are as likely as 1 in 10^22.
    constexpr u32 most_misses = 128;
    if (label > load(head().greatest)) raise_to(head().greatest, label);
    for (u32 miss = 0; miss < most_misses; ++miss) {
      const u32 slot = miss == 0 && label < slots_ ? label : static_cast<u32>(hash(label, miss) * slots_ >> 32);
      u32 found = load(labels()[slot]);
      if (found == 0) found = replace(labels()[slot], 0U, label);
      if (found == 0 || found == label) return slot;
      if (load(head().is_full) != 0) return no_slot;
    }
    store(head().is_full, 1U);
    return no_slot;
  }

  /// For a tile whose corner is at (x, y).
  template <class Sum>
  PIXLANE_FUNCTION void add(u32 slot, const Shape<Sum>& part, u32 x, u32 y) const {
    const Sum* own = part.sums;
    const u64 columns = own[sum_x] + u64{own[area]} * x;
    const u64 rows = own[sum_y] + u64{own[area]} * y;
    const Wide sums[moment_count] = {own[area],
                                     columns,
                                     rows,
                                     own[sum_xx] + Wide{columns + own[sum_x]} * x,
                                     own[sum_xy] + Wide{columns} * y + Wide{own[sum_y]} * x,
                                     own[sum_yy] + Wide{rows + own[sum_y]} * y};
    Shape<u64> moved{
        {part.extremes[left] - x, part.extremes[top] - y, part.extremes[right] + x, part.extremes[bottom] + y}, {}};
    for (int i = 0; i < moment_count; ++i) {
      const auto low = static_cast<u64>(sums[i]);
      if (has_carries_) {
        const bool wraps = add_to(shapes()[slot].sums[i], low) > ~low;
        add_to(carries(slot)[i], static_cast<u64>(sums[i] >> 64) + (wraps ? 1 : 0));
      } else {
        moved.sums[i] = low;
      }
    }
    merge(moved, shapes()[slot]);
  }

  [[nodiscard]] PIXLANE_FUNCTION Intensities& intensities(u32 slot, int channel) const {
    return reinterpret_cast<Intensities*>(shapes() + slots_)[static_cast<std::size_t>(channel) * slots_ + slot];
  }

  /// For the second pass over floats, in which others store the same extremes again.
  [[nodiscard]] PIXLANE_FUNCTION double scale_of(u32 label, int channel) const {
    const u32 slot = slot_of(label);
    if (slot == no_slot) return 0;
    const u32* extremes = intensities(slot, channel).extremes;
    return Intensities{{load(extremes[0]), load(extremes[1])}, {}}.scale_for_floats();
  }

  // The rest is for when all has been added.

  /// 0 for a free slot.
  [[nodiscard]] PIXLANE_FUNCTION u32* labels() const { return reinterpret_cast<u32*>(memory_ + sizeof(Head)); }
  [[nodiscard]] PIXLANE_FUNCTION u32 greatest() const { return head().greatest; }
  /// `taken` counts the slots that are not free.
  [[nodiscard]] PIXLANE_FUNCTION bool fits(u32 taken) const { return taken <= room_ && head().is_full == 0; }

  /// Calls `write(column, value)` for each cell of the slot's row.
  template <class Write>
  PIXLANE_FUNCTION void describe(u32 slot, bool floats, const Write& write) const {
    const Shape<u64>& shape = shapes()[slot];
    Wide sums[moment_count];
    for (int i = 0; i < moment_count; ++i) sums[i] = Wide{has_carries_ ? carries(slot)[i] : 0} << 64 | shape.sums[i];
    describe_shape(labels()[slot], sums, shape.extremes,
                   [&](core::ObjectColumn column, double value) { write(static_cast<int>(column), value); });
    for (int channel = 0; channel < channels_; ++channel) {
      intensities(slot, channel)
          .describe(static_cast<double>(shape.sums[area]), floats, [&](core::IntensityColumn column, double value) {
            write(core::column_of(column, channel, channels_), value);
          });
    }
  }

 private:
  struct Head {
    u32 greatest;
    u32 is_full;
  };

  // 32 bits.
  static PIXLANE_FUNCTION u64 hash(u32 label, u32 miss) {
    const u64 mixed = (u64{miss} << 32 | label) * 0x9E3779B97F4A7C15;
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 >> 32;
  }

  [[nodiscard]] PIXLANE_FUNCTION Head& head() const { return *reinterpret_cast<Head*>(memory_); }
  [[nodiscard]] PIXLANE_FUNCTION Shape<u64>* shapes() const { return reinterpret_cast<Shape<u64>*>(labels() + slots_); }
  [[nodiscard]] PIXLANE_FUNCTION std::size_t carries_start() const {
    return sizeof(Head) + slots_ * (sizeof(u32) + sizeof(Shape<u64>) + channels_ * sizeof(Intensities));
  }
  [[nodiscard]] PIXLANE_FUNCTION u64* carries(u32 slot) const {
    return reinterpret_cast<u64*>(memory_ + carries_start()) + std::size_t{slot} * moment_count;
  }

  u32 room_;
  u32 slots_;  // Even, which aligns what follows the labels.
  int channels_;
  bool has_carries_;  // Whether a sum of squares can pass 64 bits, as in a very long row.
  std::byte* memory_;
};

}  // namespace pixlane::objects
