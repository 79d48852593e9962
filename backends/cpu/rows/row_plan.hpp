// A fused group as row steps joined by ring buffers.
//
// While the group's output is at row y, a step that is needed `reach.y` rows further computes row y + reach.y. So a
// ring holds only the rows between its writer and its last reader, and stays in cache. Some kernels keep
// more in registers if they have several rows to compute, and then every step takes a batch of rows in its turn.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "api/planner/schedule.hpp"
#include "backends/cpu/executor/values.hpp"
#include "backends/cpu/kernels/kernels.hpp"

namespace pixlane::cpu {

class RelayBuilder;

/// An index into `RowPlan::rings`.
using RingId = int;

struct Ring {
  int value_bytes = 0;
  core::Reach reach;  ///< Of the step that writes it.
  int margin = 0;     ///< Values of room on each side of a block.
  int rows = 1;
  bool slides = true;    ///< Whether its rows are the image's, rather than a constant or a kernel's state.
  bool batched = false;  ///< Whether a batch of its rows is written before the first is read.
  bool has_fill_row = false;
  bool may_be_source = false;  ///< Whether its readers could take the rows of the loaded image in place.
  int store = -1;              ///< The store that its writer could write in place.
};

struct Step {
  enum class Kind : std::uint8_t {
    load,
    point,
    pad,  ///< A point step that then extends its row by a stencil's border.
    across,
    down,
    strips,  ///< Like `down`, for a batch of rows. A second input is the first before it was padded.
  };

  Kind kind = Kind::point;
  core::Reach reach;  ///< How far beyond a block it computes.
  std::vector<RingId> inputs{};
  std::vector<RingId> outputs{};
  bool shares_turn = false;    ///< Whether it takes each row of a batch straight after the step before.
  RowKernel kernel = nullptr;  ///< Null for a `pad` that copies.
  const void* parameters = nullptr;
  // For a load:
  int port = 0;
  SplitKernel split = nullptr;
  core::View view{};
  RowKernel widen = nullptr;  ///< For a view that doubles its columns.
  ValueBytes outside{};       ///< For a view of neighbours: a pixel of its constant border.
  // For the steps of a stencil:
  const core::Stencil* stencil = nullptr;
  core::Reach result_reach{};  ///< That of the stencil's output, which decides the columns.
  ValueBytes fill{};           ///< As a working value.
  RingId state = -1;
  int state_gap = 0;  ///< For `strips`: the values by which each piece of a row needs more state than it has pixels.
  bool ends_only = false;  ///< For a `pad`: whether the next step takes the middle of each row from this one's input.
  std::shared_ptr<const void> prepared{};

  [[nodiscard]] bool goes_by_rows() const { return kind != Kind::strips && (kind != Kind::pad || kernel != nullptr); }
};

struct RowPlan {
  RowPlan(const core::Program& program, const core::Group& group, Target target);

  /// Makes the last `rows` rows of a plane's ring readable, in working memory, when the output reaches a row.
  void keep(core::PlaneId plane, int rows, bool in_working_memory);

  /// Lets the steps that make these rings write to the stores instead, if all of them can.
  void store_in_place(std::span<const RingId> stored);

  [[nodiscard]] bool is_pointwise() const {
    return std::ranges::none_of(steps, [](const Step& step) { return step.stencil != nullptr; });
  }

  /// Whether steps of this reach compute each row of the image once, rather than again each time that it wraps.
  [[nodiscard]] bool repeats_rows(const core::Reach& of) const { return of.wraps && of.y >= repeating_reach_; }
  /// What a step of this reach computes for a block.
  [[nodiscard]] Rect grown(const Rect& block, const core::Reach& by) const;

  /// Those of a ring, with the room that batches take.
  [[nodiscard]] int rows_of(const Ring& ring) const;

  /// The working memory that each column of a block takes.
  [[nodiscard]] std::size_t column_bytes() const;

  core::Size size;
  core::Reach reach;  ///< The farthest of any step.
  std::vector<Ring> rings;
  std::vector<Step> steps;
  std::map<core::PlaneId, RingId> ring_of;
  std::vector<std::pair<RingId, ValueBytes>> constants;
  int taps = 0;          ///< The most pointers that a kernel lists.
  int sample_bytes = 1;  ///< Of its first load.
  int batch = 1;         ///< The rows that each step computes in its turn.
  int channels = 1;      ///< If more, each value is a whole pixel, and the first channel's planes stand for all.

 private:
  class SpareRings;

  RingId add_ring(int value_bytes, const core::Reach& ring_reach, int margin);
  RingId add_plane(const core::Program& program, core::PlaneId plane, const core::Reach& plane_reach);
  /// It reads `behind` rows above the one that it computes.
  void add_step(Step step, int behind = 0);
  void add_load(const core::Program& program, const core::Group& group, int index, Target target);
  /// Gives a ring to those of the planes that are constant.
  void add_constants(const core::Program& program, const core::Group& group, std::span<const core::PlaneId> planes);
  void add_point(const core::Program& program, const core::Group& group, const core::Node& node, Target target,
                 SpareRings& spare);
  /// Adds the nodes that the builder holds, and empties it.
  void add_relay(const core::Program& program, const core::Group& group, RelayBuilder& relay, Target target,
                 SpareRings& spare);
  void add_point_step(const core::Program& program, Step step, std::span<const core::PlaneId> inputs,
                      std::span<const core::PlaneId> outputs, const core::Node& last, SpareRings& spare);
  void add_stencil(const core::Program& program, const core::Node& node, std::size_t index,
                   const core::Reach& result_reach, const StencilKernels& kernels);
  void choose_batch();
  void hold(RingId id, int rows);

  int repeating_reach_ = 0;
};

}  // namespace pixlane::cpu
