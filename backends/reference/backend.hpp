// The reference backend: plain scalar loops that state the meaning of every operation.
#pragma once

#include <memory>

#include "backends/interface/backend.hpp"

namespace pixlane::reference {

/// It computes each plane whole, even for a part of the result, and shares no code with the planner.
std::unique_ptr<core::Executor> make_executor();

}  // namespace pixlane::reference
