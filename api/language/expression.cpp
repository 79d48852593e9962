// The words of an expression, and the way back from its terms to text.
#include "api/language/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "api/language/call.hpp"
#include "support/words.hpp"

namespace pixlane::core {
namespace {

using Kind = Expression::Kind;
using Term = Expression::Term;

constexpr auto spellings = std::to_array<Spelling>({
    {Kind::x, "x"},
    {Kind::y, "y"},
    {Kind::width, "width"},
    {Kind::height, "height"},
    {Kind::full, "full"},
    {Kind::either, "or", Binding::either},
    {Kind::both, "and", Binding::both},
    {Kind::negation, "not", Binding::negation},
    {Kind::less, "<", Binding::comparison},
    {Kind::at_most, "<=", Binding::comparison},
    {Kind::greater, ">", Binding::comparison},
    {Kind::at_least, ">=", Binding::comparison},
    {Kind::equal, "==", Binding::comparison},
    {Kind::unequal, "!=", Binding::comparison},
    {Kind::sum, "+", Binding::sum},
    {Kind::difference, "-", Binding::sum},
    {Kind::product, "*", Binding::product},
    {Kind::quotient, "/", Binding::product},
    {Kind::negative, "-", Binding::sign},
    {Kind::choice, "if", Binding::whole, "condition, a, b"},
    {Kind::minimum, "min", Binding::whole, "a, b, ..."},
    {Kind::maximum, "max", Binding::whole, "a, b, ..."},
    {Kind::absolute, "abs", Binding::whole, "a"},
    {Kind::clamp, "clamp", Binding::whole, "a, low, high"},
    {Kind::floor, "floor", Binding::whole, "a"},
    {Kind::round, "round", Binding::whole, "a"},
    {Kind::modulo, "mod", Binding::whole, "a, divisor"},
    {Kind::mix, "mix", Binding::whole, "a, b, t"},
    {Kind::square_root, "sqrt", Binding::whole, "a"},
    {Kind::hypotenuse, "hypot", Binding::whole, "a, b"},
    {Kind::power, "pow", Binding::whole, "a, exponent"},
    {Kind::exponential, "exp", Binding::whole, "a"},
    {Kind::logarithm, "log", Binding::whole, "a"},
    {Kind::sine, "sin", Binding::whole, "radians"},
    {Kind::cosine, "cos", Binding::whole, "radians"},
    {Kind::angle, "atan2", Binding::whole, "y, x"},
});

class Printer {
 public:
  Printer(const Expression& expression, const std::function<std::string(int)>& operand)
      : terms_(expression.terms), operand_(operand) {
    // Each term takes over the text of its first input, so that a long sum is not copied again and again.
    for (const Term& term : terms_) texts_.push_back(text_of(term));
  }

  std::string take(int index, Binding least = Binding::either) {
    const Kind kind = terms_[index].kind;
    const bool needs_brackets = kind >= Kind::x && spelling_of(kind).binding < least;
    return needs_brackets ? fmt::format("({})", texts_[index]) : std::move(texts_[index]);
  }

  std::string list(std::span<const int> indices) {
    std::string text;
    for (const int index : indices) text += (text.empty() ? "" : ", ") + take(index);
    return text;
  }

 private:
  std::string text_of(const Term& term) {
    if (term.kind == Kind::number) return fmt::format("{}", term.number);
    if (term.kind == Kind::percent) return fmt::format("{}%", term.number);
    if (term.kind == Kind::variable) return operand_(term.operand);
    if (term.kind == Kind::sample) return sample_of(term);
    const Spelling& own = spelling_of(term.kind);
    if (term.inputs.empty()) return std::string(own.text);
    if (own.binding == Binding::whole) return fmt::format("{}({})", own.text, list(term.inputs));
    if (term.inputs.size() == 1)
      return fmt::format("{}{}{}", own.text, term.kind == Kind::negation ? " " : "", take(term.inputs[0], own.binding));
    // Operators of one binding go from the left, and comparisons do not chain.
    const auto tighter = static_cast<Binding>(static_cast<int>(own.binding) + 1);
    std::string text = take(term.inputs[0], own.binding == Binding::comparison ? tighter : own.binding);
    text += fmt::format(" {} {}", own.text, take(term.inputs[1], tighter));
    return text;
  }

  [[nodiscard]] std::string sample_of(const Term& term) const {
    std::string text = term.operand < 0 ? "v" : operand_(term.operand);
    if (term.channel != Expression::Channel::computed)
      text = (term.operand < 0 ? "" : text + ".") + channel_names()[static_cast<int>(term.channel) - 1];
    return term.right == 0 && term.down == 0 ? text : fmt::format("{}[{}, {}]", text, term.right, term.down);
  }

  const std::vector<Term>& terms_;
  const std::function<std::string(int)>& operand_;
  std::vector<std::string> texts_;
};

}  // namespace

void Expression::fail(const Term& term, const std::string& problem) const {
  Place{text, term.offset}.fail("formula: " + problem);
}

std::span<const Spelling> all_spellings() { return spellings; }

const Spelling& spelling_of(Kind kind) { return *std::ranges::find(spellings, kind, &Spelling::kind); }

const std::vector<std::string>& channel_names() {
  static const auto& names = lasting_words({"r", "g", "b", "a", "c0", "c1", "c2", "c3"});
  return names;
}

bool is_reserved_in_expressions(std::string_view name) {
  const auto is_it = [&](const Spelling& each) { return each.text == name && each.inputs.empty(); };
  return name == "v" || std::ranges::count(channel_names(), name) != 0 || std::ranges::any_of(spellings, is_it);
}

std::string print(const Expression& expression, const std::function<std::string(int index)>& operand) {
  const std::string results = Printer(expression, operand).list(expression.results);
  return expression.is_list ? fmt::format("[{}]", results) : results;
}

}  // namespace pixlane::core
