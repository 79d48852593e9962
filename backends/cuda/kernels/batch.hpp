// How one launch serves many images. Each has a layer of the grid, and an entry in a table with the argument that a
// launch of its own would have had. A layer is as large as the largest image needs, and the blocks beyond an image's
// own end at once; so a kernel's body is the same for one image and for many.
#pragma once

#include "backends/cuda/kernels/arguments.hpp"

namespace pixlane::kernels {

/// The blocks that an image needs. Its argument follows.
struct alignas(8) EntryHead {
  u32 columns, rows;
};

#ifdef __CUDACC__
template <class Argument>
struct Entry {
  static_assert(alignof(Argument) <= alignof(EntryHead));

  EntryHead head;
  Argument argument;

  [[nodiscard]] __device__ __forceinline__ bool has_this_block() const {
    return blockIdx.x < head.columns && blockIdx.y < head.rows;
  }
};
#endif

}  // namespace pixlane::kernels
