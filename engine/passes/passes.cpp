// `Passes`: the programs of a pipeline's passes, and what they have measured so far.
#include "pixlane/passes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/language/lowering.hpp"
#include "engine/dispatch/dispatcher.hpp"
#include "engine/passes/tally.hpp"
#include "engine/runner/request.hpp"
#include "pixlane/projection.hpp"
#include "support/float_mode.hpp"
#include "support/stopwatch.hpp"

namespace pixlane {

class Passes::State {
 public:
  State(std::shared_ptr<engine::Context> context, const Pipeline& pipeline, const ImageSpec& input,
        const RunOptions& options)
      : context_(std::move(context)), inputs_(1) {
    std::vector<NamedSpec> with;
    for (const NamedImage& further : options.with) {
      with.push_back({std::string(further.name), further.image.spec()});
      inputs_.push_back({further.image});
    }
    const core::Notify notify = [&](const std::string& notice) { context_->notify_once(notice); };
    const std::vector<ImageSpec> specs = core::specs_of(input, with);
    core::StageBuilder builder(pipeline, core::input_names(with));
    for (core::Pass& pass :
         cut_into_passes(builder.run({.inputs = specs, .may_shrink = options.shrink_on_load}, &notify)))
      add(std::move(pass));
    if (projects(pipeline)) whole_image_stage = "project";
  }

  Rect input_region(std::size_t pass, const Rect& region) {
    Ready& own = ready(pass);
    if (own.program->output().spec.format.is_table()) return {};
    return own.reads_input ? own.regions().of(region)[0] : Rect{};
  }

  std::size_t working_memory(std::size_t pass, const Rect& region) {
    Ready& own = ready(pass);
    if (all[pass].spec.format.is_table()) return measured_bytes_;
    return own.prepared.working_memory(region) + own.program->planning_bytes() + measured_bytes_ +
           (steps_[pass].tally ? steps_[pass].tally->memory_needed(region.height) : 0);
  }

  std::string widest_stage(std::size_t pass, const Rect& region) {
    return engine::widest_stage(*ready(pass).program, region);
  }

  void compute(std::size_t pass, const ImageView& part, const Rect& region, const ImageView& output, Timings* timings) {
    const core::Stopwatch stopwatch;
    Ready& own = ready(pass);
    const core::Program& program = *own.program;
    if (steps_[pass].inputs.back() >= inputs_.size())
      throw Error(fmt::format("pass {} needs those before it to have been measured", pass));
    core::check_region(region, program.output().spec);
    engine::check_output(output, {region.width, region.height, program.output().spec.format}, "output");
    patches_.clear();
    for (const std::size_t input : steps_[pass].inputs) patches_.push_back(inputs_[input]);
    if (output.format().is_table()) return copy_table(program, region, output);
    const Rect needed = own.regions().of(region)[0];
    const ImageSpec spec{needed.width, needed.height, program.inputs[0].spec.format};
    const Image unread = own.reads_input ? Image() : Image(spec);
    if (own.reads_input) engine::check_view(part, spec, "part of the input");
    patches_[0] = {own.reads_input ? part : unread.view(), needed.x, needed.y};
    refuse_overlaps({&patches_[0].view, 1}, {&output, 1});
    const engine::Task task{&own.prepared, {patches_, {output, region.x, region.y}}};
    Timings spent;
    own.dispatcher.run({&task, 1}, {.timings = timings}, spent);
    if (timings == nullptr) return;
    timings->backend = spent.backend;
    timings->upload_ms += spent.upload_ms;
    timings->compute_ms += spent.compute_ms;
    timings->download_ms += spent.download_ms;
    timings->total_ms += stopwatch.milliseconds();
  }

  void measure(std::size_t pass, const ImageView& rows) {
    if (pass != measuring_ || !all[pass].measures)
      throw Error(fmt::format("it is not pass {}'s turn to measure", pass));
    const ImageSpec& spec = all[pass].spec;
    engine::check_view(rows, {spec.width, std::min(rows.height(), spec.height - measured_rows_), spec.format}, "band");
    if (core::on_device(rows) || !rows.has_plain_rows()) throw ImageError("the band must be plain rows in host memory");
    const core::DefaultFloatMode mode;
    engine::Tally& tally = *steps_[pass].tally;
    tally.add(rows, measured_rows_);
    measured_rows_ = (measured_rows_ + rows.height()) % spec.height;
    if (measured_rows_ > 0 || steps_[++measuring_].tally == steps_[pass].tally) return;
    for (Image& result : tally.results) inputs_.push_back({measured_.emplace_back(std::move(result))});
    for (Step& done : std::span(steps_).first(measuring_)) done.tally.reset();
  }

  std::vector<Pass> all;
  std::string whole_image_stage;
  int shrink = 1;

 private:
  struct Step {
    std::shared_ptr<const core::Program> program;
    std::vector<std::size_t> inputs;
    std::shared_ptr<engine::Tally> tally;  // The rounds of a measurement share one.
  };

  // What one program needs to run.
  struct Ready {
    Ready(std::shared_ptr<const core::Program> own, engine::Context& its_context)
        : context(its_context),
          program(std::move(own)),
          reads_input(program->reads(program->inputs[0])),
          prepared(program, context, engine::Prepared::Life::lasting),
          dispatcher(context, true) {}

    engine::InputRegions& regions() { return made_regions ? *made_regions : made_regions.emplace(program, context); }

    engine::Context& context;
    std::shared_ptr<const core::Program> program;
    bool reads_input;
    std::optional<engine::InputRegions> made_regions;
    engine::Prepared prepared;
    engine::Dispatcher dispatcher;  // After the program, so that it ends before it.
  };

  void add(core::Pass pass) {
    Step step{std::make_shared<const core::Program>(std::move(pass.program)), std::move(pass.inputs), nullptr};
    const ImageSpec& spec = step.program->output().spec;
    shrink = step.program->shrink;
    for (const core::Node& node : step.program->nodes) {
      if (node.needs_whole_image() && whole_image_stage.empty()) whole_image_stage = node.stage;
    }
    if (pass.measurement) {
      step.tally = engine::make_tally(*pass.measurement, spec, *context_);
      measured_bytes_ += pass.measurement->finished.bytes() * spec.format.channels();
    }
    for (int round = 0; round < (step.tally ? step.tally->rounds() : 1); ++round) {
      all.push_back({spec, step.tally != nullptr});
      steps_.push_back(step);
    }
  }

  // Only one holds working memory at a time.
  Ready& ready(std::size_t pass) {
    if (pass >= steps_.size()) throw Error(fmt::format("there is no pass {} of {}", pass, steps_.size()));
    if (!ready_ || ready_->program != steps_[pass].program) ready_.emplace(steps_[pass].program, *context_);
    return *ready_;
  }

  // A table's columns are what a measurement gave.
  void copy_table(const core::Program& program, const Rect& region, const ImageView& output) const {
    if (output.spec().is_object_table()) throw PipelineError("regions: a table of objects needs the whole image");
    for (int c = 0; c < output.format().channels(); ++c) {
      const auto holds = [&](const core::Planes& input) { return input.ids[0] == program.output().ids[c]; };
      const ImageView column = patches_[std::ranges::find_if(program.inputs, holds) - program.inputs.begin()].view;
      Plane plane = output.planes()[0];
      plane.data = output.address(0, 0, c);
      copy(column.region(region), {{region.width, 1, column.format()}, {&plane, 1}, output.location()});
    }
  }

  std::shared_ptr<engine::Context> context_;
  std::vector<Step> steps_;           // For each pass.
  std::vector<core::Patch> inputs_;   // The pipeline's, and then what has been measured.
  std::vector<core::Patch> patches_;  // Those that one region reads.
  std::vector<Image> measured_;
  std::size_t measured_bytes_ = 0;
  std::size_t measuring_ = 0;  // The pass whose turn it is.
  int measured_rows_ = 0;
  std::optional<Ready> ready_;
};

Passes::Passes(const Engine& engine, const Pipeline& pipeline, const ImageSpec& input, const RunOptions& options)
    : state_(std::make_unique<State>(engine.context(), pipeline, input, options)) {}
Passes::Passes(Passes&& other) noexcept = default;
Passes& Passes::operator=(Passes&& other) noexcept = default;
Passes::~Passes() = default;

const std::vector<Passes::Pass>& Passes::all() const { return state_->all; }
std::string Passes::whole_image_stage() const { return state_->whole_image_stage; }
int Passes::shrink() const { return state_->shrink; }

Rect Passes::input_region(std::size_t pass, const Rect& region) { return state_->input_region(pass, region); }

std::size_t Passes::working_memory(std::size_t pass, const Rect& region) {
  return state_->working_memory(pass, region);
}

std::string Passes::widest_stage(std::size_t pass, const Rect& region) { return state_->widest_stage(pass, region); }

void Passes::compute(std::size_t pass, const ImageView& part, const Rect& region, const ImageView& output,
                     Timings* timings) {
  state_->compute(pass, part, region, output, timings);
}

void Passes::measure(std::size_t pass, const ImageView& rows) { state_->measure(pass, rows); }

}  // namespace pixlane
