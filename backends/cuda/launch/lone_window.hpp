// The nodes after a stencil that its kernel takes with it: the rest of `unsharp` and, in a march, a table.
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

/// The lone window that they start with, if all the rest is one table of bytes for each of its results. Else all of
/// them.
std::span<const core::Node> before_table(std::span<const core::Node> nodes);

// These two take a lone window.

/// What becomes of each of the stencil's planes.
std::vector<core::PlaneId> results_of(std::span<const core::Node> nodes);
std::optional<ops::Sharpen> sharpening_of(std::span<const core::Node> nodes);

}  // namespace pixlane::gpu
