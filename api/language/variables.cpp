// Variables: finding them in a graph, matching values to them, and writing those in.
#include "api/language/variables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "api/language/expression.hpp"
#include "api/language/parameters.hpp"
#include "api/language/stage.hpp"
#include "pixlane/error.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane::core {
namespace {

// Names are searched one by one.
constexpr std::size_t max_variables = 1000;

void add_variables(const Value& value, std::vector<std::string>& names) {
  if (value.kind() == Value::Kind::variable && std::ranges::count(names, value.word()) == 0) {
    if (names.size() == max_variables)
      throw PipelineError(
          fmt::format("a pipeline has at most {} variables; one can stand for a whole list", max_variables));
    names.push_back(value.word());
  }
  for (const Value& item : value.items()) add_variables(item, names);
}

void add_variables(const Call& call, std::vector<std::string>& names) {
  for (const Value& argument : call.arguments) add_variables(argument, names);
  add_variables(call.when, names);
}

const Value& value_of(const Assignment& assignment, const std::string& name) {
  return *assignment.values[std::ranges::find(assignment.variables, name) - assignment.variables.begin()];
}

std::string preface_for(const Assignment& assignment, std::span<const std::string> names) {
  constexpr std::size_t most_shown = 12;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), most_shown)))
    text += fmt::format("{}${} = {}", text.empty() ? "" : ", ", name, print_briefly(value_of(assignment, name)));
  return text.empty() ? text : text + ": ";
}

bool is_written_out(const Value& value) {
  const Value::Kind kind = value.kind();
  return value.is_set() && kind != Value::Kind::image && kind != Value::Kind::variable &&
         std::ranges::all_of(value.items(), is_written_out);
}

Value substituted(const Assignment& assignment, const Value& value) {
  if (value.kind() == Value::Kind::variable) {
    const Value& given = value_of(assignment, value.word());
    if (!is_written_out(given)) throw PipelineError("a variable stands for a number or a list of numbers");
    return given;
  }
  if (value.kind() != Value::Kind::list) return value;
  std::vector<Value> items;
  items.reserve(value.items().size());
  for (const Value& item : value.items()) items.push_back(substituted(assignment, item));
  return items;
}

void check_operand(const Call& call, std::size_t index) {
  const Value& value = call.arguments[index];
  if (value.kind() != Value::Kind::list && std::abs(value.number()) <= std::numeric_limits<float>::max()) return;
  const auto operand = static_cast<int>(index - call.stage->info.parameters.size());
  call.expression->fail(
      *std::ranges::find(call.expression->terms, operand, &Expression::Term::operand),
      "here a variable is one finite number; for one a channel, write [r * $red, g * $green, b * $blue]");
}

// Runs the checks of one argument, and names its variables if they fail.
template <class Check>
void check_argument(const Assignment& assignment, const Value& argument, const Check& check) {
  try {
    check(substituted(assignment, argument));
  } catch (const PipelineError& error) {
    std::vector<std::string> names;
    add_variables(argument, names);
    throw PipelineError(preface_for(assignment, names) + error.what());
  }
}

}  // namespace

bool has_variables(const Value& value) {
  return value.kind() == Value::Kind::variable || std::ranges::any_of(value.items(), has_variables);
}

bool takes_variables(const Call& call) {
  return has_variables(call.when) || std::ranges::any_of(call.arguments, has_variables);
}

std::vector<std::string> variables_of(const Call& result) {
  std::vector<std::string> names;
  for (const Call* call : in_order(result)) add_variables(*call, names);
  return names;
}

bool same_value(const Value& a, const Value& b) {
  return a.kind() == b.kind() && std::bit_cast<std::uint64_t>(a.number()) == std::bit_cast<std::uint64_t>(b.number()) &&
         a.word() == b.word() && std::ranges::equal(a.items(), b.items(), same_value);
}

std::size_t position_of_variable(std::span<const std::string> variables, std::string_view given) {
  const auto found = std::ranges::find_if(variables, [&](const std::string& name) { return same_name(name, given); });
  if (found != variables.end()) return found - variables.begin();
  const std::string hint =
      given.starts_with('$') ? "; give its name without the $" : suggestion(lowercase(given), variables);
  throw PipelineError(
      fmt::format("a value is given for '{}', but the pipeline has no such variable{}", printable(given), hint));
}

void match_values(std::span<const std::string> variables, const Values& given, std::span<const Value*> found) {
  for (const Argument& each : given) {
    const std::size_t position = position_of_variable(variables, each.name);
    if (found[position] != nullptr) refuse_second_value(variables[position]);
    found[position] = &each.value;
  }
}

void refuse_second_value(std::string_view variable) {
  throw PipelineError(fmt::format("${} is given two values", variable));
}

void refuse_missing_value(std::string_view variable) {
  throw PipelineError(fmt::format("${0} has no value; give it one (--set {0}=VALUE)", variable));
}

void Assignment::write_in(const Call& call, Call& written) const {
  bool changed = false;
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    if (!has_variables(call.arguments[index])) continue;
    changed = true;
    check_argument(*this, call.arguments[index], [&](Value value) {
      written.arguments[index] = std::move(value);
      if (index >= call.stage->info.parameters.size()) return check_operand(written, index);
      const ParameterInfo& parameter = call.stage->info.parameters[index];
      if (const std::string problem = problem_with(parameter, written.arguments[index]); !problem.empty())
        Arguments(written).fail(parameter.name, problem);
    });
  }
  if (has_variables(call.when)) {
    check_argument(*this, call.when, [&](Value value) {
      written.when = std::move(value);
      check_when(written);
    });
  }
  try {
    if (changed && call.stage->check != nullptr) call.stage->check(Arguments(written));
  } catch (const PipelineError& error) {
    blame(&call, error.what());
  }
}

void Assignment::blame(const Call* call, std::string_view message) const {
  std::vector<std::string> names;
  if (call != nullptr) add_variables(*call, names);
  throw PipelineError(fmt::format("{}{}", names.empty() ? preface() : preface_for(*this, names), message));
}

std::string Assignment::preface() const { return preface_for(*this, variables); }

}  // namespace pixlane::core
