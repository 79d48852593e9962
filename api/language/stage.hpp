// The definition of a stage.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/language/lowering.hpp"
#include "api/language/parameters.hpp"
#include "pixlane/catalog.hpp"

namespace pixlane::core {

/// A stage's `GridEffect`, or the function that finds it from the arguments. It has no default, so every stage says it.
class EffectRule {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a stage names either as it is.
  EffectRule(GridEffect always) : always_(always) {}
  EffectRule(GridEffect (*find)(const Arguments& arguments)) : find_(find) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] GridEffect of(const Call& call) const { return find_ != nullptr ? find_(Arguments(call)) : always_; }

 private:
  GridEffect always_ = GridEffect::none;
  GridEffect (*find_)(const Arguments& arguments) = nullptr;
};

struct Stage {
  /// What it takes beside u8, u16, i16 and f32 samples. Those that take camera frames convert between colour models.
  /// `labels` is i32, in its further images too; `any_type` is that and f16; `any_planes` is i32, and the planes of a
  /// camera frame.
  enum class Reads : std::uint8_t { samples, camera_frames, labels, any_type, any_planes };

  StageInfo info;
  /// Checks the input's format and adds the stage's operations to a program.
  Planes (*lower)(const Arguments& arguments, const Planes& input, StageBuilder& builder) = nullptr;
  EffectRule effect;
  /// Optional: refuses arguments that are wrong together, before there is an image.
  void (*check)(const Arguments& arguments) = nullptr;
  Reads reads = Reads::samples;
  /// Whether one value without a name means something else than the first parameter: see `Arguments::has_lone_value`.
  bool minds_lone_value = false;

  /// Only the first parameter can be one.
  [[nodiscard]] bool takes_expression() const {
    return !info.parameters.empty() && info.parameters[0].kind == ParameterKind::expression;
  }
};

/// The one list of stages, in api/stages/list.cpp.
std::span<const Stage> all_stages();

/// Null if there is no such stage.
const Stage* look_up_stage(std::string_view name);

/// "; did you mean ...?" for a stage that has this meaning, or for a stage or one of `others` that is spelt nearly so.
std::string stage_suggestion(std::string_view name, std::vector<std::string> others = {});
/// The same or, if there is none, where to find the list.
std::string stage_hint(std::string_view name, std::vector<std::string> others = {});

}  // namespace pixlane::core
