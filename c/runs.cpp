// The C API's engines, plans and runs.
#include "c/call.hpp"
#include "c/handles.hpp"
#include "c/views.hpp"
#include "support/words.hpp"

namespace pixlane::c {
namespace {

// What a call runs. `results` is empty for a lone one.
struct Job {
  const Engine& engine;
  const Pipeline& pipeline;
  const std::vector<std::string>& results;

  [[nodiscard]] std::size_t result_count() const { return std::max<std::size_t>(results.size(), 1); }
  [[nodiscard]] std::string_view result(std::size_t index) const {
    return results.empty() ? std::string_view() : results[index];
  }
  [[nodiscard]] std::vector<ImageSpec> output_specs(const Call& call) const {
    return call.sources().empty() ? engine.output_specs(pipeline, call.images(), call.options())
                                  : engine.output_specs(pipeline, Sources(call.sources()), call.options());
  }
};

// Where the results of a call go: to its outputs, at once or after the run, or to images that are made here.
class Destinations {
 public:
  Destinations(const Job& job, const Call& call, bool may_allocate) {
    for (const NamedViews& output : call.outputs()) {
      const Images images = output.images();
      // The engine refuses more outputs than inputs, and before any memory is spent on them.
      const bool waits = call.holds_back_outputs() && images.size() <= call.sources().size();
      all_.push_back({output.name(), waits ? stand_ins_for(images) : images});
    }
    if (!outputs_.empty()) refuse_overlaps({}, outputs_);
    if (all_.size() < job.result_count()) allocate_the_rest(job, call, may_allocate);
  }

  [[nodiscard]] const std::vector<NamedImages>& all() const { return all_; }

  Tables finish(Tables objects) {
    for (std::size_t i = 0; i < outputs_.size(); ++i) copy(stand_ins_[i], outputs_[i]);
    made_.merge(objects);
    return std::move(made_);
  }

 private:
  Images stand_ins_for(const Images& outputs) {
    std::vector<ImageView>& views = lists_.emplace_back();
    for (std::size_t i = 0; i < outputs.size(); ++i)
      views.push_back(stand_ins_.emplace_back(outputs_.emplace_back(outputs[i]).spec()));
    return views;
  }

  void allocate_the_rest(const Job& job, const Call& call, bool may_allocate) {
    if (!may_allocate) throw Error("a result has no output, and `results` is null");
    const std::vector<ImageSpec> specs = job.output_specs(call);
    for (std::size_t result = 0; result < job.result_count(); ++result) {
      const std::string_view name = job.result(result);
      const bool has_output =
          std::ranges::any_of(all_, [&](const NamedImages& each) { return core::same_name(each.name, name); });
      // Only the run can tell the size of a table of objects.
      if (has_output || specs[result].is_object_table()) continue;
      std::vector<Image>& images = made_[std::string(name)];
      for (std::size_t i = 0; i < specs.size() / job.result_count(); ++i) {
        images.emplace_back(specs[i * job.result_count() + result],
                            call.sources().empty() ? call.images()[i].location() : Location{});
      }
      all_.push_back({name, lists_.emplace_back(images.begin(), images.end())});
    }
  }

  std::vector<NamedImages> all_;
  std::vector<std::vector<ImageView>> lists_;
  std::vector<Image> stand_ins_;
  std::vector<ImageView> outputs_;  // That of each stand-in.
  Tables made_;
};

template <class Run>
void run_call(const Job& job, const Call& call, pixlane_images** results, const Run& run) {
  Destinations destinations(job, call, results != nullptr);
  auto made = results != nullptr ? std::make_unique<pixlane_images>() : nullptr;
  Tables tables = destinations.finish(run(destinations.all()));
  call.report_timings();
  if (results == nullptr) return;
  made->by_name = std::move(tables);
  *results = made.release();
}

EngineOptions engine_options_of(const pixlane_engine_options& given) {
  EngineOptions options{.backend = given.backend != nullptr ? parse_backend(given.backend) : Backend::automatic,
                        .device = given.device,
                        .threads = given.threads,
                        .gpu_memory = given.gpu_memory,
                        .expected_images = given.expected_images};
  if (given.notify != nullptr)
    options.notify = [given](std::string_view notice) { given.notify(std::string(notice).c_str(), given.context); };
  return options;
}

}  // namespace
}  // namespace pixlane::c

namespace c = pixlane::c;

pixlane_status pixlane_engine_create(const pixlane_engine_options* options, pixlane_engine** engine) {
  return c::guarded([&] {
    c::required(engine, "engine");
    *engine = new pixlane_engine{{}, pixlane::Engine(c::engine_options_of(c::read_options(options)))};
  });
}

void pixlane_engine_destroy(pixlane_engine* engine) { c::destroy(engine); }

pixlane_status pixlane_run(const pixlane_engine* engine, const pixlane_pipeline* pipeline, const pixlane_view* inputs,
                           size_t input_count, const pixlane_view* outputs, size_t output_count,
                           const pixlane_run_options* options, pixlane_images** results) {
  return c::guarded([&] {
    const pixlane_pipeline& own = c::opened(pipeline, "pipeline");
    const c::Job job{c::opened(engine, "engine").engine, own.pipeline, own.results.all};
    const c::Call call(inputs, input_count, outputs, output_count, options);
    c::run_call(job, call, results, [&](const std::vector<pixlane::NamedImages>& to) {
      if (call.sources().empty()) return job.engine.run_into(job.pipeline, call.images(), to, call.options());
      return job.engine.run_into(job.pipeline, pixlane::Sources(call.sources()), to, call.options());
    });
  });
}

pixlane_status pixlane_describe_outputs(const pixlane_engine* engine, const pixlane_pipeline* pipeline,
                                        const pixlane_view* inputs, size_t input_count, pixlane_view* outputs,
                                        size_t output_count, const pixlane_run_options* options) {
  return c::guarded([&] {
    const pixlane_pipeline& own = c::opened(pipeline, "pipeline");
    const c::Job job{c::opened(engine, "engine").engine, own.pipeline, own.results.all};
    const std::vector<pixlane::ImageSpec> specs = job.output_specs(c::Call(inputs, input_count, nullptr, 0, options));
    if (output_count != specs.size())
      throw pixlane::Error(fmt::format("`output_count` is {}, but the run has {}", output_count, specs.size()));
    std::vector<std::pair<pixlane_view*, pixlane_view>> views;
    for (std::size_t i = 0; i < specs.size(); ++i) {
      pixlane_view& view = views.emplace_back(c::struct_at(outputs, i, "outputs"), c::described(specs[i])).second;
      if (!job.results.empty()) view.name = own.results.pointers[i % job.results.size()];
    }
    for (const auto& [output, view] : views) c::write_struct(output, view, "outputs");
  });
}

pixlane_status pixlane_plan_create(const pixlane_engine* engine, const pixlane_pipeline* pipeline,
                                   const pixlane_view* inputs, size_t input_count, pixlane_plan** plan) {
  return c::guarded([&] {
    c::required(plan, "plan");
    const pixlane::Engine& maker = c::opened(engine, "engine").engine;
    const pixlane_pipeline& own = c::opened(pipeline, "pipeline");
    std::vector<pixlane::ImageSpec> main;
    std::vector<pixlane::NamedSpec> with;
    for (std::size_t i = 0; i < input_count; ++i) {
      const pixlane_view view = c::read_struct_at(inputs, i, "inputs");
      if (c::or_empty(view.name).empty()) {
        main.push_back(c::spec_of(view));
      } else {
        with.push_back({view.name, c::spec_of(view)});
      }
    }
    if (main.size() != 1)
      throw pixlane::Error(fmt::format("a plan needs one input without a name, the main one, not {}", main.size()));
    *plan = new pixlane_plan{{}, maker.prepare(own.pipeline, main[0], with), maker, own.pipeline, own.results.all};
  });
}

void pixlane_plan_destroy(pixlane_plan* plan) { c::destroy(plan); }

pixlane_status pixlane_plan_run(pixlane_plan* plan, const pixlane_view* inputs, size_t input_count,
                                const pixlane_view* outputs, size_t output_count, const pixlane_run_options* options,
                                pixlane_images** results) {
  return c::guarded([&] {
    pixlane_plan& own = c::opened(plan, "plan");
    const c::Call call(inputs, input_count, outputs, output_count, options);
    if (!call.sources().empty()) throw pixlane::ImageError("a plan takes no sources; use `pixlane_run`");
    c::run_call({own.engine, own.pipeline, own.results}, call, results,
                [&](const std::vector<pixlane::NamedImages>& to) {
                  return own.plan.run_into(call.images(), to, call.options());
                });
  });
}

pixlane_status pixlane_plan_transform(const pixlane_plan* plan, const char* result, const pixlane_run_options* options,
                                      double* matrix) {
  return c::guarded([&] {
    pixlane::RunOptions own;
    c::read_values(c::read_options(options), own);
    if (!own.each.empty()) throw pixlane::Error("a transform is for one image, so no value can have `images`");
    std::ranges::copy(c::opened(plan, "plan").plan.transform(own.values, c::or_empty(result)),
                      c::required(matrix, "matrix"));
  });
}
