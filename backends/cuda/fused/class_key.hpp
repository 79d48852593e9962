// What the generators look at in a program, and so what programs must have in common to share their kernels.
#pragma once

#include "api/planner/structure.hpp"

namespace pixlane::gpu {

/// Adds all that kernels are made for, beyond a program's structure. With `any_weights`, that leaves out which weights
/// of a user's window are 0, and `forget_weights` must be called on the program that they are made for.
void add_class_of(const core::Program& program, bool any_weights, core::Structure& structure);
void forget_weights(core::Program& program);

}  // namespace pixlane::gpu
