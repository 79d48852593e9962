// `Engine` and `Plan`.
#include "pixlane/engine.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <tuple>
#include <utility>

#include "engine/backends.hpp"
#include "engine/cost/explain.hpp"
#include "engine/idle_runners.hpp"
#include "pixlane/error.hpp"
#include "support/forks.hpp"

namespace pixlane {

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

  void run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const std::optional<Rect>& region,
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
        engine::RunnerSetup{setup_.context, setup_.pipeline, setup_.with, setup_.program, false});
    const auto lock = core::fork_safe_lock();
    if (is_abandoned()) std::ignore = std::exchange(turn_, std::move(fresh)).release();
    generation_ = core::generation();
  }

  engine::RunnerSetup setup_;
  std::unique_ptr<Turn> turn_;
  std::atomic<int> generation_{core::generation()};
};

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

const ImageSpec& Plan::input_spec() const { return state().setup().program->inputs[0].spec; }
const ImageSpec& Plan::output_spec() const { return state().setup().program->output.spec; }

void Plan::run(const ImageView& input, const ImageView& output, const RunOptions& options) {
  state().run({&input, 1}, {&output, 1}, std::nullopt, options);
}

void Plan::run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const RunOptions& options) {
  state().run(inputs, outputs, std::nullopt, options);
}

void Plan::run(const ImageView& input, const Rect& region, const ImageView& output, const RunOptions& options) {
  state().run({&input, 1}, {&output, 1}, region, options);
}

Rect Plan::input_region(const Rect& region, std::string_view input) const {
  return state().with_runner([&](engine::Runner& runner) { return runner.input_region(region, input); });
}

void Plan::run_part(const ImageView& part, const Rect& region, const ImageView& output, const RunOptions& options) {
  state().with_runner([&](engine::Runner& runner) { runner.run_part(part, region, output, options); });
}

std::string Plan::whole_image_stage() const { return engine::whole_image_stage(*state().setup().program); }

std::size_t Plan::memory_held() const {
  return state().with_runner([](const engine::Runner& runner) { return runner.memory_held(); });
}

class Engine::State {
 public:
  using Key = engine::IdleRunners::Key;

  explicit State(const EngineOptions& options)
      : context_(std::make_shared<engine::Context>(options, engine::gpu_driver())) {}

  [[nodiscard]] engine::Context& context() const { return *context_; }

  /// Without an `input`, for any.
  [[nodiscard]] engine::RunnerSetup setup(const Pipeline& pipeline, const std::optional<ImageSpec>& input,
                                          const std::vector<NamedSpec>& with, bool for_plan) const {
    return {context_, pipeline, with, input ? context_->lower(pipeline, *input, with) : nullptr, for_plan};
  }

  template <class Use>
  void with_runner(const Pipeline& pipeline, std::span<const ImageView> inputs, const RunOptions& options,
                   const Use& use) {
    if (std::ranges::any_of(inputs, &ImageView::empty)) throw ImageError("the input is a null view");
    Key key{pipeline.text(), inputs.size() == 1 ? std::optional(inputs[0].spec()) : std::nullopt, {}};
    for (const NamedImage& further : options.with) {
      if (further.image.empty()) throw ImageError("the input '" + std::string(further.name) + "' is a null view");
      key.with.push_back({std::string(further.name), further.image.spec()});
    }
    with_runner(pipeline, key, use);
  }

  template <class Use>
  void with_runner(const Pipeline& pipeline, const Key& key, const Use& use) {
    engine::IdleRunners::Taken taken = idle_.take(key);
    if (taken.empty()) taken.emplace_back(key, setup(pipeline, key.input, key.with, false));
    use(taken.front().runner);
    idle_.put_back(std::move(taken));
  }

 private:
  std::shared_ptr<engine::Context> context_;
  engine::IdleRunners idle_;
};

Engine::Engine(const EngineOptions& options) : state_(std::make_shared<State>(options)) {}

const EngineOptions& Engine::options() const { return state_->context().options(); }
std::vector<std::string> Engine::notices() const { return state_->context().notices(); }

Image Engine::run(const Pipeline& pipeline, const ImageView& input, const RunOptions& options) const {
  return std::move(run(pipeline, std::span(&input, 1), options)[0]);
}

void Engine::run(const Pipeline& pipeline, const ImageView& input, const ImageView& output,
                 const RunOptions& options) const {
  run(pipeline, std::span(&input, 1), std::span(&output, 1), options);
}

std::vector<Image> Engine::run(const Pipeline& pipeline, std::span<const ImageView> inputs,
                               const RunOptions& options) const {
  std::vector<Image> results;
  state_->with_runner(pipeline, inputs, options, [&](engine::Runner& runner) {
    results.reserve(inputs.size());
    for (const ImageView& input : inputs) results.emplace_back(runner.output_spec(input), input.location());
    runner.run(inputs, std::vector<ImageView>(results.begin(), results.end()), std::nullopt, options);
  });
  return results;
}

void Engine::run(const Pipeline& pipeline, std::span<const ImageView> inputs, std::span<const ImageView> outputs,
                 const RunOptions& options) const {
  state_->with_runner(pipeline, inputs, options,
                      [&](engine::Runner& runner) { runner.run(inputs, outputs, std::nullopt, options); });
}

Plan Engine::prepare(const Pipeline& pipeline, const ImageSpec& input, const std::vector<NamedSpec>& with) const {
  return Plan(std::make_unique<Plan::State>(state_->setup(pipeline, input, with, true)));
}

std::size_t Engine::working_memory(const Pipeline& pipeline, const ImageSpec& input,
                                   const std::vector<NamedSpec>& with) const {
  std::size_t bytes = 0;
  state_->with_runner(pipeline, {pipeline.text(), input, with},
                      [&](engine::Runner& runner) { bytes = runner.working_memory(); });
  return bytes;
}

Explanation Engine::explain(const Pipeline& pipeline, const ImageSpec& input) const {
  return explain(pipeline, input, {});
}

Explanation Engine::explain(const Pipeline& pipeline, const ImageSpec& input, const ExplainOptions& options) const {
  return engine::explain(state_->context(), pipeline, input, options);
}

}  // namespace pixlane
