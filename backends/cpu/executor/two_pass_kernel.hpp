// A resample whose passes run apart, so that its source need only exist a band of rows at a time.
#pragma once

#include "backends/cpu/executor/group_kernel.hpp"

namespace pixlane::cpu {

class TwoPassKernel {
 public:
  virtual ~TwoPassKernel() = default;
  /// Before either pass, on one thread, for the part of the source that they will take.
  virtual void reserve_between(const Rect& source) = 0;
  /// Weighs along rows, and keeps the sums. The part has the result's columns, but the source's rows.
  virtual void first_pass(const Part& part) const = 0;
  /// Weighs those down columns, and stores the part.
  virtual void second_pass(const Part& part) const = 0;

  /// What a resample keeps between its passes, for so many rows of its source.
  static std::size_t between_bytes(const core::Node& node, int rows) {
    const core::Resample& resample = *node.as<core::Resample>();
    return core::with_arithmetic(resample.arithmetic, []<class A>() { return sizeof(typename A::Between); }) *
           node.outputs.size() * resample.across.to * rows;
  }
};

/// It is a `TwoPassKernel`, and runs in no other way.
std::unique_ptr<GroupKernel> make_two_pass_kernel(const KernelSetup& setup);

}  // namespace pixlane::cpu
