// Resampling weights in device memory, for prebuilt and fused kernels alike.
#pragma once

#include <cstddef>
#include <vector>

#include "backends/cuda/launch/kernel.hpp"

namespace pixlane::gpu {

/// The weights of one axis, and then its taps.
struct WeightLayout {
  WeightLayout(const core::ResampleAxis& axis, core::Resample::Arithmetic arithmetic);

  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] kernels::AxisWeights at(const std::byte* memory) const;

  bool fours;
  int count;
  int depth;
  std::size_t weight_bytes;
};

/// Lanczos needs the host's sine.
inline bool gpu_can_weigh(const core::Resample& resample) {
  return resample.across.filter != core::ResampleAxis::Filter::lanczos;
}

/// Computes them on the host.
ResampleWeights upload_weights(const core::Resample& resample, Launcher& launcher);

}  // namespace pixlane::gpu
