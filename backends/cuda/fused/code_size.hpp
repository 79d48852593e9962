// How much a generated kernel may hold: what compiles in a few seconds, and what its argument has room for.
#pragma once

#include <span>

#include "api/program/program.hpp"

namespace pixlane::gpu {

/// A rough measure of the code that the nodes make for one pixel.
int code_size(const core::Program& program, std::span<const core::Node> nodes);

/// This much takes about two seconds to compile; twice as much took five.
constexpr int largest_code_size = 80;
/// A kernel of point operations alone can hold more, by giving a thread fewer pixels than these.
constexpr int longest_chunk = 16, shortest_chunk = 2;

/// Whether the nodes are too many for one kernel, which would store `kept` planes.
bool is_too_large(const core::Program& program, std::span<const core::Node> nodes, std::size_t kept);

}  // namespace pixlane::gpu
