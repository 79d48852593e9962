// `Engine`: one-off runs, and questions about them. `prepare` is in plan.cpp.
#include "pixlane/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/backends.hpp"
#include "engine/cost/explain.hpp"
#include "engine/runner/idle_runners.hpp"
#include "pixlane/error.hpp"
#include "pixlane/projection.hpp"

namespace pixlane {

namespace {

Image placed(Image table, Location location) {
  return location.memory == Memory::pageable ? std::move(table) : table.to(location);
}

// For the first of a call's images.
RunOptions first_of(RunOptions options, std::size_t images) {
  for (Each& each : options.each) {
    if (each.size() != images)
      throw PipelineError(fmt::format("'{}' is given {} times for {} images", each.name(), each.size(), images));
    each = each.slice(0, std::min<std::size_t>(images, 1));
  }
  return options;
}

// `Slices` is `Images` or `Sources`.
template <class Slices>
Projection projection_of(const Engine& engine, const Pipeline& pipeline, const Slices& slices,
                         const RunOptions& options) {
  if (const std::string axis = projected_axis(pipeline); !axis.empty())
    throw PipelineError(fmt::format(
        "project(axis={}): only an ImageJ file names its axes; without axis=, all the images are folded", axis));
  Projection projection(engine, pipeline, slices.size());
  RunOptions own = first_of(options, slices.size());
  for (std::size_t index = 0; index < slices.size(); ++index) {
    for (std::size_t i = 0; i < own.each.size(); ++i) own.each[i] = options.each[i].slice(index, 1);
    projection.add(slices[index], own);
  }
  return projection;
}

std::vector<Image> alone(Image image) {
  std::vector<Image> images;
  images.push_back(std::move(image));
  return images;
}

}  // namespace

class Engine::State {
 public:
  using Key = engine::IdleRunners::Key;

  explicit State(const EngineOptions& options)
      : context_(std::make_shared<engine::Context>(options, engine::gpu_driver())) {}

  [[nodiscard]] engine::Context& context() const { return *context_; }
  [[nodiscard]] const std::shared_ptr<engine::Context>& shared_context() const { return context_; }

  template <class Use>
  void with_runner(const Pipeline& pipeline, const Images& inputs, const RunOptions& options, const Use& use) {
    const bool lone = inputs.size() == 1 && !inputs[0].empty();
    Key key{pipeline.text(), lone ? std::optional(inputs[0].spec()) : std::nullopt, {}};
    for (const NamedImage& further : options.with)
      key.with.push_back({std::string(further.name), further.image.spec()});
    for (const Each& further : options.each) {
      if (further.images() != nullptr) key.with.push_back({further.name(), {}});
    }
    with_runner(pipeline, key, use);
  }

  template <class Use>
  void with_runner(const Pipeline& pipeline, const Key& key, const Use& use) {
    engine::IdleRunners::Taken taken = idle_.take(key);
    if (taken.empty()) taken.emplace_back(key, engine::RunnerSetup{context_, pipeline, key.with, key.input});
    use(taken.front().runner);
    idle_.put_back(std::move(taken));
  }

  std::vector<Image> run(const Pipeline& pipeline, const engine::Inputs& inputs, const RunOptions& options) {
    std::vector<Image> results;
    with_runner(pipeline, inputs.images, options, [&](engine::Runner& runner) {
      const std::vector<ImageSpec> specs = runner.output_specs(inputs, options);
      if (!specs.empty() && specs[0].is_object_table() && pipeline.results().empty()) {
        results = std::move(runner.run_into(inputs, {}, options).at(""));
        for (std::size_t i = 0; i < results.size(); ++i)
          results[i] = placed(std::move(results[i]), inputs.images[i].location());
        return;
      }
      results.reserve(inputs.images.size());
      for (std::size_t i = 0; i < inputs.images.size(); ++i)
        results.emplace_back(specs[i], inputs.images[i].location());
      runner.run(inputs, engine::unnamed_output(std::vector<ImageView>(results.begin(), results.end())), std::nullopt,
                 options);
    });
    return results;
  }

  Tables run_into(const Pipeline& pipeline, const engine::Inputs& inputs, std::span<const NamedImages> outputs,
                  const RunOptions& options) {
    Tables tables;
    with_runner(pipeline, inputs.images, options,
                [&](engine::Runner& runner) { tables = runner.run_into(inputs, outputs, options); });
    return tables;
  }

 private:
  std::shared_ptr<engine::Context> context_;
  engine::IdleRunners idle_;
};

Engine::Engine(const EngineOptions& options) : state_(std::make_shared<State>(options)) {}

std::shared_ptr<engine::Context> Engine::context() const { return state_->shared_context(); }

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
  if (projects(pipeline)) return alone(projection_of(*this, pipeline, Images(inputs), options).run(options));
  return state_->run(pipeline, Images(inputs), options);
}

void Engine::run(const Pipeline& pipeline, std::span<const ImageView> inputs, std::span<const ImageView> outputs,
                 const RunOptions& options) const {
  run_batch(pipeline, inputs, outputs, options);
}

void Engine::run_batch(const Pipeline& pipeline, const Images& inputs, const Images& outputs,
                       const RunOptions& options) const {
  if (projects(pipeline)) {
    run_into(pipeline, inputs, {{{}, outputs}}, options);
    return;
  }
  state_->run_into(pipeline, inputs, engine::unnamed_output(outputs), options);
}

Tables Engine::run_into(const Pipeline& pipeline, const Images& inputs, const std::vector<NamedImages>& outputs,
                        const RunOptions& options) const {
  if (projects(pipeline)) return projection_of(*this, pipeline, inputs, options).run_into(outputs, options);
  return state_->run_into(pipeline, inputs, outputs, options);
}

std::vector<Image> Engine::run(const Pipeline& pipeline, const Sources& inputs, const RunOptions& options) const {
  if (projects(pipeline)) return alone(projection_of(*this, pipeline, inputs, options).run(options));
  const engine::EncodedInputs files(inputs, state_->context().workers());
  return state_->run(pipeline, files, options);
}

void Engine::run_batch(const Pipeline& pipeline, const Sources& inputs, const Images& outputs,
                       const RunOptions& options) const {
  run_into(pipeline, inputs, {{{}, outputs}}, options);
}

Tables Engine::run_into(const Pipeline& pipeline, const Sources& inputs, const std::vector<NamedImages>& outputs,
                        const RunOptions& options) const {
  if (projects(pipeline)) return projection_of(*this, pipeline, inputs, options).run_into(outputs, options);
  return state_->run_into(pipeline, engine::EncodedInputs(inputs, state_->context().workers()), outputs, options);
}

std::vector<ImageSpec> Engine::output_specs(const Pipeline& pipeline, const Sources& inputs,
                                            const RunOptions& options) const {
  return output_specs(pipeline, engine::EncodedInputs(inputs, state_->context().workers()).stand_ins, options);
}

std::vector<SourceInfo> Engine::info(const Sources& inputs) const {
  const engine::EncodedInputs files(inputs, state_->context().workers());
  std::vector<SourceInfo> all(files.all.size());
  std::ranges::transform(files.all, all.begin(), &engine::Encoded::info);
  return all;
}

Results Engine::results(const Pipeline& pipeline, const ImageView& input, const RunOptions& options) const {
  const std::vector<std::string> names = pipeline.results();
  if (names.empty())
    throw PipelineError("the pipeline has one result, which has no name; use `run`, or end it in output(...)");
  const std::vector<ImageSpec> specs = output_specs(pipeline, input, options);
  Results made;
  std::vector<NamedImages> outputs;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!specs[i].is_object_table()) outputs.push_back({names[i], made[names[i]] = Image(specs[i], input.location())});
  }
  for (auto& [name, tables] : run_into(pipeline, input, outputs, options))
    made[name] = placed(std::move(tables[0]), input.location());
  return made;
}

std::vector<ImageSpec> Engine::output_specs(const Pipeline& pipeline, const Images& inputs,
                                            const RunOptions& options) const {
  if (projects(pipeline) && inputs.size() > 1)
    return output_specs(pipeline, inputs[0], first_of(options, inputs.size()));
  std::vector<ImageSpec> specs;
  state_->with_runner(pipeline, inputs, options,
                      [&](engine::Runner& runner) { specs = runner.output_specs(inputs, options); });
  return specs;
}

void Engine::check(const Pipeline& pipeline, const Images& inputs, const std::vector<NamedImages>& outputs,
                   const RunOptions& options) const {
  if (projects(pipeline) && inputs.size() > 1)
    return check(pipeline, inputs[0], outputs, first_of(options, inputs.size()));
  state_->with_runner(pipeline, inputs, options,
                      [&](engine::Runner& runner) { runner.check(inputs, outputs, options); });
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
