// Random batches: a pipeline's numbers become variables, and each image gets its own size and values.
#include "tests/helpers/batches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <deque>

namespace pixlane::test {
namespace {

// Pipeline text, cut where variables stand.
struct Piece {
  std::string text;
  bool is_variable = false;
};
using Pieces = std::vector<Piece>;

std::string joined(const Pieces& pieces, bool written_in) {
  std::string text;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    text += pieces[i].is_variable && !written_in ? fmt::format("$v{}", i) : pieces[i].text;
  return text;
}

// Or of a call's arguments.
std::size_t end_of_list(const std::string& text, std::size_t at) {
  for (int depth = 0;; ++at) {
    depth += text[at] == '[' || text[at] == '(' ? 1 : text[at] == ']' || text[at] == ')' ? -1 : 0;
    if (depth == 0) return at + 1;
  }
}

// Most numbers become variables, and some whole lists; calls gain a `when` of 1.
Pieces cut_up(const std::string& text, Random& random) {
  Pieces pieces(1);
  const auto add_variable = [&](const std::string& value) {
    pieces.push_back({value, true});
    pieces.emplace_back();
  };
  // In an expression a sign is an operator, and neither a list nor a neighbour's offsets can be variables.
  std::size_t expression_end = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (std::string_view(text).substr(0, at).ends_with("formula")) expression_end = end_of_list(text, at);
    const bool has_expression = at < expression_end;
    const bool follows_name = at > 0 && (std::isalnum(text[at - 1]) != 0 || text[at - 1] == '_');
    const bool has_sign =
        text[at] == '-' && (!has_expression || (text[at - 1] == '=' && std::isdigit(text[at + 1]) != 0));
    const bool is_number = (std::isdigit(text[at]) != 0 || has_sign) && !follows_name;
    const bool is_list = text[at] == '[' && !has_expression && (end_of_list(text, at) - at > 200 || random.one_in(2));
    const bool is_offsets = text[at] == '[' && follows_name;
    const std::size_t end = is_list || is_offsets ? end_of_list(text, at)
                            : is_number           ? text.find_first_of(" ,])", at)
                                                  : at + 1;
    if (text[at] == ')' && random.one_in(2)) {
      pieces.back().text += ", when=";
      add_variable("1");
    }
    if (is_list || (is_number && !random.one_in(4))) {
      add_variable(text.substr(at, end - at));
    } else {
      pieces.back().text += text.substr(at, end - at);
    }
    at = end;
  }
  return pieces;
}

// Half of the changes go to the values at which a stage takes a short cut.
Value changed(const Value& value, bool is_angle, Random& random) {
  if (value.kind() == Value::Kind::list) {
    std::vector<Value> items = value.items();
    for (int i = 0; i < 3; ++i) {
      Value& item = items[random.between(0, static_cast<int>(items.size()) - 1)];
      item = changed(item, false, random);
    }
    return items;
  }
  const double old = value.number();
  if (value.kind() == Value::Kind::percent) return Percent{random.one_in(2) ? 100 : old * random.real(0.7, 1.3)};
  if (random.one_in(2)) return is_angle ? 90 * random.between(-2, 4) : random.between(0, 1);
  return old == std::floor(old) ? old + 2 * random.between(-2, 2) : old * random.real(0.7, 1.3);
}

class Trial {
 public:
  explicit Trial(const Graph& graph) : member_{graph.input, graph.with, {}, {}} {}

  // Keeps the text and the size if they go together.
  bool accepts(const Pieces& pieces, int width, int height) {
    Member next = member_;
    next.input.width = next.with[0].spec.width = width;
    next.input.height = next.with[0].spec.height = height;
    try {
      next.written = Pipeline::parse(joined(pieces, true), std::vector{next.with[0].name});
      std::vector<std::string> results = next.written.results();
      for (std::size_t i = 0; i < std::max<std::size_t>(results.size(), 1); ++i) {
        const ImageSpec spec =
            (results.empty() ? next.written : next.written.only(results[i])).output_spec(next.input, next.with);
        if (std::int64_t{spec.width} * spec.height > 400'000) return false;
      }
    } catch (const Error&) {
      return false;
    }
    next.values.clear();
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i].is_variable) next.values.push_back({fmt::format("v{}", i), parse_value(pieces[i].text)});
    }
    member_ = next;
    return true;
  }
  bool accepts(const Pieces& pieces) { return accepts(pieces, member_.input.width, member_.input.height); }

  [[nodiscard]] const Member& member() const { return member_; }

 private:
  Member member_;
};

// A stage that changes the size or the format takes no `when`.
Pieces without_refused_conditions(Pieces pieces, Trial& trial) {
  const Pieces all = pieces;
  const std::string_view condition = ", when=";
  std::vector<std::size_t> places;
  const auto remove = [&](std::size_t i) {
    pieces[i].text.resize(pieces[i].text.size() - condition.size());
    pieces[i + 1] = {};
  };
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].text.ends_with(condition)) places.push_back(i), remove(i);
  }
  for (const std::size_t i : places) {
    std::ranges::copy(std::span(all).subspan(i, 2), &pieces[i]);
    if (!trial.accepts(pieces)) remove(i);
  }
  return pieces;
}

// One setting's images for a batch, and the reference's results.
class Run {
 public:
  Run(const DrawnBatch& batch, Random& random) : batch_(batch), random_(random), names_(batch.pipeline.results()) {
    const bool has_names = !names_.empty();
    if (!has_names) names_.emplace_back();
    for (const Member& member : batch.members) {
      const Image& input = inputs_.emplace_back(random.image(member.input));
      const Image& other = others_.emplace_back(random.image(member.with[0].spec));
      for (const std::string& name : names_) {
        expected_.push_back(reference_engine().run(has_names ? member.written.only(name) : member.written, input,
                                                   {.with = {{member.with[0].name, other}}}));
      }
    }
  }

  // The members that `chosen` lists, which may be the same one twice.
  template <class Call>
  testing::AssertionResult matches(const std::vector<std::size_t>& chosen, bool with_gpu, const Call& call) {
    std::deque<Arranged> arranged;
    std::string trace;
    const auto draw = [&](Format format) {
      const Arrangement drawn = Arrangement::draw(random_, format.type, with_gpu, format.color == ColorModel::yuyv);
      trace += "; " + drawn.text();
      return drawn;
    };
    std::vector<ImageView> inputs;
    std::vector<ImageView> others;
    std::vector<std::vector<ImageView>> views(names_.size());
    std::vector<std::pair<const Arranged*, const Image*>> checks;
    for (const std::size_t i : chosen) {
      trace += fmt::format("\n  {} on {}", batch_.members[i].written.text().substr(0, 400), inputs_[i].spec().name());
      inputs.push_back(arranged.emplace_back(inputs_[i], draw(inputs_[i].format())).view());
      others.push_back(arranged.emplace_back(others_[i], draw(others_[i].format())).view());
      for (std::size_t result = 0; result < names_.size(); ++result) {
        const Image& expected = expected_[i * names_.size() + result];
        views[result].push_back(arranged.emplace_back(expected.spec(), draw(expected.format())).view());
        checks.emplace_back(&arranged.back(), &expected);
      }
    }
    std::vector<NamedImages> outputs;
    outputs.reserve(names_.size());
    for (std::size_t result = 0; result < names_.size(); ++result) outputs.push_back({names_[result], views[result]});
    RunOptions options{.each = values_of(chosen)};
    options.each.emplace_back(batch_.members[0].with[0].name, others);
    try {
      call(inputs, outputs, options);
    } catch (const Error& error) {
      return testing::AssertionFailure() << error.what() << trace;
    }
    for (std::size_t i = 0; i < checks.size(); ++i) {
      if (testing::AssertionResult result = checks[i].first->holds(*checks[i].second); !result)
        return result << " in output " << i << trace;
    }
    return testing::AssertionSuccess();
  }

 private:
  [[nodiscard]] std::vector<Each> values_of(const std::vector<std::size_t>& chosen) const {
    std::vector<Each> each;
    for (std::size_t variable = 0; variable < batch_.members[0].values.size(); ++variable) {
      std::vector<Value> values;
      values.reserve(chosen.size());
      for (const std::size_t i : chosen) values.push_back(batch_.members[i].values[variable].value);
      each.emplace_back(batch_.members[0].values[variable].name, values);
    }
    return each;
  }

  const DrawnBatch& batch_;
  Random& random_;
  std::vector<std::string> names_;
  std::deque<Image> inputs_;
  std::deque<Image> others_;
  std::vector<Image> expected_;
};

}  // namespace

DrawnBatch draw_batch(const Graph& graph, int count, bool results, Random& random) {
  Pipeline whole = graph.pipeline;
  if (results)
    whole = output({{"last", whole}, {"earlier", graph.earlier.empty() ? Pipeline() : random.pick(graph.earlier)}});
  Trial first(graph);
  const Pieces pieces = without_refused_conditions(cut_up(whole.text(), random), first);
  if (!first.accepts(pieces)) throw Error("the drawn text is refused: " + joined(pieces, true));
  DrawnBatch batch{Pipeline::parse(joined(pieces, false), std::vector{graph.with[0].name}), {first.member()}};
  while (std::ssize(batch.members) < count) {
    Trial trial = first;
    Pieces own = pieces;
    const int width = random.between(1, graph.input.width + 20);
    if (!random.one_in(4)) trial.accepts(own, width, random.between(1, graph.input.height + 20));
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (!own[i].is_variable || random.one_in(2)) continue;
      own[i].text = to_string(changed(parse_value(own[i].text), own[i - 1].text.ends_with("rotate("), random));
      if (!trial.accepts(own)) own[i] = pieces[i];
    }
    batch.members.push_back(trial.member());
  }
  return batch;
}

testing::AssertionResult matches_one_at_a_time(const DrawnBatch& batch, std::span<const Setting> settings,
                                               Random& random) {
  Run run(batch, random);
  std::vector<std::size_t> all;
  for (std::size_t i = 0; i < 3 * batch.members.size(); ++i) all.push_back(i % batch.members.size());
  for (const Setting& setting : settings) {
    const bool with_gpu = setting.engine.options().backend == Backend::cuda;
    const std::string trace = fmt::format("\n  {}\n  {}", batch.pipeline.text().substr(0, 600), setting.name);
    const auto through_plan = [&](const std::vector<std::size_t>& chosen) {
      const Member& member = batch.members[chosen[0]];
      Plan plan = setting.engine.prepare(batch.pipeline, member.input, member.with);
      return run.matches(chosen, with_gpu, [&](const auto&... arguments) { plan.run_into(arguments...); });
    };
    // A plan waits for its kernels, which the engine's call then finds compiled.
    for (std::size_t i = 0; i < batch.members.size(); ++i) {
      if (testing::AssertionResult result = through_plan({i, i}); !result) return result << trace << ", a plan";
    }
    if (testing::AssertionResult result = through_plan({all.back()}); !result) return result << trace << ", alone";
    const auto call = [&](const auto&... arguments) { setting.engine.run_into(batch.pipeline, arguments...); };
    if (testing::AssertionResult result = run.matches(all, with_gpu, call); !result) return result << trace;
  }
  return testing::AssertionSuccess();
}

}  // namespace pixlane::test
