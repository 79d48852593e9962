// Which kernel runs a group.
#pragma once

#include <memory>

#include "backends/cpu/executor/group_kernel.hpp"

namespace pixlane::cpu {

/// The group's last node decides.
std::unique_ptr<GroupKernel> choose_kernel(const KernelSetup& setup);

}  // namespace pixlane::cpu
