// `Plan`: a runner of its own for one size of input, which takes one call at a time, and survives a fork.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <tuple>
#include <utility>

#include "api/language/lowering.hpp"
#include "api/language/variables.hpp"
#include "engine/runner/runner.hpp"
#include "pixlane/engine.hpp"
#include "pixlane/error.hpp"
#include "support/forks.hpp"

namespace pixlane {
namespace {

// The pipeline of one result, without variables.
Pipeline settled(const engine::RunnerSetup& setup, const Values& values, std::string_view result) {
  const Pipeline written = setup.pipeline.with_values(values);
  return result.empty() ? written : written.only(result);
}

const core::Program& program_of(const engine::RunnerSetup& setup) {
  if (!setup.program) core::refuse_missing_value(setup.pipeline.variables()[0]);
  return *setup.program;
}

}  // namespace

class Plan::State {
 public:
  explicit State(engine::RunnerSetup setup) : setup_(std::move(setup)), turn_(std::make_unique<Turn>(setup_)) {}
  ~State() {
    if (is_abandoned()) std::ignore = turn_.release();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  [[nodiscard]] const engine::RunnerSetup& setup() const { return setup_; }

  template <class Use>
  auto with_runner(const Use& use) {
    if (generation_ != core::generation()) adopt();
    const std::scoped_lock lock(turn_->mutex);
    return use(turn_->runner);
  }

  void run(const Images& inputs, std::span<const NamedImages> outputs, const std::optional<Rect>& region,
           const RunOptions& options) {
    with_runner([&](engine::Runner& runner) { runner.run(inputs, outputs, region, options); });
  }

 private:
  struct Turn {
    explicit Turn(const engine::RunnerSetup& setup) : runner(setup) {}

    std::mutex mutex;
    engine::Runner runner;
  };

  // Whether a thread was in the middle of a run when this process was forked. It will never come out.
  bool is_abandoned() {
    return generation_ != core::generation() && !std::unique_lock(turn_->mutex, std::try_to_lock).owns_lock();
  }

  void adopt() {
    auto fresh = std::make_unique<Turn>(
        engine::RunnerSetup{setup_.context, setup_.pipeline, setup_.with, setup_.input, setup_.program, false});
    const auto lock = core::fork_safe_lock();
    if (is_abandoned()) std::ignore = std::exchange(turn_, std::move(fresh)).release();
    generation_ = core::generation();
  }

  engine::RunnerSetup setup_;
  std::unique_ptr<Turn> turn_;
  std::atomic<int> generation_{core::generation()};
};

Plan Engine::prepare(const Pipeline& pipeline, const ImageSpec& input, const std::vector<NamedSpec>& with) const {
  engine::RunnerSetup setup{context(), pipeline, with, input, nullptr, true};
  const std::vector<ImageSpec> specs = core::specs_of(input, with);
  std::ranges::for_each(specs, &ImageSpec::check);
  core::StageBuilder builder(pipeline, core::input_names(with));
  const core::Notify notify = [&](const std::string& notice) { setup.context->notify(notice); };
  if (builder.variables().empty()) setup.program = std::make_shared<const core::Program>(builder.run({specs}, &notify));
  return Plan(std::make_unique<Plan::State>(std::move(setup)));
}

Plan::Plan(std::unique_ptr<State> state) : state_(std::move(state)) {}
Plan::Plan(const Plan& other) : state_(std::make_unique<State>(other.state().setup())) {}
Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;
Plan::~Plan() = default;

Plan& Plan::operator=(const Plan& other) {
  if (this != &other) *this = Plan(other);
  return *this;
}

Plan::State& Plan::state() const {
  if (!state_) throw Error("this plan has been moved from");
  return *state_;
}

const ImageSpec& Plan::input_spec() const { return state().setup().input.value(); }

const ImageSpec& Plan::output_spec() const {
  const engine::RunnerSetup& setup = state().setup();
  if (setup.pipeline.result()->is_output())
    throw PipelineError("the plan's results have names; give `output_spec` one");
  return program_of(setup).output().spec;
}

ImageSpec Plan::output_spec(const Values& values, std::string_view result) const {
  return settled(state().setup(), values, result).output_spec(input_spec(), state().setup().with);
}

Transform Plan::transform(const Values& values, std::string_view result) const {
  return settled(state().setup(), values, result).transform(input_spec(), state().setup().with);
}

void Plan::run(const ImageView& input, const ImageView& output, const RunOptions& options) {
  run_batch(input, output, options);
}

void Plan::run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const RunOptions& options) {
  run_batch(inputs, outputs, options);
}

void Plan::run_batch(const Images& inputs, const Images& outputs, const RunOptions& options) {
  state().run(inputs, engine::unnamed_output(outputs), std::nullopt, options);
}

Tables Plan::run_into(const Images& inputs, const std::vector<NamedImages>& outputs, const RunOptions& options) {
  return state().with_runner([&](engine::Runner& runner) { return runner.run_into(inputs, outputs, options); });
}

void Plan::run(const ImageView& input, const Rect& region, const ImageView& output, const RunOptions& options) {
  state().run(input, engine::unnamed_output(output), region, options);
}

Rect Plan::input_region(const Rect& region, std::string_view input) const {
  return state().with_runner([&](engine::Runner& runner) { return runner.input_region(region, input); });
}

void Plan::run_part(const ImageView& part, const Rect& region, const ImageView& output, const RunOptions& options) {
  state().with_runner([&](engine::Runner& runner) { runner.run_part(part, region, output, options); });
}

std::string Plan::whole_image_stage() const { return engine::whole_image_stage(program_of(state().setup())); }

std::size_t Plan::memory_held() const {
  return state().with_runner([](const engine::Runner& runner) { return runner.memory_held(); });
}

}  // namespace pixlane
