// Making calls: matching arguments to parameters, and errors that point at the place.
#include "api/language/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "api/language/parameters.hpp"
#include "api/language/stage.hpp"
#include "pixlane/error.hpp"
#include "support/words.hpp"

namespace pixlane::core {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The parameter that the argument at `position` is for.
std::size_t match(const StageInfo& info, const GivenArgument& given, std::size_t position, bool after_named,
                  const Place& place) {
  std::vector<std::string> names;
  for (const ParameterInfo& parameter : info.parameters) names.push_back(parameter.name);
  if (names.empty()) place.fail(fmt::format("{} takes no parameters", info.name));
  if (!given.argument.name.empty()) {
    const std::string name = lowercase(given.argument.name);
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return found - names.begin();
    const std::string hint = suggestion(name, names);
    place.fail(fmt::format("{} has no parameter '{}'{}", info.name, name,
                           hint.empty() ? "; it is written " + info.signature() : hint));
  }
  if (after_named) place.fail(fmt::format("{}: a value without a name cannot follow a named one", info.name));
  if (position >= names.size() || info.parameters[position].named_only) {
    place.fail(fmt::format("{}: too many values without a name; it is written {}", info.name, info.signature()));
  }
  return position;
}

void visit(const Call& call, std::unordered_set<const Call*>& seen, std::vector<const Call*>& order) {
  if (!seen.insert(&call).second) return;
  if (call.source) visit(*call.source, seen, order);
  for (const Value& argument : call.arguments) {
    if (argument.image()) visit(*argument.image(), seen, order);
  }
  order.push_back(&call);
}

}  // namespace

void Place::fail(const std::string& message) const {
  if (!text) throw PipelineError(message);
  const std::string_view all = *text;
  const std::size_t line_break = offset == 0 ? std::string_view::npos : all.find_last_of("\r\n", offset - 1);
  const std::size_t line_start = line_break == std::string_view::npos ? 0 : line_break + 1;
  const std::size_t line_end = std::min(all.find_first_of("\r\n", offset), all.size());
  // A long line, such as one with a table in it, is shown only near the place.
  constexpr std::size_t context = 70;
  std::size_t start = std::max(line_start, offset - std::min(offset, context));
  std::size_t end = std::min(line_end, offset + context);
  while (start < offset && continues_character(all[start])) ++start;
  while (end < line_end && continues_character(all[end])) ++end;
  std::string line(all.substr(start, end - start));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  const auto column =
      std::count_if(all.begin() + start, all.begin() + offset, [](char c) { return !continues_character(c); });
  const bool one_line = line_start == 0 && all.find_first_not_of("\r\n", line_end) == std::string_view::npos;
  const std::string where =
      one_line ? "" : fmt::format("line {}: ", 1 + std::count(all.begin(), all.begin() + line_start, '\n'));
  throw PipelineError(fmt::format("{}{}\n  {}\n  {}^", where, message, line, std::string(column, ' ')));
}

CallPointer make_input(std::string_view name, const Place& place) {
  const std::string lower = lowercase(name);
  if (lower.empty() || (lower[0] >= '0' && lower[0] <= '9') ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    place.fail(fmt::format("'{}' cannot name an input: use letters, digits and '_', and start with a letter", name));
  }
  return std::make_shared<const Call>(Call{.input_name = lower, .place = place});
}

CallPointer make_call(const Stage& stage, CallPointer source, const std::vector<GivenArgument>& given,
                      const Place& place) {
  const StageInfo& info = stage.info;
  Call call{.stage = &stage,
            .source = std::move(source),
            .arguments = std::vector<Value>(info.parameters.size()),
            .place = place,
            .argument_offsets = std::vector<std::size_t>(info.parameters.size(), place.offset)};
  bool after_named = false;
  for (std::size_t position = 0; position < given.size(); ++position) {
    const Place here{place.text, given[position].offset};
    const std::size_t index = match(info, given[position], position, after_named, here);
    after_named = after_named || !given[position].argument.name.empty();
    const Value& value = given[position].argument.value;
    if (!value.is_set()) continue;
    const ParameterInfo& parameter = info.parameters[index];
    if (call.arguments[index].is_set()) here.fail(fmt::format("{}: {} is given twice", info.name, parameter.name));
    call.arguments[index] = value;
    if (value.kind() == Value::Kind::word) {
      call.arguments[index] = parameter.takes_image() ? Value(input(value.word())) : Value(lowercase(value.word()));
    }
    call.argument_offsets[index] = here.offset;
    if (const std::string problem = problem_with(parameter, call.arguments[index]); !problem.empty()) {
      Arguments(call).fail(parameter.name, problem);
    }
  }
  call.lone_value = !given.empty() && given[0].argument.name.empty() && call.arguments[0].is_set();
  for (std::size_t index = 0; index < info.parameters.size(); ++index) {
    const ParameterInfo& parameter = info.parameters[index];
    if (index > 0 && !parameter.named_only && call.arguments[index].is_set()) call.lone_value = false;
    if (call.arguments[index].is_set()) continue;
    if (parameter.required) place.fail(fmt::format("{} needs {}: {}", info.name, parameter.name, parameter.accepts()));
    call.arguments[index] = parameter.default_value;
  }
  if (stage.check != nullptr) stage.check(Arguments(call));
  return finish_call(std::move(call));
}

CallPointer finish_call(Call call) {
  call.depth = call.source->depth + 1;
  for (const Value& argument : call.arguments) {
    if (argument.image()) call.depth = std::max(call.depth, argument.image()->depth + 1);
  }
  if (call.depth > max_depth) call.place.fail(fmt::format("more than {} stages follow one another", max_depth));
  return std::make_shared<const Call>(std::move(call));
}

std::vector<const Call*> in_order(const Call& result) {
  std::unordered_set<const Call*> seen;
  std::vector<const Call*> order;
  visit(result, seen, order);
  return order;
}

}  // namespace pixlane::core
