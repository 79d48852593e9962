// A thread that is inside CUDA while CUDA shuts down can crash, so the end of the process waits for such threads.
#pragma once

#include "support/visitors.hpp"

namespace pixlane::gpu {

/// Whether the process is ending, and this thread must stay out of CUDA. Nothing of the GPU is then used, or even
/// freed.
bool is_exiting();

/// The end of the process waits while one lives. Ask `is_exiting` after making it, and before calling CUDA.
struct CudaUse : core::Visitors::Visit {
  CudaUse() noexcept;
};

/// Call it once a GPU has its context. Exit handlers run in reverse, so ours then runs before CUDA's own.
void guard_exit();

/// Call it before the driver is given PTX. Other threads then leave CUDA as soon as the main one ends.
void expect_ptx();

}  // namespace pixlane::gpu
