// Picks the backend for a call's tasks, and runs them there.
#include "engine/dispatch/dispatcher.hpp"

#include <cmath>
#include <limits>

#include "api/image/views.hpp"
#include "engine/backends.hpp"
#include "engine/dispatch/hybrid.hpp"
#include "pixlane/error.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::engine {
namespace {

Load load_of(const Task& task) {
  const ImageSpec& whole = task.prepared->program()->output().spec;
  const ImageView& output = task.job.output.view;
  const Work& work = task.prepared->work();
  const double share = static_cast<double>(output.width()) / whole.width * output.height() / whole.height;
  return {&work,
          std::ranges::all_of(task.job.inputs, core::is_direct, &core::Patch::view) ? Memory::pinned : Memory::pageable,
          core::is_direct(output) ? Memory::pinned : Memory::pageable,
          static_cast<double>(task.job.images),
          std::max(share, 1 / work.most_bands),
          task.decodes_on_gpu()};
}

std::size_t images_in(std::span<const Task> tasks) { return tasks.size() * tasks[0].job.images; }

// Readying one program for the GPU does not help the next call, unless that has the same sizes and values.
bool is_lone_and_lasting(std::span<const Task> tasks) {
  return images_in(tasks) == 1 && tasks[0].prepared->life() == Prepared::Life::lasting;
}

// The GPU would take them one by one there, where it can take them all at once.
bool would_lose_its_batch(std::span<const Task> tasks) { return tasks[0].prepared->life() == Prepared::Life::one_call; }

// `hybrid` shares out files whole, so each side keeps its batch.
bool suits_hybrid(std::span<const Task> tasks) { return tasks[0].encoded != nullptr || !would_lose_its_batch(tasks); }

// What the priced tasks read of their images stands for the others.
Decoding decoding_of(std::span<const Task> tasks, double share, int callers) {
  if (tasks[0].encoded == nullptr) return {};
  Decoding decoding{.callers = callers};
  for (const Task& task : tasks) decoding.add(task.encoded->info, task.prepared->program()->shrink, share);
  return decoding;
}

Times times_of(const Model& model, bool compiled, std::span<const Task> tasks) {
  Times times = predict(model, compiled);
  if (!suits_hybrid(tasks)) times.back() = std::numeric_limits<double>::infinity();
  return times;
}

}  // namespace

// Other calls take their kernels from those of the engine, and are priced as if these had been compiled.
bool Dispatcher::is_compiled(std::span<const Task> tasks) const {
  if (is_lone_and_lasting(tasks)) return tasks[0].prepared->on_gpu().compiled();
  return context_->options().compile == Compile::automatic && context_->driver().can_compile();
}

template <class Use>
void Dispatcher::unstack(std::span<const Task> tasks, const Use& use) {
  const core::Job& stack = tasks[0].job;
  if (stack.images == 1) return use(tasks);
  constexpr std::size_t most_at_once = 4096;
  patches_.reserve(std::min(stack.images, most_at_once) * stack.patches());
  for (std::size_t first = 0; first < stack.images; first += most_at_once) {
    singles_.clear();
    patches_.clear();
    for (std::size_t i = first; i < std::min(first + most_at_once, stack.images); ++i)
      singles_.push_back({tasks[0].prepared, stack.of_image(i, patches_)});
    use(std::span<const Task>(singles_));
  }
}

void Dispatcher::ready(Prepared& prepared) {
  const EngineOptions& options = context_->options();
  if (options.backend != Backend::cuda) prepared.on_host(context_->host_backend());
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
  callers_ = options.callers;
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
  // Pricing a program takes as long as the GPU takes to run a small one, so in a large batch some stand for the rest.
  constexpr std::size_t most_priced = 16;
  const std::size_t priced = would_lose_its_batch(tasks) ? std::min(tasks.size(), most_priced) : tasks.size();
  double bytes_read = 0;
  double bytes = 0;
  for (std::size_t i = 0; i < priced; ++i) {
    const Task& task = tasks[i * tasks.size() / priced];
    Load load = load_of(task);
    bytes_read += load.work->main_input_bytes;
    bytes += static_cast<double>(task.prepared->program()->inputs[0].spec.bytes());
    load.images *= static_cast<double>(tasks.size()) / static_cast<double>(priced);
    if (!loads_.empty() && loads_.back().work == load.work && loads_.back().input == load.input &&
        loads_.back().output == load.output && loads_.back().decoded_on_gpu == load.decoded_on_gpu) {
      loads_.back().images += load.images;
    } else {
      loads_.push_back(load);
    }
  }
  return {context_->costs(), context_->workers().slots(), loads_, decoding_of(tasks, bytes_read / bytes, callers_)};
}

StartupState Dispatcher::startup_of(std::span<const Task> tasks) const {
  StartupState startup{context_->driver().started(), context_->has_gpu(), 0,
                       context_->options().compile == Compile::automatic};
  for (const Task& task : tasks) {
    if (task.prepared->life() == Prepared::Life::lasting ? !task.prepared->is_on_gpu() : !has_chosen_gpu_)
      startup.unprepared_programs = 1;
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
  const double calls = context_->calls_ahead(images_in(tasks));
  if (!fits_gpu()) return Backend::cpu;
  if (startup.unprepared_programs > 0) {
    history_.expect(times_of(model, startup.can_compile, tasks));
    // Without knowing how many calls follow, waiting until as much is lost as the start takes never costs twice the
    // best.
    const double needed = payback(context_->costs(), model, startup, history_.cpu_ms()).calls;
    if (needed > calls && (context_->knows_the_end() || !context_->regret(1 / needed))) return Backend::cpu;
    if (!context_->try_gpu()) return Backend::cpu;
    has_chosen_gpu_ = true;
    for (const Task& task : tasks) task.prepared->gpu_job(task.job);
  }
  history_.expect(times_of(model, is_compiled(tasks), tasks));
  return history_.choose();
}

// Data on the GPU stays there, and one image that cannot be cut goes to the faster side.
Backend Dispatcher::refine_hybrid(std::span<const Task> tasks) {
  if (touches_device(tasks) || context_->driver().inherited()) return Backend::cuda;
  const Model model = model_of(tasks);
  if (model.can_split() && suits_hybrid(tasks)) return Backend::hybrid;
  return fits_gpu() ? candidates[fastest(times_of(model, is_compiled(tasks), tasks))] : Backend::cpu;
}

void Dispatcher::run_on(Backend backend, std::span<const Task> tasks, const RunOptions& options, Timings& timings) {
  timings.backend = backend;
  if (tasks[0].encoded != nullptr) return run_files_on(backend, tasks, options, timings);
  if (backend == Backend::cuda || backend == Backend::hybrid) {
    core::Accelerator& gpu = context_->gpu();
    gpu_jobs_.clear();
    for (const Task& task : tasks) gpu_jobs_.push_back(task.prepared->gpu_job(task.job, for_plan_));
    if (!streams_) streams_ = context_->own(gpu.open());
  }
  if (backend == Backend::cuda) {
    streams_->run(gpu_jobs_, {options.stream, options.timings != nullptr ? &timings : nullptr, for_plan_});
    return;
  }
  // Earlier work in the stream may still be writing the input, or reading the output.
  if (options.stream) gpu_memory().wait(*options.stream, context_->options().device);
  unstack(tasks, [&](std::span<const Task> singles) {
    if (backend != Backend::hybrid) return host_.run(singles, backend, timings);
    const Model model = model_of(singles);
    run_hybrid(singles, {model.time(Backend::cpu, false).total_ms, model.unaided_gpu_ms(is_compiled(singles))}, host_,
               *streams_, timings, options.timings != nullptr);
  });
}

void Dispatcher::run_files_on(Backend backend, std::span<const Task> tasks, const RunOptions& options,
                              Timings& timings) {
  const FileRunner::WithStreams with_streams = [&](const auto& use) {
    core::Accelerator& gpu = context_->gpu();
    const std::unique_lock turn = context_->take_turn();
    if (!streams_) streams_ = context_->own(gpu.open());
    use(*streams_);
    if (!options.stream) settle();
  };
  if (backend == Backend::cuda) return file_runner_.run_on_gpu(tasks, with_streams, options, timings);
  if (options.stream) gpu_memory().wait(*options.stream, context_->options().device);
  if (backend != Backend::hybrid) return file_runner_.run_on_host(tasks, backend, timings);
  file_runner_.run_on_both(tasks, model_of(tasks).cpu_share_of_files(is_compiled(tasks)), with_streams, options,
                           timings);
}

}  // namespace pixlane::engine
