// Turns runs of point operations on one u8 plane into tables.
#pragma once

#include "api/program/program.hpp"

namespace pixlane::gpu {

/// At memory speed a byte leaves time for about a dozen instructions, and a table in shared memory costs three
/// however long the run. The host fills it by running the operations on all 256 values, so no result changes.
void tabulate(core::Program& program);

}  // namespace pixlane::gpu
