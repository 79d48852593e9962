// The graph behind a `Pipeline`: calls of stages, with their arguments checked.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/pipeline.hpp"

namespace pixlane::core {

struct Expression;
struct Stage;

/// The most stages that may follow one another. It bounds every recursion over a graph.
constexpr int max_depth = 1000;

/// A position in pipeline text. `text` is null for what was built in C++.
struct Place {
  std::shared_ptr<const std::string> text{};
  std::size_t offset = 0;

  /// Throws `PipelineError` with the message, the line and a caret.
  [[noreturn]] void fail(const std::string& message) const;
};

/// A stage applied to a source, or an input. An open call is both: the bare name of a stage that is newer than the
/// first release, at the head of a chain. It stands for the input of that name if one is supplied, and else for the
/// stage.
struct Call {
  const Stage* stage = nullptr;  ///< Null for an input.
  std::string input_name{};      ///< For an input or an open call; the main input's is "input".
  std::shared_ptr<const Call> source{};
  /// One for each of the stage's parameters, with defaults filled in. Then the operands of its expression.
  std::vector<Value> arguments{};
  Place place{};
  std::vector<std::size_t> argument_offsets{};
  int depth = 0;
  bool projects = false;  ///< Whether it, or any call that it reads, folds a stack.
  /// Whether, of all that could be given without a name, just the first was, and without one.
  bool lone_value = false;
  Value when{};  ///< Unset if the stage always applies.
  std::size_t when_offset = 0;
  /// Set only for `output`, whose arguments are the results and whose source is the first of them.
  std::vector<std::string> result_names{};
  std::shared_ptr<const Expression> expression{};
  /// For an input that only an expression names: the other names that it may misspell.
  std::shared_ptr<const std::vector<std::string>> near_names{};

  [[nodiscard]] bool is_output() const { return !result_names.empty(); }
  /// Whether `when` is 0 or `false`.
  [[nodiscard]] PIXLANE_PRIVATE bool is_skipped() const;

  [[nodiscard]] bool is_main_input() const { return stage == nullptr && input_name == "input"; }
  [[nodiscard]] bool is_open() const { return stage != nullptr && !input_name.empty(); }
  /// The input at the start of its chain, or the open call there.
  [[nodiscard]] const Call& head() const { return stage == nullptr || is_open() ? *this : source->head(); }
};
using CallPointer = std::shared_ptr<const Call>;

/// An expression, with the images and variables that it names.
struct GivenExpression {
  std::shared_ptr<const Expression> expression{};
  std::vector<Value> operands{};
};

/// An argument as it was written.
struct GivenArgument {
  Argument argument;
  std::size_t offset = 0;
  GivenExpression parsed{};  ///< In place of the value.
};

/// In lower case. It refuses one that text could not spell; `what` is such as "an input".
std::string checked_name(std::string_view name, std::string_view what, const Place& place = {});

CallPointer make_input(std::string_view name, const Place& place = {});

/// Matches the arguments to the stage's parameters, and checks all that does not depend on the image.
CallPointer make_call(const Stage& stage, CallPointer source, const std::vector<GivenArgument>& given,
                      const Place& place = {});

/// Replaces one argument, or `when`, and checks the call again.
CallPointer with_argument(Call call, const Argument& argument);
/// Refuses a `when` that is neither 0, 1, `false`, `true` nor a variable.
void check_when(const Call& call);

CallPointer make_output(const std::vector<NamedPipeline>& results, const Place& place = {});

/// Sets the depth of a call whose source and arguments are in place, and refuses one that is too deep.
CallPointer finish_call(Call call);

/// Every call that `result` depends on and then itself, each after those that it reads.
std::vector<const Call*> in_order(const Call& result);

/// The text of a graph or of one value.
std::string print(const Call& result);
std::string print(const Value& value);
/// The same, cut short for a message.
std::string print_briefly(const Value& value);

}  // namespace pixlane::core
