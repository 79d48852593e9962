// Timing a stream of frames that arrive at a steady rate.
#pragma once

#include <cstddef>

#include "apps/cli/measure/measure.hpp"

namespace pixlane::cli {

/// Each time is from the moment when a frame was due until its result was in hand.
struct FrameTimes {
  Timings parts;  ///< The medians of a few frames before the timed ones.
  double p50_ms = 0;
  double p99_ms = 0;
  double worst_ms = 0;
  std::size_t over_budget = 0;      ///< Frames that were not done when the next was due.
  std::ptrdiff_t growth_bytes = 0;  ///< Of the process's resident memory, over the timed frames.
};

/// Sends a workload's images through a `FrameQueue`, after a warm-up.
FrameTimes time_frames(const Workload& workload, const Engine& engine, double fps, std::size_t frames);

}  // namespace pixlane::cli
