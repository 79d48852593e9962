// Making calls: matching arguments to parameters, and errors that point at the place.
#include "api/language/call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "api/language/expression_parser.hpp"
#include "api/language/parameters.hpp"
#include "api/language/stage.hpp"
#include "api/language/variables.hpp"
#include "pixlane/error.hpp"
#include "support/lasting.hpp"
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

bool is_when(const Argument& argument) { return lowercase(argument.name) == "when"; }

void set_expression(Call& call, const GivenExpression& given) {
  call.expression = given.expression;
  call.arguments.resize(call.stage->info.parameters.size());
  call.arguments.insert(call.arguments.end(), given.operands.begin(), given.operands.end());
  call.arguments[0] = given.expression->source;
}

// What depends on a variable is checked when that has a value.
void set_argument(Call& call, std::size_t index, const Value& value) {
  const ParameterInfo& parameter = call.stage->info.parameters[index];
  if (parameter.kind == ParameterKind::expression) return set_expression(call, parse_expression(value));
  call.arguments[index] = value;
  if (value.kind() == Value::Kind::word)
    call.arguments[index] = parameter.takes_image() ? Value(input(value.word())) : Value(lowercase(value.word()));
  if (!has_variables(value)) {
    if (const std::string problem = problem_with(parameter, call.arguments[index]); !problem.empty())
      Arguments(call).fail(parameter.name, problem);
  } else if (parameter.kind == ParameterKind::word || parameter.kind == ParameterKind::image) {
    Arguments(call).fail(parameter.name, fmt::format("a variable stands for numbers, and {} must be {}", parameter.name,
                                                     parameter.accepts()));
  }
}

void set_when(Call& call, const Value& value) {
  call.when = value.kind() == Value::Kind::word ? Value(lowercase(value.word())) : value;
  check_when(call);
}

CallPointer checked(Call call) {
  if (call.stage->check != nullptr && std::ranges::none_of(call.arguments, has_variables))
    call.stage->check(Arguments(call));
  return finish_call(std::move(call));
}

void refuse_output_as_image(const Call& image, const Place& place) {
  if (image.is_output())
    place.fail("nothing can read a pipeline that ends in output; take one of its results with `only`");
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

bool Call::is_skipped() const {
  return when.kind() == Value::Kind::number ? when.number() == 0
                                            : when.kind() == Value::Kind::word && when.word() == "false";
}

void check_when(const Call& call) {
  const Value& when = call.when;
  if (!when.is_set() || when.kind() == Value::Kind::variable) return;
  if (when.kind() == Value::Kind::number && (when.number() == 0 || when.number() == 1)) return;
  if (when.kind() == Value::Kind::word && (when.word() == "true" || when.word() == "false")) return;
  Place{call.place.text, call.when_offset}.fail(
      fmt::format("{}(when={}): when must be 0, 1, false or true", call.stage->info.name, print_briefly(when)));
}

std::string checked_name(std::string_view name, std::string_view what, const Place& place) {
  std::string lower = lowercase(name);
  if (lower.empty() || (lower[0] >= '0' && lower[0] <= '9') ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    place.fail(fmt::format("'{}' cannot name {}: use letters, digits and '_', and start with a letter", name, what));
  }
  return lower;
}

CallPointer make_input(std::string_view name, const Place& place) {
  return std::make_shared<const Call>(Call{.input_name = checked_name(name, "an input", place), .place = place});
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
    if (is_when(given[position].argument)) {
      if (call.when.is_set()) here.fail(fmt::format("{}: when is given twice", info.name));
      call.when_offset = here.offset;
      set_when(call, given[position].argument.value);
      after_named = true;
      continue;
    }
    const std::size_t index = match(info, given[position], position, after_named, here);
    after_named = after_named || !given[position].argument.name.empty();
    const Value& value = given[position].argument.value;
    if (!value.is_set() && !given[position].parsed.expression) continue;
    const ParameterInfo& parameter = info.parameters[index];
    if (call.arguments[index].is_set()) here.fail(fmt::format("{}: {} is given twice", info.name, parameter.name));
    call.argument_offsets[index] = here.offset;
    value.is_set() ? set_argument(call, index, value) : set_expression(call, given[position].parsed);
  }
  call.lone_value = !given.empty() && given[0].argument.name.empty() && call.arguments[0].is_set();
  for (std::size_t index = 0; index < info.parameters.size(); ++index) {
    const ParameterInfo& parameter = info.parameters[index];
    if (index > 0 && !parameter.named_only && call.arguments[index].is_set()) call.lone_value = false;
    if (call.arguments[index].is_set()) continue;
    if (parameter.required) place.fail(fmt::format("{} needs {}: {}", info.name, parameter.name, parameter.accepts()));
    call.arguments[index] = parameter.default_value;
  }
  return checked(std::move(call));
}

CallPointer with_argument(Call call, const Argument& argument) {
  if (call.stage == nullptr || call.is_output())
    throw PipelineError("the pipeline does not end in a stage that could take an argument");
  call.input_name.clear();
  if (is_when(argument)) {
    call.when_offset = call.place.offset;
    set_when(call, argument.value);
    return checked(std::move(call));
  }
  if (argument.name.empty() || !argument.value.is_set()) throw PipelineError("an argument needs a name and a value");
  const std::size_t index = match(call.stage->info, {argument}, 0, false, call.place);
  if (index > 0 && !call.stage->info.parameters[index].named_only) call.lone_value = false;
  set_argument(call, index, argument.value);
  return checked(std::move(call));
}

CallPointer make_output(const std::vector<NamedPipeline>& results, const Place& place) {
  static const auto& stage = lasting(Stage{{.name = "output", .help = ""}, nullptr, GridEffect::none});
  if (results.empty() || results.size() > max_results)
    place.fail(fmt::format("output lists from 1 to {} results, as in output(mask, counts)", max_results));
  Call call{.stage = &stage, .source = results[0].pipeline.result(), .place = place};
  for (const NamedPipeline& result : results) {
    const std::string name = checked_name(result.name, "a result", place);
    if (std::ranges::count(call.result_names, name) != 0) place.fail(fmt::format("output lists '{}' twice", name));
    if (name == "input" && !result.pipeline.result()->is_main_input())
      place.fail("'input' is the main input; choose another name");
    call.result_names.push_back(name);
    call.arguments.emplace_back(result.pipeline);
  }
  return finish_call(std::move(call));
}

CallPointer finish_call(Call call) {
  refuse_output_as_image(*call.source, call.place);
  call.depth = call.source->depth + 1;
  call.projects = call.source->projects || call.stage->info.kind == StageKind::stack;
  for (const Value& argument : call.arguments) {
    if (!argument.image()) continue;
    refuse_output_as_image(*argument.image(), call.place);
    call.depth = std::max(call.depth, argument.image()->depth + 1);
    call.projects = call.projects || argument.image()->projects;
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
