// The nodes of `unsharp`, which both the march and the prebuilt stencils take as one.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "api/program/program.hpp"

namespace pixlane::gpu {

/// Whether they are a blur, and nothing else but the sharpening of each of its inputs by it.
bool is_unsharp(std::span<const core::Node> nodes);

/// Whether they are that, or one stencil.
inline bool is_lone_window(std::span<const core::Node> nodes) {
  return nodes.size() == 1 ? nodes[0].stencil() != nullptr : is_unsharp(nodes);
}

// These two take a lone window.

/// What becomes of each of the stencil's planes.
std::vector<core::PlaneId> results_of(std::span<const core::Node> nodes);
std::optional<ops::Sharpen> sharpening_of(std::span<const core::Node> nodes);

}  // namespace pixlane::gpu
