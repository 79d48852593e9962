// The kinds of fused kernel.
#pragma once

#include <memory>
#include <span>

#include "api/planner/structure.hpp"
#include "backends/cuda/device/device.hpp"
#include "backends/cuda/fused/generated.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::gpu {

/// For a group of point operations. `table_variant` says where `lut` keeps its table.
std::unique_ptr<Generated> generate_point(const core::Program& program, const core::Group& group,
                                          Variant table_variant);

/// Whether a group is one stencil, or `unsharp`, whose input and output lie the same way in memory.
bool can_march(const core::Group& group);
/// For such a group, in any variant but `shared`. Throws `VariantError` if the variant cannot serve it.
std::unique_ptr<Generated> generate_march(const core::Program& program, const core::Group& group, Variant variant,
                                          const Architecture& architecture);

/// For any group that has a `BlockPlan`.
std::unique_ptr<Generated> generate_block(const core::Program& program, const core::Group& group, Variant table_variant,
                                          const Architecture& architecture);

// For a group of point operations round one such node.
std::unique_ptr<Generated> generate_gather(const core::Program& program, const core::Group& group,
                                           Variant table_variant);
std::unique_ptr<Generated> generate_count(const core::Program& program, const core::Group& group,
                                          Variant table_variant);
std::unique_ptr<Generated> generate_moments(const core::Program& program, const core::Group& group,
                                            Variant table_variant);
std::unique_ptr<Generated> generate_resample(const core::Program& program, const core::Group& group,
                                             Variant table_variant);

/// These add what the generators look at, beyond a program's structure.
void add_class_of(const core::Gather& gather, core::Structure& structure);
void add_class_of_resample(const core::Program& program, const core::Node& node, core::Structure& structure);

/// Throws `VariantError`.
[[noreturn]] void refuse_variant(Variant variant, std::string_view reason);

}  // namespace pixlane::gpu
