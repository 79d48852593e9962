// The definition of a stage.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/src/builder.hpp"
#include "api/src/parameters.hpp"
#include "pixlane/catalog.hpp"

namespace pixlane::core {

struct Stage {
  StageInfo info;
  /// Checks the input's format and adds the stage's operations to a program.
  Planes (*lower)(const Arguments& arguments, const Planes& input, Builder& builder) = nullptr;
  /// Optional: refuses arguments that are wrong together, before there is an image.
  void (*check)(const Arguments& arguments) = nullptr;
};

/// The one list of stages, in api/stages/list.cpp.
std::span<const Stage> all_stages();

/// Null if there is no such stage.
const Stage* look_up_stage(std::string_view name);

/// "; did you mean ...?" or, if no stage or name in `others` is near, where to find the list.
std::string stage_hint(std::string_view name, std::vector<std::string> others = {});

}  // namespace pixlane::core
