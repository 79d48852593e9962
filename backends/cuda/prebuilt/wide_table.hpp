// The prebuilt kernel for a table of 16-bit samples that stands alone.
#pragma once

#include <memory>

#include "backends/cuda/launch/kernel.hpp"

namespace pixlane::gpu {

/// For a group of point operations. It is `otherwise` unless they only look 16-bit samples up, each once.
std::unique_ptr<Kernel> make_wide_table_kernel(const core::Program& program, const core::Group& group,
                                               std::unique_ptr<Kernel> otherwise);

}  // namespace pixlane::gpu
