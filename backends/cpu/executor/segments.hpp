// Joins groups that rings cannot: a thread takes a block through several of them, in buffers that stay in its cache.
#pragma once

#include <vector>

#include "api/planner/schedule.hpp"

namespace pixlane::cpu {

/// The groups from `first` to `last`. All but the last store only planes that later ones among them load.
struct Segment {
  std::size_t first = 0;
  std::size_t last = 0;
  core::Size block{};         ///< Of what the last stores; for a lone group, its kernel decides.
  std::size_t own_bytes = 0;  ///< About what each thread holds between the groups.
  /// Whether the last is a resample that runs in two passes. A block is then a band of its source.
  bool in_passes = false;
  std::size_t between_bytes = 0;  ///< What all threads share between those passes.
};

struct Segments {
  std::vector<Segment> list;
  int shared_buffers = 0;  ///< Each thread has its own of the schedule's buffers from this one on.

  /// About what those take, for each thread.
  [[nodiscard]] std::size_t own_bytes() const;
};

/// What the last group but one of a segment in passes stores, for a rectangle of the resample's source.
Rect band_of(const core::Schedule& schedule, const Segment& segment, const Rect& source);

/// Gives the schedule's planes new buffers to suit.
Segments make_segments(core::Schedule& schedule, bool fusion, int threads);

}  // namespace pixlane::cpu
