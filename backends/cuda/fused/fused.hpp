// Cuts a program into the longest groups that one kernel, compiled at run time, can run. It needs no GPU.
#pragma once

#include <memory>
#include <vector>

#include "api/planner/schedule.hpp"
#include "backends/cuda/device/device.hpp"
#include "backends/cuda/fused/generated.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::gpu {

struct FusedProgram {
  std::unique_ptr<const core::Program> program;
  core::Schedule schedule;
  std::vector<std::unique_ptr<Generated>> kernels;  ///< For each group; null where a prebuilt kernel is the best.
};

/// For a stencil that is alone in its group, this was the fastest or within a few percent of it at every window size
/// measured; see docs/memory-spaces.md.
constexpr Variant usual_variant = Variant::constant;

/// Whether `EngineOptions::variant` applies to a node.
bool has_variants(const core::Node& node);

/// The program with tables for runs of operations, or with the copies that a variant needs.
core::Program adapted_for_fusion(const core::Program& program, bool fusion, Variant variant);

/// These throw `VariantError` if the variant cannot serve the program. The first adapts it.
FusedProgram fuse(const core::Program& program, bool fusion, Variant variant, const Architecture& architecture);
FusedProgram fuse_as_it_is(core::Program program, bool fusion, Variant variant, const Architecture& architecture);

}  // namespace pixlane::gpu
