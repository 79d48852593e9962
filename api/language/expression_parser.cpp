// From the text of an expression to its terms.
//
//   results    = expression | "[" {expression ","} "]"
//   expression = {("not" | "-" | "+")} primary {operator expression}, as `Binding` orders them
//   primary    = number | number "%" | "$" name | "(" expression ")" | function "(" {expression ","} ")" | sample
//   sample     = (name | "input" "(" name ")") ["." channel] ["[" offset "," offset "]"]
#include "api/language/expression_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "api/language/stage.hpp"
#include "support/float_mode.hpp"
#include "support/words.hpp"

namespace pixlane::core {
namespace {

using Kind = Expression::Kind;
using Term = Expression::Term;

// What people bring from other languages, and what to write here.
struct Habit {
  std::string_view written;
  std::string_view advice;
};

constexpr auto foreign_operators = std::to_array<Habit>({
    {"=", "to compare, write '=='"},
    {"^", "for a power, write pow(a, b)"},
    {"**", "for a power, write pow(a, b)"},
    {"%", "for a remainder, write mod(a, b)"},
    {"//", "to divide and round down, write floor(a / b)"},
    {"&", "write 'and'"},
    {"&&", "write 'and'"},
    {"||", "write 'or'"},
    {"|", "write 'or', or close the formula with ')' before the next stage"},
    {"!", "write 'not'"},
    {"~", "write 'not'"},
    {"?", "to choose, write if(condition, a, b)"},
    {"if", "to choose, write if(condition, a, b)"},
});

constexpr auto foreign_functions = std::to_array<Habit>({
    {"where", "did you mean 'if'?"},
    {"select", "did you mean 'if'?"},
    {"clip", "did you mean 'clamp'?"},
    {"minimum", "did you mean 'min'?"},
    {"maximum", "did you mean 'max'?"},
    {"ln", "did you mean 'log'?"},
    {"power", "did you mean 'pow'?"},
    {"lerp", "did you mean 'mix'?"},
    {"arctan2", "did you mean 'atan2'?"},
    {"atan", "write atan2(a, 1)"},
    {"arctan", "write atan2(a, 1)"},
    {"ceil", "write -floor(-a)"},
    {"log2", "write log(a) / log(2)"},
    {"log10", "write log(a) / log(10)"},
    {"tan", "write sin(a) / cos(a)"},
    {"isnan", "write a != a"},
    {"mean", "of two, write (a + b) / 2; for an image's, 'level = measure(mean); formula(v - level)'"},
});

std::string_view advice_on(std::string_view written, std::span<const Habit> habits) {
  const auto found = std::ranges::find(habits, written, &Habit::written);
  return found == habits.end() ? "" : found->advice;
}

bool is_number(const Token& token) { return token.kind == Token::Kind::number || token.kind == Token::Kind::percent; }

const Spelling* function_named(const Token& name) {
  const auto found = std::ranges::find_if(
      all_spellings(), [&](const Spelling& each) { return !each.inputs.empty() && each.text == name.text; });
  return found == all_spellings().end() ? nullptr : &*found;
}

class ExpressionParser {
 public:
  ExpressionParser(Tokens& tokens, const std::map<std::string, CallPointer>& defined, std::vector<std::string> known)
      : tokens_(tokens), defined_(defined) {
    known.insert(known.end(), {"width", "height", "full"});
    known_ = std::make_shared<const std::vector<std::string>>(std::move(known));
  }

  GivenExpression run() {
    const Token& first = tokens_.next();
    made_.text = tokens_.place(first).text;
    made_.is_list = tokens_.accept('[');
    made_.results = made_.is_list ? inputs_up_to(']') : std::vector{expression(Binding::either)};
    if (made_.results.empty() || made_.results.size() > max_channels) {
      refuse_decimal_comma(first);
      fail(first,
           fmt::format("a list gives from 1 to {} channels, and this one has {}", max_channels, made_.results.size()));
    }
    // No value without a name can follow.
    refuse_habit_after_value();
    made_.source = made_.text->substr(first.offset, tokens_.next().offset - first.offset);
    return {std::make_shared<const Expression>(std::move(made_)), std::move(operands_)};
  }

 private:
  // Counts a level of nesting while it lives.
  class Level {
   public:
    Level(ExpressionParser& parser, const Token& opener) : nesting_(parser.nesting_) {
      if (++nesting_ > Expression::max_nesting)
        parser.fail(opener, fmt::format("it nests more than {} deep", Expression::max_nesting));
    }
    ~Level() { --nesting_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    int& nesting_;
  };

  [[noreturn]] void fail(const Token& token, const std::string& problem) const {
    tokens_.fail(token, "formula: " + problem);
  }

  int add(Term term) {
    if (!term.inputs.empty()) count_operations(term, std::max(static_cast<int>(term.inputs.size()) - 1, 1));
    made_.terms.push_back(std::move(term));
    return static_cast<int>(made_.terms.size()) - 1;
  }

  void count_operations(const Term& term, int pairs) {
    operations_ += term.kind == Kind::minimum || term.kind == Kind::maximum ? pairs : 1;
    if (operations_ > Expression::max_operations) refuse_length(term);
  }

  [[noreturn]] void refuse_length(const Term& term) const {
    made_.fail(term, fmt::format("it has more than {} operations", Expression::max_operations));
  }

  // The operator that comes next, if it binds at least so tightly.
  [[nodiscard]] const Spelling* operator_ahead(bool is_prefix, Binding least) const {
    const Token& token = tokens_.next();
    if (token.kind != Token::Kind::symbol && token.kind != Token::Kind::word) return nullptr;
    const auto found = std::ranges::find_if(all_spellings(), [&](const Spelling& each) {
      return each.binding != Binding::whole && each.text == token.text &&
             is_prefix == (each.binding == Binding::negation || each.binding == Binding::sign);
    });
    return found != all_spellings().end() && found->binding >= least ? &*found : nullptr;
  }

  int expression(Binding least) {
    int left = prefixed(least);
    bool has_compared = false;
    while (const Spelling* found = operator_ahead(false, least)) {
      const Token& token = tokens_.take();
      if (found->binding == Binding::comparison && std::exchange(has_compared, true))
        fail(token, "comparisons do not chain; write a < b and b < c");
      const int right = expression(static_cast<Binding>(static_cast<int>(found->binding) + 1));
      left = add({found->kind, token.offset, {left, right}});
    }
    return left;
  }

  int prefixed(Binding least) {
    while (tokens_.accept('+')) continue;
    const Spelling* found = operator_ahead(true, least);
    if (found == nullptr) return primary();
    const Token& token = tokens_.take();
    const Level level(*this, token);
    return add({found->kind, token.offset, {expression(found->binding)}});
  }

  int primary() {
    const Token& token = tokens_.next();
    if (is_number(token)) return number();
    if (token.kind == Token::Kind::variable)
      return add({.kind = Kind::variable, .offset = token.offset, .operand = operand(tokens_.take().text, [&] {
                                                                    return variable(token.text.substr(1));
                                                                  })});
    if (token.is('(')) return in_brackets();
    if (token.is('[')) fail(token, "only the whole formula can be a list");
    if (token.text == "not") fail(token, "here 'not' needs brackets, as in (not a)");
    if (token.is('!') || token.is('~')) refuse_foreign_operator();
    if (token.kind != Token::Kind::word || token.text == "and" || token.text == "or")
      tokens_.expected("a number, a name or '('");
    return tokens_.next(1).is('(') && token.text != "input" ? function() : named();
  }

  int number() {
    const Token& token = tokens_.take();
    if (token.number > std::numeric_limits<float>::max()) fail(token, "this number is beyond the range of f32");
    if (token.kind == Token::Kind::percent && (is_number(tokens_.next()) || is_operand(tokens_.next())))
      fail(token, fmt::format("'{}' is a share of full scale; {}", token.text, advice_on("%", foreign_operators)));
    return add({.kind = token.kind == Token::Kind::percent ? Kind::percent : Kind::number,
                .offset = token.offset,
                .number = token.number});
  }

  static bool is_operand(const Token& token) {
    return token.is('(') || token.kind == Token::Kind::variable ||
           (token.kind == Token::Kind::word && token.text != "and" && token.text != "or");
  }

  int in_brackets() {
    const Token& opener = tokens_.take();
    const Level level(*this, opener);
    const int inner = expression(Binding::either);
    if (tokens_.accept(')')) return inner;
    refuse_habit_after_value();
    tokens_.expected("an operator or ')'");
  }

  std::vector<int> inputs_up_to(char closer) {
    std::vector<int> inputs;
    while (!tokens_.accept(closer)) {
      inputs.push_back(expression(Binding::either));
      if (inputs.size() > Expression::max_operations + 1) refuse_length(made_.terms.back());
      if (tokens_.accept(',') || tokens_.next().is(closer)) continue;
      refuse_foreign_operator();
      tokens_.expected(fmt::format("an operator, ',' or '{}'", closer));
    }
    return inputs;
  }

  int function() {
    const Token& name = tokens_.take();
    const Spelling* found = function_named(name);
    if (found == nullptr) refuse_function(name);
    const Level level(*this, tokens_.take());
    std::vector<int> inputs = inputs_up_to(')');
    const bool takes_more = found->inputs.ends_with("...");
    const auto fewest = static_cast<std::size_t>(std::ranges::count(found->inputs, ',') + (takes_more ? 0 : 1));
    // Two plain numbers are of no use to `min` and `max`.
    if (inputs.size() > fewest) refuse_decimal_comma(name);
    if (inputs.size() < fewest || (inputs.size() > fewest && !takes_more)) {
      fail(name, fmt::format("{0} takes {1} argument{2}{3}, not {4}; it is written {0}({5})", name.text, fewest,
                             fewest == 1 ? "" : "s", takes_more ? " or more" : "", inputs.size(), found->inputs));
    }
    return add({found->kind, name.offset, std::move(inputs)});
  }

  int named() {
    const Token& name = tokens_.take();
    Term term{.kind = Kind::sample, .offset = name.offset};
    const auto defined = defined_.find(name.text);
    if (name.text == "input" && tokens_.accept('(')) {
      term.operand = input(tokens_.word("the name of an input"));
      if (!tokens_.accept(')')) tokens_.expected("')'");
    } else if (defined != defined_.end()) {
      term.operand = operand(name.text, [&] { return Pipeline(defined->second); });
    } else if (!is_reserved_in_expressions(name.text)) {
      term.operand = input(name);
    } else if (const auto own = std::ranges::find(all_spellings(), name.text, &Spelling::text);
               own != all_spellings().end()) {
      if (tokens_.next().is('.') || tokens_.next().is('['))
        fail(name, fmt::format("'{0}' is a number; an input of that name is written input({0})", name.text));
      return add({own->kind, name.offset});
    } else if (name.text != "v") {
      term.channel = channel(name);
    }
    if (term.channel != Expression::Channel::computed && tokens_.next().is('.'))
      fail(name, fmt::format("'{0}' is a channel of v; an input of that name is written input({0})", name.text));
    if (tokens_.next().is('.') && tokens_.next(2).is('(')) refuse_method(name);
    if (tokens_.accept('.')) term.channel = channel(tokens_.word("a channel"));
    if (tokens_.accept('[')) {
      term.right = offset(',');
      term.down = offset(']');
      if (tokens_.next().is('.')) fail(tokens_.next(), "the channel comes before the offsets, as in v.r[1, 0]");
    }
    return add(std::move(term));
  }

  int input(const Token& name) {
    return operand("input " + name.text, [&] {
      Call call = *make_input(name.text, tokens_.place(name));
      call.near_names = known_;
      return Pipeline(std::make_shared<const Call>(std::move(call)));
    });
  }

  template <class Make>
  int operand(const std::string& key, const Make& make) {
    const auto [entry, fresh] = operand_of_.try_emplace(key, static_cast<int>(operands_.size()));
    if (fresh) operands_.emplace_back(make());
    return entry->second;
  }

  [[nodiscard]] Expression::Channel channel(const Token& name) const {
    const auto found = std::ranges::find(channel_names(), name.text);
    if (found == channel_names().end())
      fail(name, fmt::format("'{}' is no channel; write {}", name.text, one_of(channel_names())));
    return static_cast<Expression::Channel>(found - channel_names().begin() + 1);
  }

  int offset(char closer) {
    const Token& first = tokens_.next();
    const double sign = first.is('-') ? -1 : 1;
    if (first.is('-') || first.is('+')) tokens_.take();
    const Token& size = tokens_.take();
    if (size.kind == Token::Kind::number && tokens_.next().is(closer == ',' ? ']' : ','))
      fail(first, "a neighbour has two offsets, across and down, as in v[1, 0]; a channel is written v.c1");
    if (size.kind != Token::Kind::number || size.number != std::floor(size.number) || !tokens_.accept(closer))
      fail(first, "an offset is a whole constant, as in v[-1, 0]; for offsets that vary, use remap");
    if (size.number > Expression::max_offset)
      fail(first, fmt::format("an offset is at most {} either way; for more, use roll or pad", Expression::max_offset));
    return static_cast<int>(sign * size.number);
  }

  [[noreturn]] void refuse_function(const Token& name) const {
    std::vector<std::string> names;
    for (const Spelling& each : all_spellings()) {
      if (!each.inputs.empty()) names.emplace_back(each.text);
    }
    std::string hint = suggestion(name.text, names);
    if (const std::string_view advice = advice_on(name.text, foreign_functions); !advice.empty()) {
      hint = fmt::format("; {}", advice);
    } else if (look_up_stage(name.text) != nullptr) {
      hint = fmt::format("; it is a stage, so name its result first, as in 'other = {}(...); formula(v - other)'",
                         name.text);
    } else if (is_reserved_in_expressions(name.text) || defined_.contains(name.text)) {
      hint = "; a neighbour is written v[1, 0], and a product needs '*'";
    }
    fail(name, fmt::format("unknown function '{}'{}", name.text, hint.empty() ? "; use " + one_of(names) : hint));
  }

  // As in np.sqrt(v) or v.mean().
  [[noreturn]] void refuse_method(const Token& owner) const {
    const Token& name = tokens_.next(1);
    if (function_named(name) == nullptr) refuse_function(name);
    fail(owner,
         fmt::format("nothing comes before a function's name; write {}({})", name.text, function_named(name)->inputs));
  }

  void refuse_foreign_operator() const {
    const Token& token = tokens_.next();
    if (const std::string_view advice = advice_on(token.text, foreign_operators); !advice.empty())
      fail(token, fmt::format("unexpected '{}'; {}", token.text, advice));
    if (is_number(token) || is_operand(token)) tokens_.expected("an operator");
  }

  // For a place where no comma can lead to another value.
  void refuse_habit_after_value() const {
    const Token& last = *(&tokens_.next() - 1);
    if (has_decimal_comma(last)) refuse_number(last);
    refuse_foreign_operator();
  }

  // Whether it is the 0 of 0,5. The last token is the text's end, so two follow a comma's neighbour.
  static bool has_decimal_comma(const Token& whole) {
    const Token* const next = &whole + 1;
    return whole.kind == Token::Kind::number && whole.text.find_first_of(".e") == std::string::npos && next->is(',') &&
           next->offset == whole.offset + whole.text.size() && is_number(next[1]) &&
           next[1].offset == next->offset + 1 && next[1].text.find('.') == std::string::npos;
  }

  [[noreturn]] void refuse_number(const Token& whole) const {
    fail(whole, fmt::format("'{0},{1}' has a decimal comma; write {0}.{1}", whole.text, (&whole)[2].text));
  }

  // Among the commas of the brackets that have just closed, and that follow `start`. Of several, the last is taken.
  void refuse_decimal_comma(const Token& start) const {
    int depth = 0;
    for (const Token* token = &tokens_.next() - 2; token > &start; --token) {
      depth += token->is(')') || token->is(']') ? 1 : (token->is('(') || token->is('[') ? -1 : 0);
      if (depth == 0 && has_decimal_comma(*token)) refuse_number(*token);
    }
  }

  Tokens& tokens_;
  const std::map<std::string, CallPointer>& defined_;
  std::shared_ptr<const std::vector<std::string>> known_;
  Expression made_;
  std::vector<Value> operands_;
  std::map<std::string, int> operand_of_;
  int operations_ = 0;
  int nesting_ = 0;
};

}  // namespace

GivenExpression parse_expression(Tokens& tokens, const std::map<std::string, CallPointer>& defined,
                                 std::vector<std::string> known) {
  return ExpressionParser(tokens, defined, std::move(known)).run();
}

GivenExpression parse_expression(const Value& value) {
  const auto is_image = [](const Value& each) { return each.image() != nullptr; };
  if (is_image(value) || std::ranges::any_of(value.items(), is_image))
    Place{}.fail("formula: the expression is a string, which names images as inputs");
  const DefaultFloatMode mode;
  Tokens tokens(print(value), Tokens::Grammar::expression);
  GivenExpression parsed = parse_expression(tokens, {}, {});
  if (tokens.next().is(','))
    tokens.fail(tokens.next(), "formula: several results are written as a list, as in [r, g, b]");
  if (tokens.next().kind != Token::Kind::end_of_text) tokens.expected("an operator, or the end of the expression");
  return parsed;
}

}  // namespace pixlane::core
