// Lowering: from a pipeline's calls to a program.
#include "api/language/lowering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "api/language/projections.hpp"
#include "api/language/stage.hpp"
#include "api/language/variables.hpp"
#include "support/arithmetic.hpp"
#include "support/float_mode.hpp"

namespace pixlane::core {
namespace {

// `place` is where a stage that converts it would go.
void check_readable(const Call& call, Format format, Stage::Reads reads, std::string_view place) {
  if (format.is_table())
    Arguments(call).fail("its input is a table; histogram, statistics and regions can only come last");
  if (format.is_camera() && reads != Stage::Reads::camera_frames && reads != Stage::Reads::any_planes)
    Arguments(call).fail(fmt::format("it cannot read {}; put color(rgb) or gray {}", format.name(), place));
  const bool is_beyond =
      format.type == SampleType::f16 ||
      (format.type == SampleType::i32 && reads != Stage::Reads::labels && reads != Stage::Reads::any_planes);
  if (is_beyond && reads != Stage::Reads::any_type)
    Arguments(call).fail(fmt::format("it cannot read {}; put convert(f32) {}", to_string(format.type), place));
}

constexpr Transform unchanged{1, 0, 0, 0, 1, 0, 0, 0, 1};

Transform product(const Transform& later, const Transform& earlier) {
  Transform result{};
  for (int i = 0; i < 27; ++i) result[i / 3] += later[i / 9 * 3 + i % 3] * earlier[i % 3 * 3 + i / 3 % 3];
  return result;
}

}  // namespace

std::vector<std::string> input_names(std::span<const NamedSpec> with) {
  std::vector<std::string> names;
  for (const NamedSpec& further : with) names.push_back(further.name);
  return names;
}

std::vector<ImageSpec> specs_of(const ImageSpec& input, std::span<const NamedSpec> with) {
  std::vector<ImageSpec> specs{input};
  for (const NamedSpec& further : with) specs.push_back(further.spec);
  return specs;
}

Program lower(const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with) {
  return StageBuilder(pipeline, input_names(with)).run({specs_of(input, with)});
}

StageBuilder::StageBuilder(const Pipeline& pipeline, std::span<const std::string> further_inputs)
    : input_names_{"input"} {
  for (const std::string& further : further_inputs) {
    const std::string name = checked_name(further, "an input");
    if (std::ranges::count(input_names_, name) != 0)
      throw PipelineError(fmt::format("two inputs are named '{}'", name));
    input_names_.push_back(name);
  }
  bound_ = pipeline.bound_to(input_names_);
  const Call& last = *bound_.result();
  // What would be refused for a stack is refused for one image too.
  if (last.projects) std::ignore = Projections(bound_);
  variables_ = variables_of(last);
  for (const Call* call : in_order(last)) {
    if (call->is_output()) break;
    Step step{.call = call, .head = steps_.size()};
    if (call->stage == nullptr) {
      step.input = std::ranges::find(input_names_, call->input_name) - input_names_.begin();
    } else {
      step.source = positions_.at(call->source.get());
      step.head = steps_[step.source].head;
      if (takes_variables(*call)) step.written = *call;
    }
    positions_[call] = steps_.size();
    steps_.push_back(std::move(step));
  }
  if (!last.is_output()) results_.push_back(steps_.size() - 1);
  for (std::size_t i = 0; i < last.result_names.size(); ++i)
    results_.push_back(positions_.at(last.arguments[i].image().get()));
  find_what_steps_serve();
  find_lone_reader();
}

void StageBuilder::find_lone_reader() {
  const auto is_main = [&](std::size_t step) { return steps_[step].call->is_main_input(); };
  std::ptrdiff_t readers = std::ranges::count_if(results_, is_main);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].call->stage == nullptr) continue;
    if (is_main(steps_[i].source)) ++readers, lone_reader_ = i;
    for (const Value& argument : steps_[i].call->arguments)
      readers += argument.image() && argument.image()->is_main_input() ? 1 : 0;
  }
  if (readers != 1) lone_reader_.reset();
}

void StageBuilder::find_what_steps_serve() {
  for (std::size_t i = 0; i < results_.size(); ++i) steps_[results_[i]].serves |= std::uint64_t{1} << i;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    if (step->call->stage == nullptr) continue;
    steps_[step->source].serves |= step->serves;
    for (const Value& argument : step->call->arguments) {
      if (argument.image()) steps_[positions_.at(argument.image().get())].serves |= step->serves;
    }
  }
}

Size StageBuilder::size_before_shrinking(const Planes& input) const {
  return current_ == lone_reader_ ? main_size_ : Size{input.spec.width, input.spec.height};
}

std::optional<int> StageBuilder::table_room() const {
  const std::size_t result = std::ranges::find(results_, current_) - results_.begin();
  return result < table_widths_.size() && table_widths_[result] > 0 ? std::optional(table_widths_[result] - 1)
                                                                    : std::nullopt;
}

Program StageBuilder::run(const Particulars& particulars, const Notify* notify) {
  Program program = lower_all(particulars, 1, notify);
  if (!particulars.may_shrink || !lone_reader_) return program;
  const Size wanted = steps_[*lone_reader_].notes.resized.value_or(main_size_);
  // A decoder's own shrinking is close to a box filter. A proper filter over two of its pixels hides that.
  constexpr int left_to_resize = 2;
  constexpr int most_shrink = 8;
  const int spare = std::min(main_size_.width / wanted.width, main_size_.height / wanted.height) / left_to_resize;
  if (spare < 2) return program;
  return lower_all(particulars, static_cast<int>(std::bit_floor<unsigned>(std::min(spare, most_shrink))), nullptr);
}

Program StageBuilder::lower_all(const Particulars& particulars, int shrink, const Notify* notify) {
  if (particulars.values.size() < variables_.size()) refuse_missing_value(variables_[particulars.values.size()]);
  const DefaultFloatMode mode;
  const Assignment assignment{variables_, particulars.values};
  notify_ = notify;
  table_widths_ = particulars.table_widths;
  restart();
  inputs_.resize(particulars.inputs.size());
  const ImageSpec& main = particulars.inputs[0];
  main_size_ = {main.width, main.height};
  inputs_[0] = add_input(
      shrink == 1 ? main : ImageSpec{divide_up(main.width, shrink), divide_up(main.height, shrink), main.format});
  for (std::size_t i = 1; i < inputs_.size(); ++i) inputs_[i] = add_input(particulars.inputs[i]);
  for (Step& step : steps_) {
    if (step.written) assignment.write_in(*step.call, *step.written);
  }
  try {
    try {
      for (current_ = 0; current_ < steps_.size(); ++current_) lower_step(steps_[current_]);
      current_ = steps_.size() - 1;
      add_results(particulars.layouts);
    } catch (const TooManyOperations& error) {
      Arguments(*steps_[current_].call).fail(error.what());
    }
  } catch (const PipelineError& error) {
    assignment.blame(steps_[current_].call, error.what());
  }
  Program program = finish();
  program.shrink = shrink;
  return program;
}

void StageBuilder::lower_step(Step& step) {
  const Call& call = step.written ? *step.written : *step.call;
  if (call.stage == nullptr) {
    if (step.input == inputs_.size()) refuse_unknown_input(call);
    step.planes = inputs_[step.input];
    return;
  }
  const Step& source = steps_[step.source];
  const StageInfo& info = call.stage->info;
  begin_stage(info.name, step.serves);
  check_readable(call, source.planes.spec.format, call.stage->reads, "before it");
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    // Of an image that only lends its size, the format does not matter.
    if (call.arguments[i].image() && (i >= info.parameters.size() || info.parameters[i].name != "like"))
      check_readable(call, image(call.arguments[i]).spec.format, call.stage->reads, "on the other image");
  }
  step.notes = {source.notes.rescaling, source.notes.layout};
  step.planes = without_idle_layout(call.stage->lower(Arguments(call), source.planes, *this));
  if (!step.notes.transform && info.kind != StageKind::geometry && !step.planes.spec.format.is_table())
    note_transform(unchanged);

  if (call.when.is_set() && step.planes.spec != source.planes.spec) {
    Place{call.place.text, call.when_offset}.fail(
        fmt::format("{}: when= needs a stage that keeps the size and format, and this one makes {} of {}", info.name,
                    step.planes.spec.name(), source.planes.spec.name()));
  }
  if (!call.is_skipped()) return;
  step.planes = source.planes;
  step.notes = {source.notes.rescaling, source.notes.layout, unchanged};
}

void StageBuilder::add_results(std::span<const Layout> layouts) {
  for (std::size_t i = 0; i < results_.size(); ++i) {
    Planes result = steps_[results_[i]].planes;
    Format& format = result.spec.format;
    // A table is written once, where it is made.
    if (format.is_table() && std::ranges::count(results_, results_[i]) > 1)
      bound_.result()->place.fail("output lists one table under two names");
    if (!layouts.empty() && format.channels() > 1 && !format.is_camera() && !format.is_table())
      format.layout = layouts[i];
    add_output(std::move(result));
  }
}

Transform StageBuilder::transform(std::span<const ImageSpec> inputs) {
  wants_transform_ = true;
  run({inputs});
  const DefaultFloatMode mode;
  Transform whole = unchanged;
  for (const Step* step = &steps_.back(); step->call->stage != nullptr; step = &steps_[step->source]) {
    if (!step->notes.transform) Arguments(*step->call).fail("no matrix says where it takes a position");
    whole = product(whole, *step->notes.transform);
  }
  return whole;
}

void StageBuilder::refuse_unknown_input(const Call& call) const {
  const std::string& name = call.input_name;
  std::vector<std::string> names = input_names_;
  if (call.near_names) names.insert(names.end(), call.near_names->begin(), call.near_names->end());
  if (call.near_names && name == "pi") call.place.fail("no image is named 'pi'; for the number, write 3.14159265");
  const std::string hint = call.near_names                  ? suggestion(name, names)
                           : look_up_stage(name) != nullptr ? ""
                                                            : stage_suggestion(name, names);
  call.place.fail(fmt::format("no image is named '{0}'; define it first ({0} = ...) or supply it (--with {0}=FILE){1}",
                              name, hint));
}

void StageBuilder::expect_same_scale(const Value& other) {
  if (notify_ == nullptr || !other.image()) return;
  const double own = notes().rescaling;
  const double others = step_of(other).notes.rescaling;
  const auto is_rescaled = [](double factor) { return std::abs(factor - 1) > 1e-6; };
  if (std::isnan(own * others) || is_rescaled(own) == is_rescaled(others)) return;
  (*notify_)(fmt::format(
      "{}: convert has rescaled {} but not {}; if their samples were in the same units, convert both, or give convert "
      "scale=1",
      steps_[current_].call->stage->info.name, is_rescaled(own) ? "its input" : "the other image",
      is_rescaled(own) ? "the other image" : "its input"));
}

}  // namespace pixlane::core
