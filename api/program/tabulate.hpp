// Turns runs of point operations on one u8 plane into tables.
#pragma once

#include "api/program/program.hpp"

namespace pixlane::core {

/// Among the nodes from `first` on, one whose u8 result follows from one u8 plane by several operations, or by a
/// division, becomes a `Lookup`, which costs the same however long the run. The table is filled by running the
/// operations on all 256 values, so no result changes. The nodes that nothing reads any more stay.
void tabulate(Program& program, std::size_t first = 0);

}  // namespace pixlane::core
