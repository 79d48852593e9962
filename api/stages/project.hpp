// What the engine needs to fold a stack.
#pragma once

#include "api/language/stage.hpp"

namespace pixlane::core {

/// From a gray image whose rows are the slices to the one row of their medians. Pipeline text cannot name it.
Pipeline median_of_rows();

}  // namespace pixlane::core
