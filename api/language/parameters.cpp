// What each kind of parameter accepts, and reading a call's arguments.
#include "api/language/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/language/stage.hpp"
#include "pixlane/error.hpp"
#include "support/words.hpp"

namespace pixlane {

std::string ParameterInfo::accepts() const {
  const ParameterInfo unbounded;
  std::string range;
  if (maximum != unbounded.maximum) {
    range = fmt::format(" from {} to {}", minimum, maximum);
  } else if (minimum != unbounded.minimum) {
    range = fmt::format(" from {}", minimum);
  }
  switch (kind) {
    case ParameterKind::integer: return "a whole number" + range;
    case ParameterKind::number: return "a number" + range;
    case ParameterKind::numbers: return "a number" + range + ", or a list with one for each channel";
    case ParameterKind::levels: return "a number or a percentage, or a list with one for each channel";
    case ParameterKind::word: return core::one_of(words);
    case ParameterKind::window: return fmt::format("an odd number from 1 to {}, or [width, height]", core::max_window);
    case ParameterKind::matrix: return "a list of numbers, or a list of equally long lists";
    case ParameterKind::image: return "the name of an image";
    case ParameterKind::level: return "a number" + range + ", or a percentage";
    case ParameterKind::expression: return "an expression such as (g - r) / (g + r), or a list of one to four";
    case ParameterKind::operand: break;
  }
  return "a number or a percentage, a list with one for each channel, or the name of an image";
}

namespace core {
namespace {

using Kind = Value::Kind;

bool in_range(const ParameterInfo& parameter, const Value& value) {
  return value.number() >= parameter.minimum && value.number() <= parameter.maximum;
}

bool is_number(const ParameterInfo& parameter, const Value& value) {
  return value.kind() == Kind::number && in_range(parameter, value);
}

bool is_whole(const ParameterInfo& parameter, const Value& value) {
  return is_number(parameter, value) && value.number() == std::floor(value.number());
}

bool is_level(const ParameterInfo& parameter, const Value& value) {
  return (value.kind() == Kind::number || value.kind() == Kind::percent) && in_range(parameter, value);
}

template <class Test>
bool is_list_of(const Value& value, std::size_t shortest, std::size_t longest, const Test& test) {
  return value.kind() == Kind::list && value.items().size() >= shortest && value.items().size() <= longest &&
         std::ranges::all_of(value.items(), test);
}

bool is_matrix(const ParameterInfo& parameter, const Value& value) {
  const auto number = [&](const Value& item) { return is_number(parameter, item); };
  constexpr std::size_t any = std::numeric_limits<int>::max();
  return is_list_of(value, 1, any, number) || is_list_of(value, 1, any, [&](const Value& row) {
           const std::size_t columns = std::max<std::size_t>(value.items()[0].items().size(), 1);
           return is_list_of(row, columns, columns, number);
         });
}

bool is_accepted(const ParameterInfo& parameter, const Value& value) {
  const auto number = [&](const Value& item) { return is_number(parameter, item); };
  const auto level = [&](const Value& item) { return is_level(parameter, item); };
  const auto side = [&](const Value& item) {
    return is_whole(parameter, item) && item.number() >= 1 && item.number() <= max_window;
  };
  switch (parameter.kind) {
    case ParameterKind::integer: return is_whole(parameter, value);
    case ParameterKind::number: return number(value);
    case ParameterKind::numbers: return number(value) || is_list_of(value, 1, max_channels, number);
    case ParameterKind::levels: return level(value) || is_list_of(value, 1, max_channels, level);
    case ParameterKind::word: return std::ranges::count(parameter.words, value.word()) != 0;
    case ParameterKind::window: return side(value) || is_list_of(value, 2, 2, side);
    case ParameterKind::matrix: return is_matrix(parameter, value);
    case ParameterKind::image: return value.kind() == Kind::image;
    case ParameterKind::level: return level(value);
    case ParameterKind::expression: return value.kind() == Kind::word;
    case ParameterKind::operand: break;
  }
  return value.kind() == Kind::image || level(value) || is_list_of(value, 1, max_channels, level);
}

bool takes_plain_numbers(const ParameterInfo& parameter) {
  return parameter.kind == ParameterKind::integer || parameter.kind == ParameterKind::number ||
         parameter.kind == ParameterKind::numbers;
}

std::span<const Value> items_or_self(const Value& value) {
  return value.kind() == Kind::list ? std::span(value.items()) : std::span(&value, 1);
}

}  // namespace

std::string problem_with(const ParameterInfo& parameter, const Value& value) {
  if (parameter.name == "border" && value.word() == "reflect") {
    return "'reflect' means different things in NumPy and OpenCV; say reflect101 (dcb|abcd, NumPy's) or symmetric "
           "(cba|abcd, OpenCV's and SciPy's)";
  }
  if (value.kind() == Kind::percent && takes_plain_numbers(parameter))
    return fmt::format("{} must be {}, without '%'", parameter.name, parameter.accepts());
  if (!is_accepted(parameter, value)) {
    return fmt::format("{} must be {}{}", parameter.name, parameter.accepts(),
                       suggestion(value.word(), parameter.words));
  }
  if (parameter.kind == ParameterKind::window) {
    for (const Value& item : items_or_self(value)) {
      const auto side = static_cast<int>(item.number());
      if (side % 2 == 0) return fmt::format("{} must be odd; try {} or {}", parameter.name, side - 1, side + 1);
    }
  }
  return {};
}

std::size_t Arguments::index(std::string_view name) const {
  const std::vector<ParameterInfo>& parameters = call_->stage->info.parameters;
  const auto found = std::ranges::find(parameters, name, &ParameterInfo::name);
  if (found == parameters.end()) throw Error(fmt::format("{} declares no '{}'", call_->stage->info.name, name));
  return found - parameters.begin();
}

const Value& Arguments::operand(int index) const {
  return call_->arguments[call_->stage->info.parameters.size() + index];
}

int Arguments::word_position(std::string_view name) const {
  const std::size_t position = index(name);
  const std::vector<std::string>& words = call_->stage->info.parameters[position].words;
  return static_cast<int>(std::ranges::find(words, call_->arguments[position].word()) - words.begin());
}

Size Arguments::window(std::string_view name) const {
  const std::span<const Value> sides = items_or_self(value(name));
  return {static_cast<int>(sides.front().number()), static_cast<int>(sides.back().number())};
}

Matrix Arguments::matrix(std::string_view name) const {
  const std::vector<Value>& items = value(name).items();
  Matrix result;
  result.rows = items[0].kind() == Kind::list ? static_cast<int>(items.size()) : 1;
  for (const Value& item : items) {
    for (const Value& entry : items_or_self(item)) result.values.push_back(entry.number());
  }
  result.columns = static_cast<int>(result.values.size()) / result.rows;
  return result;
}

std::vector<double> Arguments::per_channel(std::string_view name, int channels, double full_scale) const {
  const std::span<const Value> items = items_or_self(value(name));
  if (items.size() != 1 && std::ssize(items) != channels) {
    fail(name, fmt::format("{} has {} values, but applies to {} channel(s) here", name, items.size(), channels));
  }
  std::vector<double> result;
  result.reserve(channels);
  for (int channel = 0; channel < channels; ++channel) {
    const Value& item = items[items.size() == 1 ? 0 : channel];
    if (item.kind() == Kind::percent && full_scale == 0)
      fail(name, "i32 has no full scale to take a percentage of; give a number");
    result.push_back(item.kind() == Kind::percent ? item.number() * full_scale / 100 : item.number());
  }
  return result;
}

void Arguments::fail(std::string_view name, const std::string& problem) const {
  Place{call_->place.text, call_->argument_offsets[index(name)]}.fail(
      fmt::format("{}({}={}): {}", call_->stage->info.name, name, print_briefly(value(name)), problem));
}

void Arguments::fail(const std::string& problem) const {
  call_->place.fail(fmt::format("{}: {}", call_->stage->info.name, problem));
}

}  // namespace core
}  // namespace pixlane
