// Measures how long the GPU spent uploading, computing and downloading.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "backends/cuda/device/runtime.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::gpu {

class Timeline {
 public:
  enum class Part : std::uint8_t { upload, compute, download };

  /// A timeline that is not `on` records nothing, and costs nothing.
  void restart(bool on) {
    on_ = on;
    used_ = 0;
  }

  /// Times the work that `queue` puts in `stream`.
  template <class Queue>
  void time(Part part, cudaStream_t stream, const Queue& queue) {
    if (on_) begin(part, stream);
    queue();
    if (on_) spans_[used_ - 1].end.record(stream);
  }

  /// Once the work has ended. Time in which several streams did the same part counts once.
  void add_to(Timings& timings);

 private:
  struct Span {
    Part part = Part::compute;
    Event begin{true};
    Event end{true};
  };

  void begin(Part part, cudaStream_t stream);
  double covered(Part part);

  bool on_ = false;
  std::size_t used_ = 0;
  std::vector<Span> spans_;
  std::vector<std::pair<float, float>> intervals_;
};

}  // namespace pixlane::gpu
