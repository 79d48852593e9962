// Finding and describing stages.
#include "pixlane/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/language/stage.hpp"
#include "api/language/synonyms.hpp"
#include "pixlane/error.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

const core::Stage& require_stage(std::string_view name) {
  const core::Stage* found = core::look_up_stage(name);
  if (found == nullptr) throw PipelineError(fmt::format("unknown stage '{}'{}", name, core::stage_hint(name)));
  return *found;
}

}  // namespace

const core::Stage* core::look_up_stage(std::string_view name) {
  const std::span<const Stage> all = all_stages();
  const auto found = std::ranges::find(all, lowercase(name), [](const Stage& stage) { return stage.info.name; });
  return found == all.end() ? nullptr : &*found;
}

std::string core::stage_suggestion(std::string_view name, std::vector<std::string> others) {
  if (const Synonyms* found = look_up_synonym(name)) {
    return fmt::format("; did you mean '{}'{}?", found->stage,
                       found->other_stage.empty() ? "" : fmt::format(" or '{}'", found->other_stage));
  }
  for (const Stage& stage : all_stages()) others.push_back(stage.info.name);
  return suggestion(lowercase(name), others);
}

std::string core::stage_hint(std::string_view name, std::vector<std::string> others) {
  const std::string hint = stage_suggestion(name, std::move(others));
  return hint.empty() ? "; `pixlane stages` lists the stages" : hint;
}

std::string StageInfo::signature() const {
  std::string text;
  bool named = false;
  for (const ParameterInfo& parameter : parameters) {
    if (parameter.named_only && !named) {
      text += "; ";
    } else if (!text.empty()) {
      text += ", ";
    }
    named = parameter.named_only;
    text += parameter.name;
    if (parameter.default_value.is_set()) text += fmt::format("={}", core::print(parameter.default_value));
  }
  return text.empty() ? name : fmt::format("{}({})", name, text);
}

std::span<const StageInfo> stages() {
  static const auto& list = core::lasting([] {
    std::vector<StageInfo> infos;
    for (const core::Stage& stage : core::all_stages()) infos.push_back(stage.info);
    return infos;
  }());
  return list;
}

const StageInfo& find_stage(std::string_view name) { return require_stage(name).info; }

Pipeline stage(std::string_view name, const std::vector<Argument>& arguments) {
  std::vector<core::GivenArgument> given;
  given.reserve(arguments.size());
  for (const Argument& argument : arguments) given.push_back({argument});
  return Pipeline(core::make_call(require_stage(name), Pipeline().result(), given));
}

std::vector<Step> steps_of(const Pipeline& pipeline) {
  std::vector<Step> steps;
  for (core::CallPointer call = pipeline.result(); call->stage != nullptr; call = call->source)
    steps.push_back({&call->stage->info, call->is_skipped() ? GridEffect::none : call->stage->effect.of(*call),
                     Pipeline(call->source), Pipeline(call)});
  std::ranges::reverse(steps);
  return steps;
}

bool uses_yuv_planes(const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with) {
  core::StageBuilder builder(pipeline, core::input_names(with));
  builder.run({core::specs_of(input, with)});
  return builder.has_used_yuv_planes();
}

ResultKind result_kind(const Pipeline& pipeline) {
  const core::Stage* last = pipeline.result()->stage;
  return last != nullptr ? last->info.result : ResultKind::image;
}

std::string_view to_string(StageKind kind) {
  constexpr std::array<std::string_view, 6> names{"point", "stencil", "reduce", "geometry", "objects", "stack"};
  return names.at(static_cast<int>(kind));
}

std::string_view to_string(ParameterKind kind) {
  constexpr std::array<std::string_view, 11> names{"integer", "number",  "numbers", "levels", "word",      "window",
                                                   "matrix",  "operand", "image",   "level",  "expression"};
  return names.at(static_cast<int>(kind));
}

}  // namespace pixlane
