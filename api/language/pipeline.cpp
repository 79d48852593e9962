// Joining, comparing and checking pipelines.
#include "pixlane/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "api/language/call.hpp"
#include "api/language/lowering.hpp"
#include "api/language/stage.hpp"

namespace pixlane {
namespace {

using core::Call;
using core::CallPointer;

// A copy of `call`'s chain that starts from `head`.
CallPointer with_head(const CallPointer& call, const CallPointer& head) {
  if (call->is_main_input()) return head;
  if (call->stage == nullptr) {
    call->place.fail(fmt::format("a chain that starts from '{}' cannot follow a '|'", call->input_name));
  }
  Call copy = *call;
  copy.source = with_head(call->source, head);
  return core::finish_call(std::move(copy));
}

// A copy of `call`'s graph that reads `input` in place of the main input.
CallPointer with_input(const CallPointer& call, const CallPointer& input,
                       std::unordered_map<const Call*, CallPointer>& copies) {
  if (call->stage == nullptr) return call->is_main_input() ? input : call;
  if (const auto found = copies.find(call.get()); found != copies.end()) return found->second;
  Call copy = *call;
  copy.source = with_input(call->source, input, copies);
  for (Value& argument : copy.arguments) {
    if (argument.image()) argument = Pipeline(with_input(argument.image(), input, copies));
  }
  return copies[call.get()] = core::finish_call(std::move(copy));
}

}  // namespace

Pipeline::Pipeline() : result_(core::make_input("input")) {}

Pipeline input(std::string_view name) { return Pipeline(core::make_input(name)); }

std::string Pipeline::text() const { return core::print(*result_); }

std::vector<std::string> Pipeline::inputs() const {
  std::vector<std::string> names;
  for (const Call* call : core::in_order(*result_)) {
    if (call->stage == nullptr && !call->is_main_input() && std::ranges::count(names, call->input_name) == 0) {
      names.push_back(call->input_name);
    }
  }
  return names;
}

ImageSpec Pipeline::output_spec(const ImageSpec& input, std::span<const NamedSpec> with) const {
  return core::lower(*this, input, with).output.spec;
}

std::optional<Layout> Pipeline::chosen_layout(const ImageSpec& input, std::span<const NamedSpec> with) const {
  core::StageBuilder builder(input, with, {});
  builder.run(*result_);
  return builder.layout_at(*result_);
}

bool Pipeline::converts_colors_of(std::string_view input) const {
  return std::ranges::any_of(core::in_order(*result_), [&](const Call* call) {
    if (call->stage == nullptr || call->stage->reads != core::Stage::Reads::camera_frames) return false;
    const Call* source = call->source.get();
    while (source->stage != nullptr && source->stage->info.kind == StageKind::geometry) source = source->source.get();
    return source->stage == nullptr && source->input_name == input;
  });
}

Pipeline Pipeline::operator|(const Pipeline& next) const { return Pipeline(with_head(next.result_, result_)); }

Pipeline Pipeline::then(const Pipeline& next) const {
  std::unordered_map<const Call*, CallPointer> copies;
  return Pipeline(with_input(next.result_, result_, copies));
}

std::string to_string(const Value& value) { return core::print(value); }

bool operator==(const Pipeline& a, const Pipeline& b) { return a.result_ == b.result_ || a.text() == b.text(); }

}  // namespace pixlane
