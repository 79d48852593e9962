// Measures how long the GPU spent uploading, computing and downloading.
#include "backends/cuda/streams/timeline.hpp"

#include <algorithm>
#include <limits>
#include <span>

namespace pixlane::gpu {

void Timeline::begin(Part part, cudaStream_t stream) {
  if (used_ == spans_.size()) spans_.emplace_back();
  spans_[used_].part = part;
  spans_[used_++].begin.record(stream);
}

double Timeline::covered(Part part) {
  const auto since_start = [&](const Event& event) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, spans_[0].begin.get(), event.get()), "reading a timer");
    return milliseconds;
  };
  intervals_.clear();
  for (const Span& span : std::span(spans_).first(used_)) {
    if (span.part == part) intervals_.emplace_back(since_start(span.begin), since_start(span.end));
  }
  std::ranges::sort(intervals_);
  double total = 0;
  float reached = std::numeric_limits<float>::lowest();
  for (const auto& [start, end] : intervals_) {
    total += std::max(0.0F, end - std::max(start, reached));
    reached = std::max(reached, end);
  }
  return total;
}

void Timeline::add_to(Timings& timings) {
  timings.upload_ms += covered(Part::upload);
  timings.compute_ms += covered(Part::compute);
  timings.download_ms += covered(Part::download);
}

}  // namespace pixlane::gpu
