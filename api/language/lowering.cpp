// Lowering: from a pipeline's calls to a program.
#include "api/language/lowering.hpp"

#include <fmt/core.h>

#include <cmath>

#include "api/language/stage.hpp"
#include "support/float_mode.hpp"

namespace pixlane::core {
namespace {

// `place` is where a stage that converts it would go.
void check_readable(const Call& call, Format format, Stage::Reads reads, std::string_view place) {
  if (format.is_table()) Arguments(call).fail("its input is a table; histogram and statistics can only come last");
  if (format.is_camera() && reads != Stage::Reads::camera_frames)
    Arguments(call).fail(fmt::format("it cannot read {}; put color(rgb) or gray {}", format.name(), place));
  if (format.type == SampleType::f16 && reads != Stage::Reads::half_floats)
    Arguments(call).fail(fmt::format("it cannot read f16; put convert(f32) {}", place));
}

}  // namespace

Program lower(const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with, const Notify& notify) {
  return StageBuilder(input, with, notify).run(pipeline);
}

StageBuilder::StageBuilder(const ImageSpec& input, std::span<const NamedSpec> with, Notify notify)
    : notify_(std::move(notify)) {
  inputs_["input"] = add_input(input);
  for (const NamedSpec& further : with) {
    const std::string name = make_input(further.name)->input_name;
    if (inputs_.contains(name)) throw PipelineError(fmt::format("two inputs are named '{}'", name));
    inputs_[name] = add_input(further.spec);
  }
}

Program StageBuilder::run(const Pipeline& pipeline) {
  const DefaultFloatMode mode;
  bound_ = pipeline.bound_to(input_names());
  const Call& result = *bound_.result();
  try {
    for (const Call* call : in_order(result)) {
      rescalings_[call] = call->source ? rescalings_.at(call->source.get()) : 1;
      if (call->stage != nullptr) {
        lower_stage(*call);
      } else {
        lowered_[call] = input_of(*call);
      }
    }
    return finish(lowered_.at(&result));
  } catch (const TooManyOperations& error) {
    Arguments(*current_).fail(error.what());
  }
}

void StageBuilder::lower_stage(const Call& call) {
  current_ = &call;
  begin_stage(call.stage->info.name);
  const Planes& source = lowered_.at(call.source.get());
  check_readable(call, source.spec.format, call.stage->reads, "before it");
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    // Of an image that only lends its size, the format does not matter.
    if (call.arguments[i].image() && call.stage->info.parameters[i].name != "like")
      check_readable(call, image(call.arguments[i]).spec.format, Stage::Reads::samples, "on the other image");
  }
  Planes result = call.stage->lower(Arguments(call), source, *this);
  lowered_[&call] = without_idle_layout(std::move(result));
}

std::vector<std::string> StageBuilder::input_names() const {
  std::vector<std::string> names;
  for (const auto& entry : inputs_) names.push_back(entry.first);
  return names;
}

const Planes& StageBuilder::input_of(const Call& call) const {
  const std::string& name = call.input_name;
  if (const auto found = inputs_.find(name); found != inputs_.end()) return found->second;
  call.place.fail(fmt::format("no image is named '{0}'; define it first ({0} = ...) or supply it (--with {0}=FILE){1}",
                              name, look_up_stage(name) != nullptr ? "" : stage_suggestion(name, input_names())));
}

Format StageBuilder::chain_format() const { return lowered_.at(&current_->head()).spec.format; }

std::optional<Layout> StageBuilder::chosen_layout() const {
  for (const Call* call = bound_.result().get(); call != nullptr; call = call->source.get()) {
    if (const auto found = layouts_.find(call); found != layouts_.end()) return found->second;
  }
  return std::nullopt;
}

void StageBuilder::expect_same_scale(const Value& other) {
  if (!notify_ || !other.image()) return;
  const double own = rescalings_.at(current_);
  const double others = rescalings_.at(other.image().get());
  const auto is_rescaled = [](double factor) { return std::abs(factor - 1) > 1e-6; };
  if (std::isnan(own * others) || is_rescaled(own) == is_rescaled(others)) return;
  notify_(fmt::format(
      "{}: convert has rescaled {} but not {}; if their samples were in the same units, convert both, or give convert "
      "scale=1",
      current_->stage->info.name, is_rescaled(own) ? "its input" : "the other image",
      is_rescaled(own) ? "the other image" : "its input"));
}

}  // namespace pixlane::core
