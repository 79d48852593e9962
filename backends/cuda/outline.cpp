// Names the kernels that would run a program.
#include "backends/cuda/outline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/cuda/fused/fused.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"

namespace pixlane::gpu {
namespace {

constexpr Architecture hopper{.compute_capability = 90, .shared_bytes = 227 << 10, .multiprocessors = 132};

std::string name_of(const Generated* kernel, const core::Group& group, Variant asked) {
  if (kernel == nullptr) return "prebuilt kernel";
  const std::string_view kind = kernel->kind_name();
  Variant variant = std::ranges::any_of(group.nodes, has_variants) ? asked : Variant::automatic;
  if (kernel->kind() == Generated::Kind::block) variant = Variant::shared;
  if (kernel->kind() == Generated::Kind::march && variant == Variant::automatic) variant = usual_variant;
  return variant == Variant::automatic ? fmt::format("compiled {} kernel", kind)
                                       : fmt::format("compiled {} kernel, variant {}", kind, to_string(variant));
}

}  // namespace

core::Outline fused_outline(const core::Program& program, const EngineOptions& options) {
  FusedProgram fused = fuse(program, options.fusion, options.variant, hopper);
  core::Outline outline{std::move(fused.program), std::move(fused.schedule), {}};
  for (std::size_t i = 0; i < fused.kernels.size(); ++i)
    outline.kernels.push_back(name_of(fused.kernels[i].get(), outline.schedule.groups[i], options.variant));
  return outline;
}

core::Outline prebuilt_outline(std::shared_ptr<const core::Program> program, bool fusion) {
  core::Schedule schedule = prebuilt_schedule(*program, fusion);
  std::vector<std::string> kernels(schedule.groups.size(), "prebuilt kernel");
  return {std::move(program), std::move(schedule), std::move(kernels)};
}

}  // namespace pixlane::gpu
