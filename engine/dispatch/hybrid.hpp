// The CPU and the GPU take bands of a call's images from one queue, until it is empty.
#pragma once

#include <span>

#include "engine/dispatch/host.hpp"

namespace pixlane::engine {

/// The times that each side would take alone, in milliseconds. They only size the bands: a side that is slower than
/// that takes fewer.
struct Paces {
  double cpu_ms = 1;
  double gpu_ms = 1;
};

/// For tasks of one host image each, whose programs are ready on the GPU. If either side fails, both have stopped when
/// it throws.
void run_hybrid(std::span<const Task> tasks, const Paces& paces, Host& host, core::StreamSet& streams, Timings& timings,
                bool timed);

}  // namespace pixlane::engine
