// How a resample is cut into blocks and launches, for prebuilt and fused kernels alike.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "backends/cuda/kernels/resampling.hpp"
#include "backends/cuda/launch/kernel.hpp"

namespace pixlane::gpu {

class ResamplePlan {
 public:
  /// Each has a header in backends/cuda/kernels: resample.cuh, spans.cuh and sweep.cuh.
  enum class Method : std::uint8_t { one_pass, spans, sweeps };

  /// What a kernel is, and may use.
  struct Means {
    kernels::ResampleShape shape;
    int shared_bytes;
    int turns = 1;      ///< See `kernels::Resampler`.
    int open_sums = 0;  ///< Of a sweep; 0 if it cannot.
  };

  /// A sweep's second pass loads at most these many rows at once.
  static constexpr int swept_rows = 16;

  /// The resample must outlive the plan.
  ResamplePlan(const core::Resample& resample, const Means& means);

  /// The numbers that follow from the arithmetic, for a kernel that `holds_bytes` in shared memory or floats.
  static kernels::ResampleShape shape_for(const core::Resample& resample, bool holds_bytes);
  /// The most results that share a sample where it shrinks.
  static int open_sums_of(const core::Resample& resample);

  [[nodiscard]] Method method() const { return method_; }
  [[nodiscard]] std::size_t scratch_bytes(const Rect& rect) const;

  struct Pass {
    kernels::Resampling argument;
    std::size_t blocks;
    std::size_t shared_bytes;
  };
  struct Passes {
    std::array<Pass, 2> list;
    std::size_t count;

    [[nodiscard]] std::span<const Pass> all() const { return {list.data(), count}; }
  };
  /// They may be for fewer `turns` than the plan's, and then fit all the more.
  [[nodiscard]] Passes passes(const Launch& launch, int turns = 1) const;

 private:
  struct Tiling {
    core::Size patch;
    int span = 0;
    int slabs = 1;
    int parts = 1;
    std::size_t bytes = 0;
  };

  [[nodiscard]] double span_for(int width) const;
  [[nodiscard]] double rows_for(int height) const;
  [[nodiscard]] int height_for(double rows) const;
  [[nodiscard]] double slab_bytes(double span) const;
  [[nodiscard]] double between_bytes(int width) const;
  [[nodiscard]] int most_slabs(int width) const;
  [[nodiscard]] Rect source_rows(const Rect& rect) const;

  [[nodiscard]] Method choose_method() const;
  [[nodiscard]] Tiling for_both(double images) const;
  [[nodiscard]] Tiling for_across(double images) const;
  [[nodiscard]] Tiling for_down(double images) const;
  [[nodiscard]] int sweep_length(const core::ResampleAxis& axis, int lines, double images) const;

  const core::Resample& resample_;
  kernels::ResampleShape shape_;
  int shared_bytes_;
  int turns_;
  int open_sums_;
  int taps_across_;
  int taps_down_;
  Method method_;
};

}  // namespace pixlane::gpu
