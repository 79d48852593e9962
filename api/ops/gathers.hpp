// The one list of gathers: see gather.hpp. Every backend has general kernels that run any of them.
#pragma once

#include "api/ops/bilateral.hpp"
#include "api/ops/demosaic.hpp"
#include "api/ops/position.hpp"
#include "api/ops/ridges.hpp"
#include "api/ops/roll.hpp"
#include "api/ops/table_lookup.hpp"
#include "api/ops/warp.hpp"

namespace pixlane::ops {

template <template <class...> class List>
using Gathers = List<Move, Warp, Bilateral, Demosaic, Ridges, TableLookup, Roll, Position>;

}  // namespace pixlane::ops
