// Making the figures of `pixlane crossover`: by timing each size, or by asking the cost model.
#pragma once

#include <functional>

#include "apps/cli/measure/sweep.hpp"
#include "apps/cli/request.hpp"

namespace pixlane::cli {

/// `show` sees the sweep before its first row, and after each.
Sweep make_sweep(const Arguments& arguments, const std::function<void(const Sweep& sweep)>& show);

}  // namespace pixlane::cli
