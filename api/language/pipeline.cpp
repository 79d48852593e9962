// Joining, comparing and checking pipelines.
#include "pixlane/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/language/call.hpp"
#include "api/language/copies.hpp"
#include "api/language/lowering.hpp"
#include "api/language/stage.hpp"
#include "api/language/variables.hpp"
#include "pixlane/error.hpp"
#include "support/float_mode.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

using core::Call;
using core::CallPointer;
using core::Copies;

// A copy of `call`'s chain that starts from `head`.
CallPointer with_head(const CallPointer& call, const CallPointer& head) {
  if (call->is_main_input()) return head;
  if (call->is_output()) call->place.fail("a pipeline that ends in output cannot follow a '|'; use `then`");
  if (call->stage == nullptr) {
    call->place.fail(fmt::format("a chain that starts from '{}' cannot follow a '|'", call->input_name));
  }
  Call copy = *call;
  copy.source = with_head(call->source, head);
  if (!copy.source->is_main_input()) copy.input_name.clear();  // After a `|`, a name is a stage's.
  return core::finish_call(std::move(copy));
}

// A copy of `call`'s graph, with `replace(start)` for each input and each open call.
template <class Replace>
CallPointer with_starts(const CallPointer& call, const Replace& replace, Copies& copies) {
  if (const auto found = copies.find(call.get()); found != copies.end()) return found->second;
  if (call->stage == nullptr || call->is_open()) return copies[call.get()] = replace(call);
  const auto copied = [&](const CallPointer& image) { return with_starts(image, replace, copies); };
  return copies[call.get()] = core::finish_call(core::with_images_replaced(*call, copied));
}

CallPointer written_in(const CallPointer& call, const core::Assignment& assignment, Copies& copies) {
  if (call->stage == nullptr) return call;
  if (const auto found = copies.find(call.get()); found != copies.end()) return found->second;
  const auto copied = [&](const CallPointer& image) { return written_in(image, assignment, copies); };
  Call copy = core::with_images_replaced(*call, copied);
  assignment.write_in(*call, copy);
  return copies[call.get()] = core::finish_call(std::move(copy));
}

Pipeline with_one_result(const Pipeline& pipeline) {
  if (!pipeline.result()->is_output()) return pipeline;
  throw PipelineError(
      fmt::format("the pipeline's results have names; say which is meant: {}", core::one_of(pipeline.results())));
}

// Before their stages existed, open calls were inputs. Such text had to read the main input somewhere else, or to end
// in a chain that starts elsewhere; so where it does neither, they can only be meant as stages.
bool may_mean_inputs(const Call& result) {
  const auto reads_main_input = [](const Call* call) {
    const auto is_main = [](const Value& argument) { return argument.image() && argument.image()->is_main_input(); };
    return call->stage != nullptr && !call->is_open() &&
           (call->source->is_main_input() || std::ranges::any_of(call->arguments, is_main));
  };
  return !result.head().is_open() || std::ranges::any_of(core::in_order(result), reads_main_input);
}

}  // namespace

Pipeline::Pipeline() : result_(core::make_input("input")) {}

Pipeline input(std::string_view name) { return Pipeline(core::make_input(name)); }

std::string Pipeline::text() const { return core::print(*result_); }

std::vector<std::string> Pipeline::inputs() const {
  std::vector<std::string> names;
  const bool with_open = may_mean_inputs(*result_);
  for (const Call* call : core::in_order(*result_)) {
    const bool further = call->stage == nullptr ? !call->is_main_input() : call->is_open() && with_open;
    if (further && std::ranges::count(names, call->input_name) == 0) names.push_back(call->input_name);
  }
  return names;
}

Pipeline Pipeline::bound_to(std::span<const std::string> inputs) const {
  if (std::ranges::none_of(core::in_order(*result_), &Call::is_open)) return *this;
  const auto bind = [&](const CallPointer& start) {
    if (!start->is_open()) return start;
    if (std::ranges::count(inputs, start->input_name, core::lowercase) != 0)
      return core::make_input(start->input_name, start->place);
    Call stage = *start;
    stage.input_name.clear();
    return core::finish_call(std::move(stage));
  };
  Copies copies;
  return Pipeline(with_starts(result_, bind, copies));
}

Value variable(std::string_view name) {
  Value value(core::checked_name(name, "a variable"));
  value.kind_ = Value::Kind::variable;
  return value;
}

std::vector<std::string> Pipeline::variables() const { return core::variables_of(*result_); }

Pipeline Pipeline::with_values(const Values& values) const {
  const core::DefaultFloatMode mode;
  const std::vector<std::string> names = variables();
  std::vector<const Value*> found(names.size());
  core::match_values(names, values, found);
  if (const auto missing = std::ranges::find(found, nullptr); missing != found.end())
    core::refuse_missing_value(names[missing - found.begin()]);
  Copies copies;
  return names.empty() ? *this : Pipeline(written_in(result_, {names, found}, copies));
}

Pipeline Pipeline::with_argument(std::string_view name, const Value& value) const {
  return Pipeline(core::with_argument(*result_, {std::string(name), value}));
}

Pipeline Pipeline::when(const Value& condition) const { return with_argument("when", condition); }

Pipeline output(const std::vector<NamedPipeline>& results) { return Pipeline(core::make_output(results)); }

std::vector<std::string> Pipeline::results() const { return result_->result_names; }

Pipeline Pipeline::only(std::string_view result) const {
  const std::vector<std::string>& names = result_->result_names;
  const auto found = std::ranges::find(names, core::lowercase(result));
  if (found != names.end()) return Pipeline(result_->arguments[found - names.begin()].image());
  throw PipelineError(
      fmt::format("the pipeline has no result '{}'; {}", core::printable(result),
                  names.empty() ? "only output(...) gives results names" : "use " + core::one_of(names)));
}

Pipeline Pipeline::keeping(std::span<const std::string> results) const {
  std::vector<NamedPipeline> kept;
  for (const std::string& name : results) kept.push_back({name, only(name)});
  return output(kept);
}

ImageSpec Pipeline::output_spec(const ImageSpec& input, std::span<const NamedSpec> with) const {
  return core::lower(with_one_result(*this), input, with).output().spec;
}

Transform Pipeline::transform(const ImageSpec& input, std::span<const NamedSpec> with) const {
  core::StageBuilder builder(with_one_result(*this), core::input_names(with));
  return builder.transform(core::specs_of(input, with));
}

std::optional<Layout> Pipeline::chosen_layout(const ImageSpec& input, std::span<const NamedSpec> with) const {
  core::StageBuilder builder(with_one_result(*this), core::input_names(with));
  builder.run({core::specs_of(input, with)});
  return builder.chosen_layout();
}

bool Pipeline::converts_colors_of(std::string_view input) const {
  const Pipeline bound = bound_to(std::array{std::string(input)});
  return std::ranges::any_of(core::in_order(*bound.result_), [&](const Call* call) {
    if (call->stage == nullptr || call->stage->reads != core::Stage::Reads::camera_frames) return false;
    const Call* source = call->source.get();
    while (source->stage != nullptr && source->stage->info.kind == StageKind::geometry) source = source->source.get();
    return source->stage == nullptr && source->input_name == input;
  });
}

Pipeline Pipeline::operator|(const Pipeline& next) const { return Pipeline(with_head(next.result_, result_)); }

Pipeline Pipeline::then(const Pipeline& next) const {
  Copies copies;
  const auto feed = [&](const CallPointer& start) { return start->is_main_input() ? result_ : start; };
  return Pipeline(with_starts(next.bound_to(next.inputs()).result_, feed, copies));
}

std::optional<Halves> cut_after(const Pipeline& pipeline, const Step& step) {
  bool reads_input = false;
  const auto look = [&](const CallPointer& start) {
    reads_input = reads_input || start->is_main_input() || start->is_open();
    return start;
  };
  Copies copies{{step.after.result().get(), Pipeline().result()}};
  const Pipeline after(with_starts(pipeline.result(), look, copies));
  return reads_input ? std::nullopt : std::optional(Halves{step.after, after});
}

std::string to_string(const Value& value) { return core::print(value); }

bool operator==(const Pipeline& a, const Pipeline& b) { return a.result_ == b.result_ || a.text() == b.text(); }

}  // namespace pixlane
