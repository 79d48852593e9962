// From pipeline text to a graph.
//
//   text      = {statement} ["output" "(" {name ","} ")"]
//   statement = [name "="] head {"|" call}
//   head      = name | "input" ["(" name ")"] | call
//   call      = stage ["(" {[name "="] value ","} ")"]
//   value     = number | number "%" | word | "$" name | "[" {value ","} "]"
//
// A formula's first value is an expression: see expression_parser.cpp.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/language/call.hpp"
#include "api/language/expression_parser.hpp"
#include "api/language/first_release.hpp"
#include "api/language/lexer.hpp"
#include "api/language/stage.hpp"
#include "pixlane/error.hpp"
#include "pixlane/pipeline_text.hpp"
#include "support/float_mode.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace core {
namespace {

using Kind = Token::Kind;

constexpr int max_nesting = 8;

class Parser : Tokens {
 public:
  Parser(std::string_view text, std::span<const std::string> inputs) : Tokens(text, Grammar::pipeline) {
    for (const std::string& name : inputs) names_[lowercase(name)] = make_input(name);
    names_["input"] = make_input("input");
  }

  CallPointer run() {
    CallPointer result;
    const Token* unnamed = nullptr;
    while (skip_separators()) {
      if (unnamed != nullptr) {
        fail(*unnamed, "this statement's result is never used; give it a name, or join it to the next with '|'");
      }
      if (next().text == "output" && next(1).is('(')) {
        result = results();
        break;
      }
      if (!next(1).is('=')) unnamed = &next();
      result = statement();
    }
    if (!result) throw PipelineError("the pipeline is empty; try 'gray | tile_median(32)', or 'input' to copy");
    refuse_misspelled_head(*result);
    return result;
  }

  Value lone_value() {
    Value found = value(0);
    if (next().is(',')) fail(next(), "a list is written in brackets, as in [1, 2], and a decimal as 1.5");
    if (skip_separators()) expected("the end of the value");
    return found;
  }

  [[nodiscard]] const std::vector<std::string>& doubts() const { return doubts_; }

 private:
  // `v+1` and `a -2` read as a name and a number with a sign.
  void refuse_arithmetic() const {
    const bool has_sign = next().text.starts_with('+') || next().text.starts_with('-');
    if (has_sign) fail(next(), fmt::format("unexpected '{}'; {}", next().text, arithmetic_hint));
  }

  // Returns whether a statement follows.
  bool skip_separators() {
    while (next().kind == Kind::end_of_statement) take();
    return next().kind != Kind::end_of_text;
  }

  CallPointer statement() {
    std::string name;
    if (next(1).is('=')) {
      if (next().text == "input") fail(next(), "'input' is the main input; choose another name");
      name = word("a name").text;
      take();
    }
    CallPointer result = head();
    while (accept('|')) result = call(result);
    refuse_arithmetic();
    if (next().kind != Kind::end_of_statement && next().kind != Kind::end_of_text) expected("'|'");
    if (!name.empty()) names_[name] = defined_[name] = result;
    return result;
  }

  CallPointer results() {
    const Token& keyword = take();
    take();
    std::vector<NamedPipeline> listed;
    items(')', [&] {
      const Token& name = word("the name of a result");
      if (next().is('|') || next().is('(') || next().is('='))
        fail(name, "output lists names; name each result first, as in 'mask = otsu; output(mask)'");
      const auto found = names_.find(name.text);
      if (found == names_.end())
        fail(name, fmt::format("no image is named '{0}'; define it first ({0} = ...){1}", name.text,
                               suggestion(name.text, known_names())));
      listed.push_back({name.text, Pipeline(found->second)});
    });
    if (skip_separators()) fail(next(), "output is the last statement, and nothing follows it");
    return make_output(listed, place(keyword));
  }

  [[nodiscard]] std::vector<std::string> known_names() const {
    std::vector<std::string> names;
    for (const auto& entry : names_) names.push_back(entry.first);
    return names;
  }

  CallPointer head() {
    const Token& first = next();
    if (first.text == "input" && next(1).is('(')) {
      position_ += 2;
      const Token& name = word("the name of an input");
      if (!accept(')')) expected("')'");
      return make_input(name.text, place(name));
    }
    const bool bare = first.kind == Kind::word && !next(1).is('(');
    if (!bare) return call(names_["input"]);
    const Stage* stage = look_up_stage(first.text);
    if (names_.contains(first.text) || stage == nullptr) return image(take());
    if (is_stage_of_first_release(first.text)) return call(names_["input"]);
    // Text that is older than the stage may mean an input by this name. Where the stage needs arguments, it does.
    if (!suits(*stage, names_["input"], {})) return image(take());
    Call open = *call(names_["input"]);
    open.input_name = first.text;
    return finish_call(std::move(open));
  }

  // A name that the text has not defined stands for a further input.
  CallPointer image(const Token& name) {
    if (const auto found = names_.find(name.text); found != names_.end()) return found->second;
    return *guessed_.insert(make_input(name.text, place(name))).first;
  }

  CallPointer call(const CallPointer& source) {
    const Token& name = word("a stage");
    const Stage* stage = look_up_stage(name.text);
    if (stage == nullptr && names_.contains(name.text)) {
      fail(name, fmt::format("'{}' is an image, not a stage; it can start a chain or be an argument", name.text));
    }
    if (name.text == "output") fail(name, "output is a statement of its own, as in 'mask = otsu; output(mask)'");
    if (stage == nullptr) fail(name, fmt::format("unknown stage '{}'{}", name.text, stage_hint(name.text)));
    const std::size_t start = position_;
    const std::vector<GivenArgument> given = arguments(stage->info);
    const Token* comma = stage->takes_expression() ? nullptr : decimal_comma(*stage, source, start);
    if (comma == nullptr) return make_call(*stage, source, given, place(name));
    const std::string written = fmt::format("{},{}", comma->text, comma[2].text);
    const std::string meant = fmt::format("{}.{}", comma->text, comma[2].text);
    if (!suits(*stage, source, given)) fail(*comma, fmt::format("'{}' has a decimal comma; write {}", written, meant));
    doubts_.push_back(
        fmt::format("{}: '{}' is read as two values; write {} if that is a decimal comma, or else put a "
                    "space after it",
                    name.text, written, meant));
    return make_call(*stage, source, given, place(name));
  }

  std::vector<GivenArgument> arguments(const StageInfo& info) {
    std::vector<GivenArgument> given;
    if (accept('(')) items(')', [&] { given.push_back(argument(info, given.size())); });
    return given;
  }

  static bool suits(const Stage& stage, const CallPointer& source, const std::vector<GivenArgument>& given) {
    try {
      return make_call(stage, source, given) != nullptr;
    } catch (const PipelineError&) {
      return false;
    }
  }

  // The first `1,5` among the arguments just read, from `start` on, if they would suit the stage with 1.5 in its place.
  const Token* decimal_comma(const Stage& stage, const CallPointer& source, std::size_t start) {
    const std::span<const Token> read = std::span(tokens_).subspan(start, position_ - start);
    const auto found =
        std::ranges::find_if(read, [](const Token& token) { return token.with_decimal_comma.has_value(); });
    if (found == read.end()) return nullptr;
    position_ = start;
    joins_commas_ = true;
    const std::vector<GivenArgument> joined = arguments(stage.info);
    joins_commas_ = false;
    return suits(stage, source, joined) ? &*found : nullptr;
  }

  template <class Item>
  void items(char closer, const Item& item) {
    while (!accept(closer)) {
      item();
      if (next().text == ";") fail(next(), "values are separated by ',', not ';', and a decimal is written as 1.5");
      if (next().kind != Kind::symbol && closer == ')') refuse_arithmetic();
      if (!accept(',') && !next().is(closer)) expected(fmt::format("',' or '{}'", closer));
    }
  }

  GivenArgument argument(const StageInfo& info, std::size_t position) {
    std::string name;
    if (next(1).is('=')) {
      name = word("a parameter's name").text;
      take();
      position = std::ranges::find(info.parameters, name, &ParameterInfo::name) - info.parameters.begin();
    }
    const std::size_t offset = next().offset;
    if (position < info.parameters.size() && info.parameters[position].kind == ParameterKind::expression)
      return {{name, {}}, offset, parse_expression(*this, defined_, known_names())};
    const bool takes_image = position < info.parameters.size() && info.parameters[position].takes_image();
    if (takes_image && next().kind == Kind::word) {
      if (next(1).is('(') || next(1).is('|')) {
        fail(next(), "an argument cannot hold a chain; name it first, as in 'blur = gaussian(2); subtract(blur)'");
      }
      return {{name, Pipeline(image(take()))}, offset};
    }
    return {{name, value(0)}, offset};
  }

  Value value(int nesting) {
    if (const std::optional<double> joined = next().with_decimal_comma; joined && joins_commas_) {
      position_ += 2;
      return take().kind == Kind::percent ? Value(Percent{*joined}) : Value(*joined);
    }
    // Among a formula's arguments, a sign is a token of its own.
    if ((next().is('-') || next().is('+')) && (next(1).kind == Kind::number || next(1).kind == Kind::percent)) {
      const double sign = take().is('-') ? -1 : 1;
      const Token& size = take();
      return size.kind == Kind::percent ? Value(Percent{sign * size.number}) : Value(sign * size.number);
    }
    if (next().kind == Kind::number) return take().number;
    if (next().kind == Kind::variable) return variable(take().text.substr(1));
    if (next().kind == Kind::percent) return Percent{take().number};
    if (next().kind == Kind::word) return std::string_view(take().text);
    if (nesting == max_nesting) fail(next(), fmt::format("lists are nested more than {} deep", max_nesting));
    if (!accept('[')) expected("a value");
    std::vector<Value> list;
    items(']', [&] { list.push_back(value(nesting + 1)); });
    return list;
  }

  // `grey | tile_median` reads as a further input called grey. That it ignores the main input gives it away.
  void refuse_misspelled_head(const Call& result) const {
    if (std::ranges::any_of(in_order(result), &Call::is_main_input)) return;
    const Call* head = &result.head();
    if (std::ranges::count(guessed_, head, &CallPointer::get) == 0) return;
    // This names the arguments that it lacks.
    if (const Stage* stage = look_up_stage(head->input_name)) make_call(*stage, names_.at("input"), {}, head->place);
    head->place.fail(
        fmt::format("unknown stage '{}'{}", head->input_name, stage_hint(head->input_name, known_names())));
  }

  std::map<std::string, CallPointer> names_;
  std::map<std::string, CallPointer> defined_;  // Those that statements gave.
  std::set<CallPointer> guessed_;
  bool joins_commas_ = false;
  std::vector<std::string> doubts_;
};

}  // namespace
}  // namespace core

Pipeline Pipeline::parse(std::string_view text, std::span<const std::string> inputs) {
  const core::DefaultFloatMode mode;
  return Pipeline(core::Parser(text, inputs).run());
}

Value parse_value(std::string_view text) {
  const core::DefaultFloatMode mode;
  return core::Parser(text, {}).lone_value();
}

std::vector<std::string> doubts_about(std::string_view text, std::span<const std::string> inputs) {
  const core::DefaultFloatMode mode;
  core::Parser parser(text, inputs);
  parser.run();
  return parser.doubts();
}

}  // namespace pixlane
