// `Engine` and `Plan`.
#include "pixlane/engine.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "api/src/builder.hpp"
#include "engine/runner.hpp"
#include "pixlane/error.hpp"

namespace pixlane {

class Plan::State {
 public:
  explicit State(const engine::Recipe& recipe) : runner_(recipe) {
    const Backend backend = recipe.backends->options().backend;
    runner_.executable(backend == Backend::automatic ? Backend::cpu : backend);
  }

  [[nodiscard]] const engine::Recipe& recipe() const { return runner_.recipe(); }

  void run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const std::optional<Rect>& region,
           const RunOptions& options) {
    const std::scoped_lock lock(mutex_);
    runner_.run(inputs, outputs, region, options);
  }

 private:
  std::mutex mutex_;
  engine::Runner runner_;
};

Plan::Plan(std::unique_ptr<State> state) : state_(std::move(state)) {}
Plan::Plan(const Plan& other) : state_(std::make_unique<State>(other.state().recipe())) {}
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

const ImageSpec& Plan::input_spec() const { return state().recipe().program->inputs[0].spec; }
const ImageSpec& Plan::output_spec() const { return state().recipe().program->output.spec; }

void Plan::run(const ImageView& input, const ImageView& output, const RunOptions& options) {
  state().run({&input, 1}, {&output, 1}, std::nullopt, options);
}

void Plan::run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const RunOptions& options) {
  state().run(inputs, outputs, std::nullopt, options);
}

void Plan::run(const ImageView& input, const Rect& region, const ImageView& output, const RunOptions& options) {
  state().run({&input, 1}, {&output, 1}, region, options);
}

// Keeps the runners of recent one-off runs, so that a loop over `Engine::run` plans only once.
class Engine::State {
 public:
  explicit State(const EngineOptions& options) : backends_(std::make_shared<engine::Backends>(options)) {}

  [[nodiscard]] const EngineOptions& options() const { return backends_->options(); }

  [[nodiscard]] engine::Recipe recipe(const Pipeline& pipeline, const ImageSpec& input,
                                      const std::vector<NamedSpec>& with, bool wait) const {
    return {backends_, std::make_shared<const core::Program>(core::lower(pipeline, input, with)), with, wait};
  }

  template <class Use>
  void with_runner(const Pipeline& pipeline, const ImageView& input, const RunOptions& options, const Use& use) {
    if (input.empty()) throw ImageError("the input is a null view");
    std::vector<NamedSpec> with;
    for (const NamedImage& further : options.with) {
      if (further.image.empty()) throw ImageError("the input '" + std::string(further.name) + "' is a null view");
      with.push_back({std::string(further.name), further.image.spec()});
    }
    const std::string text = pipeline.text();
    std::list<Entry> taken = take(text, input.spec(), with);
    if (taken.empty()) taken.push_back({text, engine::Runner(recipe(pipeline, input.spec(), with, false))});
    use(taken.front().runner);
    // What is dropped is destroyed after the lock is released, since freeing GPU memory can wait.
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), taken);
    if (idle_.size() > most_idle) taken.splice(taken.end(), idle_, std::prev(idle_.end()));
  }

 private:
  // Each holds its working memory, so few are kept.
  static constexpr std::size_t most_idle = 8;

  struct Entry {
    std::string text;
    engine::Runner runner;
  };

  std::list<Entry> take(const std::string& text, const ImageSpec& input, const std::vector<NamedSpec>& with) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const Entry& entry) {
      const engine::Recipe& recipe = entry.runner.recipe();
      return recipe.program->inputs[0].spec == input && recipe.with == with && entry.text == text;
    });
    std::list<Entry> taken;
    if (found != idle_.end()) taken.splice(taken.end(), idle_, found);
    return taken;
  }

  std::shared_ptr<engine::Backends> backends_;
  std::mutex mutex_;
  std::list<Entry> idle_;  // The most recently used first.
};

Engine::Engine(const EngineOptions& options) : state_(std::make_shared<State>(options)) {}

const EngineOptions& Engine::options() const { return state_->options(); }

Image Engine::run(const Pipeline& pipeline, const ImageView& input, const RunOptions& options) const {
  Image result;
  state_->with_runner(pipeline, input, options, [&](engine::Runner& runner) {
    result = Image(runner.recipe().program->output.spec, input.location());
    runner.run({&input, 1}, {&result.view(), 1}, std::nullopt, options);
  });
  return result;
}

void Engine::run(const Pipeline& pipeline, const ImageView& input, const ImageView& output,
                 const RunOptions& options) const {
  state_->with_runner(pipeline, input, options,
                      [&](engine::Runner& runner) { runner.run({&input, 1}, {&output, 1}, std::nullopt, options); });
}

Plan Engine::prepare(const Pipeline& pipeline, const ImageSpec& input, const std::vector<NamedSpec>& with) const {
  return Plan(std::make_unique<Plan::State>(state_->recipe(pipeline, input, with, true)));
}

}  // namespace pixlane
