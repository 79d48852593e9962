// From a graph back to pipeline text.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "api/language/call.hpp"
#include "api/language/expression.hpp"
#include "api/language/first_release.hpp"
#include "api/language/stage.hpp"

namespace pixlane::core {
namespace {

using Names = std::unordered_map<const Call*, std::string>;

std::string print_expression(const Call& call, const Names& names) {
  return print(*call.expression, [&](int index) {
    const Value& operand = Arguments(call).operand(index);
    if (const auto named = names.find(operand.image().get()); named != names.end()) return named->second;
    const std::string text = print(operand);
    return operand.image() && is_reserved_in_expressions(text) ? fmt::format("input({})", text) : text;
  });
}

std::string print_call(const Call& call, const Names& names) {
  if (call.is_open()) return call.input_name;
  std::string text;
  for (std::size_t i = 0; i < call.stage->info.parameters.size(); ++i) {
    const ParameterInfo& parameter = call.stage->info.parameters[i];
    const Value& argument = call.arguments[i];
    if (!argument.is_set()) continue;
    const auto named = names.find(argument.image().get());
    const std::string value = parameter.kind == ParameterKind::expression ? print_expression(call, names)
                              : named != names.end()                      ? named->second
                                                                          : print(argument);
    if (i == 0 && !parameter.named_only && (call.lone_value || !call.stage->minds_lone_value)) {
      text = value;
    } else if (value != print(parameter.default_value)) {
      text += fmt::format("{}{}={}", text.empty() ? "" : ", ", parameter.name, value);
    }
  }
  if (call.when.is_set()) text += fmt::format("{}when={}", text.empty() ? "" : ", ", print(call.when));
  const std::string& name = call.stage->info.name;
  const bool would_be_open = call.source->is_main_input() && !is_stage_of_first_release(name);
  return text.empty() && !would_be_open ? name : fmt::format("{}({})", name, text);
}

// A further input at the head of a chain is spelled out, since a bare name there could be taken for a stage.
std::string print_input(const Call& call) {
  return call.is_main_input() ? "input" : fmt::format("input({})", call.input_name);
}

std::string print_chain(const Call& last, const Names& names) {
  if (last.stage == nullptr) return print_input(last);
  std::string text = print_call(last, names);
  const Call* call = last.source.get();
  for (; call->stage != nullptr && !names.contains(call); call = call->source.get()) {
    text.insert(0, print_call(*call, names) + " | ");
  }
  if (call->is_main_input()) return text;
  return fmt::format("{} | {}", call->stage == nullptr ? print_input(*call) : names.at(call), text);
}

// A result that does not have its own name yet gets it here, where that can hide nothing.
std::string print_output(const Call& output, const Names& names) {
  std::string statements;
  std::string list;
  for (std::size_t i = 0; i < output.arguments.size(); ++i) {
    const Call& result = *output.arguments[i].image();
    const std::string& name = output.result_names[i];
    const std::string held = result.stage == nullptr ? print_input(result) : names.at(&result);
    if (held != name) statements += fmt::format("{} = {}; ", name, held);
    list += (i == 0 ? "" : ", ") + name;
  }
  return fmt::format("{}output({})", statements, list);
}

}  // namespace

std::string print_briefly(const Value& value) {
  constexpr std::size_t longest = 40;
  const std::string text = print(value);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

std::string print(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::unset: return {};
    case Value::Kind::number: return fmt::format("{}", value.number());
    case Value::Kind::percent: return fmt::format("{}%", value.number());
    case Value::Kind::word: return value.word();
    case Value::Kind::variable: return '$' + value.word();
    case Value::Kind::image: return value.image()->stage == nullptr ? value.image()->input_name : print(*value.image());
    case Value::Kind::list: break;
  }
  std::string text;
  for (const Value& item : value.items()) text += (text.empty() ? "" : ", ") + print(item);
  return fmt::format("[{}]", text);
}

std::string print(const Call& result) {
  const std::vector<const Call*> order = in_order(result);
  // A call needs a name if it is an argument, or the source of more than one call.
  std::unordered_map<const Call*, int> uses;
  std::unordered_set<std::string> taken;
  for (const Call* call : order) {
    taken.insert(call->input_name);
    ++uses[call->source.get()];
    for (const Value& argument : call->arguments) uses[argument.image().get()] += 2;
  }
  const bool has_formula = std::ranges::any_of(order, [](const Call* call) { return call->expression != nullptr; });
  Names wanted;
  for (std::size_t i = 0; i < result.result_names.size(); ++i) {
    const std::string& name = result.result_names[i];
    const bool would_hide = look_up_stage(name) != nullptr || (has_formula && is_reserved_in_expressions(name));
    if (taken.insert(name).second && !would_hide) wanted.emplace(result.arguments[i].image().get(), name);
  }
  Names names;
  std::string text;
  int counter = 0;
  for (const Call* call : order) {
    if (call->stage == nullptr || uses[call] < 2) continue;
    std::string name = wanted[call];
    while (name.empty()) {
      name = fmt::format("v{}", ++counter);
      if (taken.contains(name)) name.clear();
    }
    text += fmt::format("{} = {}; ", name, print_chain(*call, names));
    names[call] = name;
  }
  return text + (result.is_output() ? print_output(result, names) : print_chain(result, names));
}

}  // namespace pixlane::core
