// The pinned memory in which many small images, their constants and their arguments cross the bus together.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "backends/cuda/device/runtime.hpp"
#include "backends/cuda/streams/growing_memory.hpp"
#include "backends/interface/workers.hpp"
#include "pixlane/batch.hpp"

namespace pixlane::gpu {

/// Copies between host images, cut into parts that threads take one at a time.
class HostCopies {
 public:
  /// Two stacks of one size and format.
  void add(const Images& from, const Images& to);
  void add(const HostCopies& others) { parts_.insert(parts_.end(), others.parts_.begin(), others.parts_.end()); }
  /// It is empty afterwards. With `for_gpu`, the rows of the targets have no padding.
  void run(const core::Workers& workers, bool for_gpu = false);
  void clear() { parts_.clear(); }
  [[nodiscard]] bool empty() const { return parts_.empty(); }

 private:
  struct Part {
    Images from;
    Images to;
  };

  std::vector<Part> parts_;
};

/// What one round sends and receives.
struct Parcel {
  PinnedBuffer upload;
  PinnedBuffer tables;
  PinnedBuffer download;
  HostCopies deliveries;  ///< From `download` to the caller's images.
  Event arrived;          ///< After the round's last copy.
  std::size_t turn = 0;
};

/// The GPU must be current whenever it is used or destroyed.
class Parcels {
 public:
  /// One that the GPU has finished with. It waits for that only if too many are on their way.
  Parcel& take(bool holds_pixels, const core::Workers& workers);
  /// Waits for all that hold results, and delivers those.
  void finish(const core::Workers& workers);
  /// Forgets the deliveries, after a failure.
  void abandon();

 private:
  std::deque<Parcel> parcels_;
  std::size_t turns_ = 0;
};

}  // namespace pixlane::gpu
