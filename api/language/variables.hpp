// Variables: finding them in a graph, matching values to them, and writing those in.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/language/call.hpp"

namespace pixlane::core {

bool has_variables(const Value& value);
/// Whether any of a call's own arguments has one, `when` included.
bool takes_variables(const Call& call);
/// Each name once, in the order of first use.
std::vector<std::string> variables_of(const Call& result);

bool same_value(const Value& a, const Value& b);

/// The position of a name that a caller gave. Throws `PipelineError` if it is no variable's.
std::size_t position_of_variable(std::span<const std::string> variables, std::string_view given);
/// Sets the entry of `found` for each value, and refuses a variable that would have two.
void match_values(std::span<const std::string> variables, const Values& given, std::span<const Value*> found);
[[noreturn]] void refuse_second_value(std::string_view variable);
[[noreturn]] void refuse_missing_value(std::string_view variable);

/// A value for each variable of a graph. Both lists must outlive it.
struct Assignment {
  std::span<const std::string> variables;
  std::span<const Value* const> values;

  /// Gives `written`, which is a copy of `call`, the values in place of its variables, and checks it.
  void write_in(const Call& call, Call& written) const;
  /// Throws `PipelineError` with the message, after the variables of `call`, or all if it has none.
  [[noreturn]] void blame(const Call* call, std::string_view message) const;
  /// "$x = 3, $y = 4: ", or nothing if there are no variables.
  [[nodiscard]] std::string preface() const;
};

}  // namespace pixlane::core
