// Times pipelines that between them make every kind of effort, and fits a profile to the times.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "api/language/lowering.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "engine/backends.hpp"
#include "engine/context.hpp"
#include "engine/cost/arena.hpp"
#include "engine/cost/choice.hpp"
#include "engine/cost/fit.hpp"
#include "pixlane/error.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::engine {
namespace {

struct Exercise {
  const char* pipeline;
  const char* format;
  bool crosses = false;  // Whether it is also timed from host memory through the GPU.
};

// Those that matter most come first, in case time runs out.
constexpr auto exercises = std::to_array<Exercise>({
    {"threshold(99)", "gray8", true},
    {"gaussian(1.2, 7)", "rgb8", true},
    {"gray | tile_median(24)", "rgb8", true},
    {"convert(f32)", "gray8", true},
    {"gaussian(3.3)", "gray8", true},
    {"gaussian(4.2)", "rgb8", true},
    {"gray", "bgr8", true},
    {"gamma(1.7)", "rgb8"},
    {"gaussian(0.6, 3)", "gray32f"},
    {"unsharp(1.3)", "gray8"},
    {"box(7)", "gray8"},
    {"erode(5)", "rgb8"},
    {"gray | gaussian(0.8, 3) | erode(3)", "rgb8"},
    {"resize(scale=0.37, filter=cubic)", "rgb8"},
    {"resize(scale=1.3)", "gray8"},
    {"median(5)", "gray8"},
    {"median(11)", "gray8"},
    {"rotate(7)", "rgb8"},
    {"equalize", "gray8"},
    {"gaussian(7)", "gray8"},
    {"linear(1.1, 3)", "gray16"},
    {"color(ycbcr)", "bgr8"},
    {"color(bgr)", "hsv8"},
    {"gamma(1.7)", "gray32f"},
    {"gamma(1.7)", "gray16"},
    {"jacobi(3)", "gray8"},
    {"sobel(y)", "gray8"},
    {"box(21)", "gray16"},
    {"bilateral(1, 20)", "gray8"},
    {"canny(300, 600)", "gray8"},
    {"demosaic(rggb)", "gray8"},
    {"flip(x)", "rgb8"},
    {"histogram", "gray8"},
    {"dilate(41)", "gray8"},
    {"erode(7, disk)", "gray8"},
    {"erode(25, disk)", "gray8"},
    {"median(25)", "gray8"},
    {"tile_mean(8)", "gray8"},
    {"tile_median(48)", "gray16"},
    {"tile_percentile(12, 30)", "gray8"},
    {"box(15) | threshold(130) | label", "gray8"},
    {"box(15) | threshold(130) | distance", "gray8"},
    {"box(15) | threshold(130) | label | regions", "gray8"},
    {"a = box(15); b = a | threshold(130); c = a | threshold(137); a | invert | watershed(c, mask=b)", "gray8"},
});

// From what one thread does alone to what no cache holds.
constexpr std::array<core::Size, 6> sizes{{{80, 60}, {240, 200}, {608, 400}, {1408, 900}, {2816, 1800}, {5632, 3600}}};
constexpr std::size_t arena_bytes = std::size_t{256} << 20;

// A measurement is the median of as many runs as fit in its time. Once one is slow, larger sizes add nothing.
constexpr double measurement_ms = 16;
constexpr std::size_t fewest_runs = 5;
constexpr std::size_t most_runs = 41;
constexpr double slow_ms = 12;

struct Way {
  Backend backend;
  Memory memory;
  bool compiled = true;
};

struct Measurements {
  Machine machine;
  std::string gpu_problem{};
  double gpu_start_ms = 0;  // 0 if CUDA had started already.
  std::vector<Sample> samples{};
};

class Calibrator {
 public:
  explicit Calibrator(const CalibrateOptions& options) : options_(options), result_{this_processor()} {}

  Measurements run() {
    start_gpu();
    std::vector<Way> ways{{Backend::cpu, Memory::pageable}};
    if (result_.gpu_problem.empty()) {
      compile();
      ways.insert(ways.end(), {{Backend::cuda, Memory::device}, {Backend::cuda, Memory::device, false}});
      for (const Memory memory : {Memory::pinned, Memory::pageable})
        ways.insert(ways.end(), {{Backend::cuda, memory}, {Backend::hybrid, memory}});
    }
    for (const ImageSource* file : options_.jpegs) time_decoding(*file);
    for (std::size_t i = 0; i < exercises.size(); ++i) {
      for (const Way& way : ways) {
        const bool crosses = way.backend != Backend::cpu && way.memory != Memory::device;
        const bool lacks_kernel = way.backend != Backend::cpu && way.compiled && !compiled_[i];
        if (crosses ? exercises[i].crosses : !lacks_kernel)
          time_sizes(exercises[i], {way.backend, way.memory, way.compiled && !lacks_kernel});
      }
      if (options_.progress) options_.progress(static_cast<double>(i + 1) / exercises.size());
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool has_time(double share) const { return clock_.milliseconds() < share * 1e3 * options_.seconds; }

  void start_gpu() {
    const bool started = gpu_driver().started();
    const core::GpuInfo gpu = gpu_driver().probe(options_.device);
    result_.gpu_problem = gpu.problem;
    if (!gpu.problem.empty()) return;
    engine_for({Backend::cuda, Memory::device});
    if (!started) result_.gpu_start_ms = clock_.milliseconds();
    result_.machine.gpu = gpu.name;
    result_.machine.gpu_memory = gpu.memory_bytes;
  }

  // All at once, before anything is timed.
  void compile() {
    if (!gpu_driver().can_compile()) return;
    const Engine& engine = engine_for({Backend::cuda, Memory::device});
    core::Workers(0).run(exercises.size(), [&](std::size_t i, int /*slot*/) {
      if (!has_time(0.45)) return;
      std::ignore =
          engine.prepare(exercises[i].pipeline, {sizes[3].width, sizes[3].height, Format::parse(exercises[i].format)});
      compiled_[i] = true;
    });
  }

  const Engine& engine_for(const Way& way) {
    const EngineOptions options{.backend = way.backend,
                                .device = options_.device,
                                .compile = way.compiled ? Compile::automatic : Compile::never,
                                .profile = Profile()};
    return engines_.try_emplace({way.backend, way.compiled}, options).first->second;
  }

  void time_sizes(const Exercise& exercise, const Way& way) {
    const Pipeline pipeline = exercise.pipeline;
    Arena& arena = arenas_.try_emplace(way.memory, arena_bytes, Location{way.memory, options_.device}).first->second;
    // Smaller images are never worth sharing.
    for (const core::Size size : std::span(sizes).subspan(way.backend == Backend::hybrid ? 3 : 0)) {
      if (!has_time(1)) return;
      const ImageSpec input{size.width, size.height, Format::parse(exercise.format)};
      Plan plan = engine_for(way).prepare(pipeline, input);
      const double milliseconds = median_ms([&] { plan.run(arena.input(input), arena.output(plan.output_spec())); });
      const core::Program program = core::lower(pipeline, input);
      result_.samples.push_back({std::make_shared<const Work>(cpu::schedule_for(program, true)), way.backend,
                                 way.memory, way.compiled, milliseconds});
      if (milliseconds > slow_ms) return;
    }
  }

  // Alone and in a batch, before a stage that takes next to no time.
  void time_decoding(const ImageSource& file) {
    constexpr std::size_t batch_bytes = std::size_t{128} << 20;
    constexpr std::size_t most_images = 128;
    const Pipeline pipeline = "resize(32, 32, filter=nearest)";
    const SourceInfo info = file.info();
    const core::Program program = core::lower(pipeline, info.spec);
    const auto work = std::make_shared<const Work>(cpu::schedule_for(program, true));
    const ImageSpec& result = program.output().spec;
    const Image results({result.width, result.height * static_cast<int>(most_images), result.format});
    for (const std::size_t count :
         {std::size_t{1}, std::clamp<std::size_t>(batch_bytes / info.spec.bytes(), 2, most_images)}) {
      const Sources files(std::vector(count, &file));
      const Images outputs = Images::stack(results.view().region({0, 0, result.width, result.height}), count);
      Decoding decoding;
      decoding.add(info, 1, work->main_input_bytes / static_cast<double>(info.spec.bytes()),
                   static_cast<double>(count));
      for (const Backend backend : candidates) {
        if (backend != Backend::cpu && !result_.gpu_problem.empty()) continue;
        if (!has_time(0.7) || (backend == Backend::hybrid && count == 1)) continue;
        const Engine& engine = engine_for({backend, Memory::pageable, false});
        const double milliseconds = median_ms([&] { engine.run_batch(pipeline, files, outputs); });
        result_.samples.push_back({work, backend, Memory::pageable, false, milliseconds, decoding});
      }
    }
  }

  static double median_ms(const std::function<void()>& work) {
    const auto run = [&] {
      const core::Stopwatch stopwatch;
      work();
      return stopwatch.milliseconds();
    };
    run();
    std::vector<double> times;
    for (const core::Stopwatch clock;
         times.size() < fewest_runs || (times.size() < most_runs && clock.milliseconds() < measurement_ms);)
      times.push_back(run());
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  const CalibrateOptions& options_;
  core::Stopwatch clock_;
  Measurements result_;
  std::array<bool, exercises.size()> compiled_{};
  std::map<std::pair<Backend, bool>, Engine> engines_;
  std::map<Memory, Arena> arenas_;
};

// More digits would claim a precision that no measurement has.
double three_digits(double value) {
  const std::string text = fmt::format("{:.2e}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Calibration calibration_from(const Measurements& measurements) {
  const std::vector<Sample>& samples = measurements.samples;
  if (samples.empty()) throw Error("calibration had no time to measure anything; give it more seconds");
  const int threads = measurements.machine.threads;
  Costs costs = fit(samples, threads);
  if (measurements.gpu_start_ms > 0) costs[Cost::gpu_start] = measurements.gpu_start_ms * ns_a_ms;
  Calibration result{{measurements.machine}, samples.size(), 0, measurements.gpu_problem};
  for (std::size_t i = 0; i < Costs::size; ++i) {
    if (measurements.gpu_problem.empty() || Costs::is_for_cpu(i))
      result.profile.costs[Costs::name(i)] = three_digits(costs.values[i]);
  }
  std::vector<double> errors;
  errors.reserve(samples.size());
  for (const Sample& sample : samples)
    errors.push_back(std::abs(sample.predicted_ms(costs, threads) / sample.milliseconds - 1));
  std::ranges::sort(errors);
  result.typical_error = errors[errors.size() / 2];
  return result;
}

}  // namespace
}  // namespace pixlane::engine

pixlane::Calibration pixlane::calibrate(const CalibrateOptions& options) {
  return engine::calibration_from(engine::Calibrator(options).run());
}
