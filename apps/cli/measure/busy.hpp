// Noticing that other programs would spoil a measurement.
#pragma once

namespace pixlane::cli {

/// Gives a warning, and returns true, if this process cannot have its processors to itself. It takes a tenth of a
/// second.
bool warn_if_busy();

}  // namespace pixlane::cli
