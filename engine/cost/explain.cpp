// What an engine would do with a pipeline, and why.
#include "engine/cost/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/language/lowering.hpp"
#include "api/planner/bands.hpp"
#include "api/planner/regions.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "engine/cost/choice.hpp"
#include "pixlane/error.hpp"
#include "support/quantities.hpp"

namespace pixlane::engine {
namespace {

using core::time_text;

void add_groups(Forecast& forecast, const core::Schedule& schedule, std::span<const std::string> kernels) {
  for (const core::Group& group : schedule.groups) {
    forecast.groups.push_back({group.name(), kernels[forecast.groups.size()], bytes_of(schedule, group.loads),
                               bytes_of(schedule, group.stores)});
  }
}

void add_bands(Forecast& forecast, const core::Schedule& schedule, const Load& load, std::size_t memory_limit) {
  const core::Program& program = *schedule.program;
  core::Regions regions(schedule);
  const auto memory_of = [&](const Rect& band) {
    const auto crossing = [&](Memory memory, const Rect& part, const core::Planes& image) {
      return memory != Memory::device ? ImageSpec{part.width, part.height, image.spec.format}.bytes() : 0;
    };
    regions.update(band);
    core::BandMemory bytes{.download = crossing(load.output, band, program.output())};
    for (const core::Result& further : std::span(program.outputs).subspan(1))
      bytes.download += crossing(load.output, {0, 0, further.spec.width, further.spec.height}, further);
    for (std::size_t i = load.decoded_on_gpu ? 1 : 0; i < program.inputs.size(); ++i)
      bytes.upload += crossing(load.input, regions.input(i), program.inputs[i]);
    for (int i = 0; i < schedule.buffers; ++i) bytes.working += regions.buffer_bytes(i);
    return bytes;
  };
  const core::Bands bands = core::cut_into_bands({0, 0, program.output().spec.width, program.output().spec.height},
                                                 program, memory_limit, memory_of);
  forecast.bands = bands.grid.blocks();
  forecast.memory_bytes = std::min(bands.slots, forecast.bands) * bands.slot_bytes;
  for (std::size_t band = 0; band < forecast.bands; ++band) {
    const core::BandMemory bytes = memory_of(bands.grid.block(band));
    forecast.upload_bytes += bytes.upload;
    forecast.download_bytes += bytes.download;
  }
}

std::shared_ptr<const core::Program> program_for(const Pipeline& pipeline, const ImageSpec& input,
                                                 const ExplainOptions& options) {
  const bool may_shrink = options.shrink_on_load && options.source && options.source->coding != Coding::other;
  core::StageBuilder builder(pipeline.with_values(options.values), core::input_names(options.with));
  return std::make_shared<const core::Program>(
      builder.run({.inputs = core::specs_of(input, options.with), .may_shrink = may_shrink}));
}

class Explainer {
 public:
  Explainer(Context& context, const Pipeline& pipeline, const ImageSpec& input, const ExplainOptions& options)
      : context_(context),
        engine_(context.options()),
        program_(program_for(pipeline, input, options)),
        schedule_(cpu::schedule_for(*program_, engine_.fusion)),
        work_(schedule_),
        load_{&work_, options.memory, options.result_memory.value_or(options.memory),
              static_cast<double>(options.batch)},
        result_{pipeline.text(), input, program_->output().spec, options.memory, options.images} {
    result_.result_memory = load_.output;
    result_.batch = options.batch;
    result_.images = std::max(options.images, options.batch);
    if (options.source) {
      result_.coded_bytes = options.source->coded_bytes;
      load_.decoded_on_gpu = options.source->coding == Coding::sequential_jpeg;
      decoding_.add(*options.source, program_->shrink,
                    work_.main_input_bytes / static_cast<double>(program_->inputs[0].spec.bytes()), load_.images);
    }
    startup_.can_compile = engine_.compile == Compile::automatic;
    if (options.profile) {
      look_at(*options.profile);
    } else {
      look_here();
    }
    result_.machine.threads = threads_;
    startup_.cuda_started =
        startup_.cuda_started || load_.input != Memory::pageable || load_.output != Memory::pageable;
  }

  Explanation run() {
    const Model model(costs_, threads_, {&load_, 1}, decoding_);
    result_.forecasts = {on_cpu(model), on_gpu(model)};
    result_.forecasts.push_back(on_both(model));
    for (Forecast& forecast : result_.forecasts) {
      forecast.upload_bytes *= result_.batch;
      forecast.download_bytes *= result_.batch;
      if (forecast.backend == Backend::cpu || !forecast.problem.empty()) continue;
      const Payback own = payback(costs_, model, startup_, result_.forecasts[0].time.total_ms, forecast.backend);
      forecast.investment_ms = std::isfinite(own.calls) ? own.calls * own.saving_ms : forecast.startup_ms;
    }
    choose(model);
    return std::move(result_);
  }

 private:
  void look_at(const Profile& profile) {
    costs_ = Costs(profile);
    result_.machine = profile.machine;
    result_.calibrated = true;
    threads_ =
        std::max(engine_.threads > 0 ? std::min(engine_.threads, profile.machine.threads) : profile.machine.threads, 1);
    if (profile.machine.gpu.empty()) gpu_problem_ = "the profile's machine has no GPU";
  }

  void look_here() {
    const core::GpuInfo gpu = context_.driver().probe(engine_.device);
    context_.check_profile(gpu);
    costs_ = context_.costs();
    result_.machine = this_processor();
    if (!engine_.simd.empty()) result_.machine.simd = engine_.simd;
    result_.machine.gpu = gpu.name;
    result_.machine.gpu_memory = gpu.memory_bytes;
    result_.calibrated = context_.calibrated();
    threads_ = context_.workers().slots();
    gpu_problem_ = gpu.problem;
    startup_.cuda_started = context_.driver().started();
    startup_.engine_started = context_.has_gpu();
    startup_.can_compile = startup_.can_compile && gpu.problem.empty() && context_.driver().can_compile();
  }

  [[nodiscard]] bool on_host() const { return load_.input != Memory::device && load_.output != Memory::device; }
  [[nodiscard]] const char* reason_to_stay() const {
    return load_.input == Memory::device ? "the image is on the GPU, and stays there"
                                         : "the result is wanted on the GPU";
  }
  [[nodiscard]] std::size_t gpu_memory() const {
    return engine_.gpu_memory != 0 ? engine_.gpu_memory : result_.machine.gpu_memory;
  }

  [[nodiscard]] Forecast on_cpu(const Model& model) const {
    Forecast cpu{.upload_bytes = load_.output != Memory::device ? 0 : static_cast<std::size_t>(work_.output_bytes),
                 .download_bytes = load_.input != Memory::device ? 0 : static_cast<std::size_t>(work_.input_bytes),
                 .memory_bytes = cpu::intermediate_bytes(schedule_, engine_.fusion, threads_),
                 .time = model.time(Backend::cpu, false)};
    add_groups(cpu, schedule_, std::vector(schedule_.groups.size(), fmt::format("{} rows", result_.machine.simd)));
    return cpu;
  }

  [[nodiscard]] Forecast on_gpu(const Model& model) const {
    Forecast gpu{.backend = Backend::cuda, .problem = gpu_problem_};
    std::optional<core::Outline> outline;
    try {
      if (gpu.problem.empty()) outline = context_.driver().outline(program_, engine_, startup_.can_compile);
    } catch (const VariantError& refusal) {
      gpu.problem = refusal.what();
    }
    if (!gpu.problem.empty()) return gpu;
    if (outline) add_groups(gpu, outline->schedule, outline->kernels);
    add_bands(gpu, outline ? outline->schedule : schedule_, load_, gpu_memory() - gpu_memory() / 8);
    if (load_.decoded_on_gpu) {
      gpu.upload_bytes += result_.coded_bytes;
      gpu.memory_bytes += static_cast<std::size_t>(load_.images * work_.main_input_bytes);
    }
    gpu.time = model.time(Backend::cuda, startup_.can_compile);
    gpu.startup_ms = startup_ms(costs_, model, startup_);
    return gpu;
  }

  [[nodiscard]] Forecast on_both(const Model& model) const {
    const Forecast& gpu = result_.forecast(Backend::cuda);
    Forecast both{.backend = Backend::hybrid, .problem = gpu.problem};
    if (gpu.problem.empty() && !on_host()) both.problem = reason_to_stay();
    if (both.problem.empty() && !model.can_split())
      both.problem = decoding_.images > 0 ? "it shares out whole files, of a batch of JPEGs that the GPU decodes"
                                          : "each band would need too much of the image";
    if (!both.problem.empty()) return both;
    both.memory_bytes = gpu.memory_bytes;
    both.time = model.time(Backend::hybrid, startup_.can_compile);
    both.startup_ms = gpu.startup_ms;
    return both;
  }

  void choose(const Model& model) {
    const auto decide = [&](Backend backend, std::string reason) {
      result_.choice = backend;
      result_.reason = std::move(reason);
    };
    const Forecast& gpu = result_.forecast(Backend::cuda);
    if (engine_.backend != Backend::automatic) return decide(engine_.backend, "it was asked for");
    if (!gpu.problem.empty()) return decide(Backend::cpu, "CUDA is unavailable: " + gpu.problem);
    if (!on_host()) return decide(Backend::cuda, reason_to_stay());
    if (work_.spills(engine_.gpu_memory))
      return decide(Backend::cpu, "the pipeline needs the whole image at once, which is more than the GPU may hold");

    const Times times = predict(model, startup_.can_compile);
    const Backend best = candidates[fastest(times)];
    const std::string cpu = time_text(times[0]);
    if (best == Backend::cpu) {
      const double transfers = gpu.time.total_ms - gpu.time.compute_ms - gpu.time.decode_ms;
      if (transfers < times[0])
        return decide(best, fmt::format("it takes {}, and the GPU {}", cpu, time_text(gpu.time.total_ms)));
      return decide(best, fmt::format("it takes {}, and just getting the image to the GPU and back takes {}", cpu,
                                      time_text(transfers)));
    }
    const double images = load_.images * std::ceil(payback(costs_, model, startup_, times[0]).calls);
    const std::string gain =
        fmt::format("{} takes {} {} and the CPU {}", to_string(best), time_text(result_.forecast(best).time.total_ms),
                    result_.batch > 1 ? "a batch" : "an image", cpu);
    const std::string start =
        fmt::format("{} ({})", startup_.cuda_started ? "setting up" : "starting CUDA", time_text(gpu.startup_ms));
    if (images > static_cast<double>(result_.images))
      return decide(Backend::cpu,
                    fmt::format("{}, but {} pays only from {}", gain, start, core::counted(images, "image")));
    decide(best,
           fmt::format("{}, and {} pays from {}", gain, start, core::counted(std::max(images, load_.images), "image")));
  }

  Context& context_;
  const EngineOptions& engine_;
  std::shared_ptr<const core::Program> program_;
  core::Schedule schedule_;
  Work work_;
  Load load_;
  Decoding decoding_;
  Explanation result_;
  Costs costs_;
  int threads_ = 1;
  StartupState startup_;
  std::string gpu_problem_;
};

}  // namespace

Explanation explain(Context& context, const Pipeline& pipeline, const ImageSpec& input, const ExplainOptions& options) {
  if (options.images == 0) throw Error("images is 0; give a number from 1");
  if (options.batch == 0) throw Error("batch is 0; give a number from 1");
  if (options.source && options.source->spec != input) throw Error("the source must have the input's size and format");
  if (options.source && options.memory != Memory::pageable)
    throw Error("a file's bytes are in pageable memory; for results on the GPU, set the results' memory");
  for (const Memory memory : {options.memory, options.result_memory.value_or(options.memory)}) {
    if (memory != Memory::pageable && memory != Memory::pinned && memory != Memory::device)
      throw Error("the options hold a value that is no kind of memory");
  }
  return Explainer(context, pipeline, input, options).run();
}

}  // namespace pixlane::engine
