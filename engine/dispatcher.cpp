// Picks the backend for a call's tasks, and runs them there.
#include "engine/dispatcher.hpp"

#include <cmath>

#include "api/image/views.hpp"
#include "engine/backends.hpp"
#include "engine/hybrid.hpp"
#include "pixlane/error.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::engine {
namespace {

// The GPU copies pinned memory by itself only if its rows are plain.
using core::is_direct;

Load load_of(const Task& task) {
  const ImageSpec& whole = task.prepared->program()->output.spec;
  const ImageView& output = task.job.output.view;
  const Work& work = task.prepared->work();
  const double share = static_cast<double>(output.width()) / whole.width * output.height() / whole.height;
  return {&work,
          std::ranges::all_of(task.job.inputs, is_direct, &core::Patch::view) ? Memory::pinned : Memory::pageable,
          is_direct(output) ? Memory::pinned : Memory::pageable, 1, std::max(share, 1 / work.most_bands)};
}

bool is_compiled(std::span<const Task> tasks) { return tasks[0].prepared->on_gpu().compiled(); }

}  // namespace

void Dispatcher::ready(Prepared& prepared) {
  const EngineOptions& options = context_->options();
  if (options.backend != Backend::cuda)
    prepared.on_host(options.backend == Backend::reference ? options.backend : Backend::cpu);
  if (options.backend == Backend::cuda || options.backend == Backend::hybrid) prepared.on_gpu(true);
  if (options.backend != Backend::automatic || !context_->gpu_may_help()) return;

  // Where CUDA runs already, the images may be pinned, and the runs that follow may as well try the GPU.
  const Task task{&prepared, {}};
  const StartupState startup = startup_of({&task, 1});
  const Memory memory = context_->driver().started() ? Memory::pinned : Memory::pageable;
  loads_.assign(1, {&prepared.work(), memory, memory});
  const Model model(context_->costs(), context_->workers().slots(), loads_);
  const double cpu_ms = model.time(Backend::cpu, false).total_ms;
  const double calls =
      payback(context_->costs(), model, startup, cpu_ms * (startup.cuda_started ? RunHistory::reach : 1)).calls;
  const bool pays = startup.cuda_started ? std::isfinite(calls) : calls <= static_cast<double>(options.expected_images);
  try {
    if (pays && fits_gpu() && context_->try_gpu()) prepared.on_gpu(true);
  } catch (const BackendError& error) {
    context_->note_failure(error);
  }
}

void Dispatcher::run(std::span<const Task> tasks, const RunOptions& options, Timings& timings) {
  const Backend asked = context_->options().backend;
  if (asked == Backend::automatic) {
    run_automatic(tasks, options, timings);
  } else {
    run_on(asked == Backend::hybrid ? refine_hybrid(tasks) : asked, tasks, options, timings);
  }
  // Under a limit, memory that lay idle here would be missed elsewhere.
  if (!options.stream && (!for_plan_ || context_->options().gpu_memory != 0)) settle();
}

void Dispatcher::run_automatic(std::span<const Task> tasks, const RunOptions& options, Timings& timings) {
  const bool stays_on_gpu = touches_device(tasks);
  if (!stays_on_gpu && !context_->gpu_may_help()) {
    run_on(Backend::cpu, tasks, options, timings);
    return;
  }
  Backend backend = Backend::cuda;
  try {
    if (!stays_on_gpu) backend = choose(tasks);
    const core::Stopwatch stopwatch;
    run_on(backend, tasks, options, timings);
    if (!stays_on_gpu && !options.stream) history_.record(backend, stopwatch.milliseconds());
    return;
  } catch (const BackendError& error) {
    // The CPU reaches device images only through the GPU; and a variant that was asked for is not the CPU's to give.
    const bool refused = dynamic_cast<const VariantError*>(&error) != nullptr ||
                         !context_->driver().probe(context_->options().device).problem.empty();
    if (backend == Backend::cpu || (stays_on_gpu && refused)) throw;
    context_->note_failure(error);
  }
  settle();
  timings = {};
  run_on(Backend::cpu, tasks, options, timings);
}

Model Dispatcher::model_of(std::span<const Task> tasks) {
  loads_.clear();
  for (const Task& task : tasks) {
    const Load load = load_of(task);
    if (!loads_.empty() && loads_.back().work == load.work && loads_.back().input == load.input &&
        loads_.back().output == load.output) {
      ++loads_.back().images;
    } else {
      loads_.push_back(load);
    }
  }
  return {context_->costs(), context_->workers().slots(), loads_};
}

StartupState Dispatcher::startup_of(std::span<const Task> tasks) const {
  StartupState startup{context_->driver().started(), context_->has_gpu(), 0,
                       context_->options().compile == Compile::automatic};
  for (const Task& task : tasks) {
    const bool first = &task == tasks.data() || task.prepared != (&task - 1)->prepared;
    if (first && !task.prepared->is_on_gpu()) ++startup.unprepared_programs;
    // Only CUDA pins memory.
    if (!task.job.inputs.empty() && task.job.inputs[0].view.location().memory == Memory::pinned)
      startup.cuda_started = true;
  }
  return startup;
}

bool Dispatcher::fits_gpu() const {
  return std::ranges::none_of(loads_,
                              [&](const Load& load) { return load.work->spills(context_->options().gpu_memory); });
}

Backend Dispatcher::choose(std::span<const Task> tasks) {
  const Model model = model_of(tasks);
  const StartupState startup = startup_of(tasks);
  const double calls = context_->calls_ahead(tasks.size());
  if (!fits_gpu()) return Backend::cpu;
  if (startup.unprepared_programs > 0) {
    history_.expect(predict(model, startup.can_compile));
    // Without knowing how many calls follow, waiting until as much is lost as the start takes never costs twice the
    // best.
    const double needed = payback(context_->costs(), model, startup, history_.cpu_ms()).calls;
    if (needed > calls && (context_->knows_the_end() || !context_->regret(1 / needed))) return Backend::cpu;
    if (!context_->try_gpu()) return Backend::cpu;
    for (const Task& task : tasks) task.prepared->on_gpu();
  }
  history_.expect(predict(model, is_compiled(tasks)));
  return history_.choose();
}

// Data on the GPU stays there, and one image that cannot be cut goes to the faster side.
Backend Dispatcher::refine_hybrid(std::span<const Task> tasks) {
  if (touches_device(tasks) || context_->driver().inherited()) return Backend::cuda;
  const Model model = model_of(tasks);
  if (model.can_split()) return Backend::hybrid;
  return fits_gpu() ? candidates[fastest(predict(model, is_compiled(tasks)))] : Backend::cpu;
}

void Dispatcher::run_on(Backend backend, std::span<const Task> tasks, const RunOptions& options, Timings& timings) {
  timings.backend = backend;
  if (backend == Backend::cuda || backend == Backend::hybrid) {
    core::Accelerator& gpu = context_->gpu();
    gpu_jobs_.clear();
    for (const Task& task : tasks) gpu_jobs_.push_back({&task.prepared->on_gpu(for_plan_), task.job});
    if (!streams_) streams_ = context_->own(gpu.open());
  }
  if (backend == Backend::cuda) {
    streams_->run(gpu_jobs_, {options.stream, options.timings != nullptr ? &timings : nullptr, for_plan_});
    return;
  }
  // Earlier work in the stream may still be writing the input, or reading the output.
  if (options.stream) gpu_memory().wait(*options.stream, context_->options().device);
  if (backend != Backend::hybrid) {
    host_.run(tasks, backend, context_->workers(), timings);
    return;
  }
  const Model model = model_of(tasks);
  run_hybrid(tasks, {model.time(Backend::cpu, false).total_ms, model.unaided_gpu_ms(is_compiled(tasks))}, host_,
             context_->workers(), *streams_, timings, options.timings != nullptr);
}

}  // namespace pixlane::engine
