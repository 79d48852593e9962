// The expression of a formula, once it has been checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::core {

struct Expression {
  static constexpr int max_operations = 10'000;
  static constexpr int max_nesting = 64;
  static constexpr int max_offset = 127;

  enum class Kind : std::uint8_t {
    // Those that read no other term.
    number,
    percent,
    variable,
    sample,
    x,
    y,
    width,
    height,
    full,
    // Operators.
    either,
    both,
    negation,
    less,
    at_most,
    greater,
    at_least,
    equal,
    unequal,
    sum,
    difference,
    product,
    quotient,
    negative,
    // Functions.
    choice,
    minimum,
    maximum,
    absolute,
    clamp,
    floor,
    round,
    modulo,
    mix,
    square_root,
    hypotenuse,
    power,
    exponential,
    logarithm,
    sine,
    cosine,
    angle,
  };

  /// In the order of `channel_names`, after the first.
  enum class Channel : std::uint8_t { computed, red, green, blue, alpha, first, second, third, fourth };

  struct Term {
    Kind kind = Kind::number;
    std::size_t offset = 0;     ///< In the text.
    std::vector<int> inputs{};  ///< Earlier terms.
    double number = 0;
    int operand = -1;  ///< Of a variable or a sample: see `Arguments::operand`. The stage's own input has none.
    Channel channel = Channel::computed;
    int right = 0, down = 0;  ///< A neighbour's offsets.
  };

  /// Throws `PipelineError`, pointing at the term.
  [[noreturn]] void fail(const Term& term, const std::string& problem) const;

  /// Each result's terms lie together, and end with the result itself.
  std::vector<Term> terms;
  std::vector<int> results;
  bool is_list = false;
  std::shared_ptr<const std::string> text;  ///< That it was read from, perhaps among other things.
  std::string source;                       ///< Its own part of that.
};

/// How tightly an operator binds, as in Python.
enum class Binding : std::uint8_t { either, both, negation, comparison, sum, product, sign, whole };

/// How a kind of term is written.
struct Spelling {
  Expression::Kind kind;
  std::string_view text;
  Binding binding = Binding::whole;
  std::string_view inputs{};  ///< Of a function, as the manual names them. `...` stands for any more.
};

/// The built-in names, the operators and the functions.
std::span<const Spelling> all_spellings();
const Spelling& spelling_of(Expression::Kind kind);

/// `r`, `g`, `b`, `a` and `c0` to `c3`.
const std::vector<std::string>& channel_names();

/// Whether a bare name means something of its own in an expression.
bool is_reserved_in_expressions(std::string_view name);

/// Text that parses to the same, with `operand(index)` for each variable and each further image.
std::string print(const Expression& expression, const std::function<std::string(int index)>& operand);

}  // namespace pixlane::core
