// Names the kernels that would run a program, for `explain`. It needs no GPU, and compiles nothing.
#pragma once

#include "backends/interface/gpu.hpp"

namespace pixlane::gpu {

/// Throws `VariantError` if the options' variant cannot serve the program.
core::Outline fused_outline(const core::Program& program, const EngineOptions& options);
core::Outline prebuilt_outline(std::shared_ptr<const core::Program> program, bool fusion);

}  // namespace pixlane::gpu
