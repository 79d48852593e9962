// What the reductions of a whole image share: its rows, its blocks, and counting.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "backends/cpu/executor/ports.hpp"
#include "backends/cpu/rows/sweeper.hpp"

namespace pixlane::cpu {

/// The rows of the planes that a group's last node reads.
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

  /// Calls `take(plane, samples, strip, y)` for each row of each strip of `rect`.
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
  std::vector<core::PortPlace> places;  ///< Of the node's outputs.

 private:
  RowPlan plan_;
  int width_;
  std::vector<RingId> rings_;
  std::vector<Sweeper> sweepers_;
};

/// Neighbours count in different tables, so that a run of equal digits does not wait on one counter.
template <int Tables, class Digit>
void count_listed(const Digit* digits, int count, std::size_t table, std::uint32_t* counters) {
  constexpr int at_once = 8;
  int i = 0;
  for (; i + at_once <= count; i += at_once) {
    for (int k = 0; k < at_once; ++k) ++(counters + k % Tables * table)[digits[i + k]];
  }
  for (; i < count; ++i) ++counters[digits[i]];
}

/// A few blocks a thread, each of at least `fewest_pixels`. Their counts stay within 32 bits.
inline core::Grid blocks_of(core::Size size, std::size_t wanted, std::int64_t fewest_pixels) {
  constexpr int widest = 1 << 20;
  constexpr std::int64_t most_pixels = 1 << 30;
  const int width = std::min(size.width, widest);
  const std::int64_t even = core::divide_up<std::int64_t>(
      size.height, core::divide_up<std::int64_t>(wanted, core::divide_up(size.width, width)));
  return {core::whole(size), width,
          static_cast<int>(std::min(std::max(even, fewest_pixels / width), most_pixels / width))};
}

}  // namespace pixlane::cpu
