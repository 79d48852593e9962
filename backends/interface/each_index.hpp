// Sharing out many steps, each of which is too short to be a task.
#pragma once

#include <algorithm>
#include <cstddef>

#include "backends/interface/workers.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::core {

/// Calls `body(index)` for each index below `count`, in tasks of `a_task`. The rules are those of `run_at_home`.
template <class Body>
void for_each_index(const Workers& workers, std::size_t count, std::size_t a_task, const Body& body) {
  workers.run_at_home(divide_up(count, a_task), [&](std::size_t task, int /*slot*/) {
    for (std::size_t index = task * a_task; index < std::min((task + 1) * a_task, count); ++index) body(index);
  });
}

}  // namespace pixlane::core
