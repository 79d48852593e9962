// What each kind of parameter accepts, and reading a call's arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/image/size.hpp"
#include "api/language/call.hpp"
#include "pixlane/catalog.hpp"
#include "support/words.hpp"

namespace pixlane::core {

/// The longest side of a stencil's window.
constexpr int max_window = 32767;

/// Why `value` does not suit `parameter`; empty if it does.
std::string problem_with(const ParameterInfo& parameter, const Value& value);

struct Matrix {
  int columns = 0;
  int rows = 0;
  std::vector<double> values;  ///< Row after row.

  [[nodiscard]] double at(int row, int column) const {
    return values[static_cast<std::size_t>(row) * columns + column];
  }
};

/// A call's arguments by name. Each has passed `problem_with`.
class Arguments {
 public:
  explicit Arguments(const Call& call) : call_(&call) {}

  [[nodiscard]] const Value& value(std::string_view name) const { return call_->arguments[index(name)]; }
  [[nodiscard]] bool has(std::string_view name) const { return value(name).is_set(); }
  [[nodiscard]] double number(std::string_view name) const { return value(name).number(); }
  [[nodiscard]] int integer(std::string_view name) const { return static_cast<int>(number(name)); }
  [[nodiscard]] const std::string& word(std::string_view name) const { return value(name).word(); }
  /// A word as the enumerator that has its position among the parameter's words.
  template <class Enum>
  [[nodiscard]] Enum choice(std::string_view name) const {
    return static_cast<Enum>(word_position(name));
  }
  /// The same for a parameter that takes only some of an enumeration's `names`.
  template <class Enum>
  [[nodiscard]] Enum choice(std::string_view name, const std::vector<std::string>& names) const {
    return static_cast<Enum>(index_of(word(name), names, name));
  }
  [[nodiscard]] const Expression& expression() const { return *call_->expression; }
  /// An image that the expression names, or the value of a variable in it.
  [[nodiscard]] const Value& operand(int index) const;
  [[nodiscard]] bool has_lone_value() const { return call_->lone_value; }
  [[nodiscard]] bool flag(std::string_view name) const { return word(name) == "true"; }
  [[nodiscard]] double level(std::string_view name, double full_scale) const {
    return per_channel(name, 1, full_scale)[0];
  }
  [[nodiscard]] Size window(std::string_view name) const;
  [[nodiscard]] Matrix matrix(std::string_view name) const;
  /// One number for each of `channels`, with percentages taken of `full_scale`.
  [[nodiscard]] std::vector<double> per_channel(std::string_view name, int channels, double full_scale = 1) const;

  /// Throws `PipelineError`, pointing at one argument or at the stage.
  [[noreturn]] void fail(std::string_view name, const std::string& problem) const;
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  [[nodiscard]] std::size_t index(std::string_view name) const;
  [[nodiscard]] int word_position(std::string_view name) const;

  const Call* call_;
};

}  // namespace pixlane::core
