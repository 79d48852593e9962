// Many small images, and values that change: each call has sizes and values that no call before it had.
// bench/workloads.py times the crops from Python, beside PyTorch and OpenCV.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

#include "apps/cli/measure/images.hpp"
#include "pixlane/pixlane.hpp"
#include "support/stopwatch.hpp"

#ifdef PIXLANE_BENCH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace pixlane::bench {
namespace {

using Action = std::function<void()>;

double median_of(std::vector<double> times) {
  std::ranges::nth_element(times, times.begin() + std::ssize(times) / 2);
  return times[times.size() / 2];
}

// `before` is not timed. The actions take turns, so that a slow spell of the machine falls on all of them.
std::vector<double> time_in_turns(
    const std::vector<Action>& actions, double warm_up_ms, double least_ms, const Action& before = [] {}) {
  std::vector<std::vector<double>> times(actions.size());
  for (const double duration : {warm_up_ms, least_ms}) {
    for (std::vector<double>& own : times) own.clear();
    for (const core::Stopwatch all; times[0].size() < 5 || all.milliseconds() < duration;) {
      for (std::size_t i = 0; i < actions.size(); ++i) {
        before();
        const core::Stopwatch stopwatch;
        actions[i]();
        times[i].push_back(stopwatch.milliseconds());
      }
    }
  }
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), median_of);
  return medians;
}

void report(std::string_view name, double ms, std::string_view remark) {
  fmt::print("{:<66} {:>9.4f} ms  {}\n", name, ms, remark);
  std::fflush(stdout);
}

class Crops {
 public:
  static constexpr int count = 256;
  static constexpr ImageSpec result{224, 224, {ColorModel::rgb, SampleType::f32, Layout::planar}};

  Crops(Memory from, Memory to) : results_({static_cast<int>(result.bytes()), count, gray8}, {to}) {
    for (int i = 0; i < count; ++i)
      inputs_.push_back(images_.emplace_back(apps::noise({between(400, 600), between(300, 450), rgb8}, i).to({from})));
  }

  // Boxes from a third of a side to all of it.
  void draw() {
    std::vector<std::vector<int>> numbers(5);
    for (const ImageView& input : inputs_) {
      const int width = between(input.width() / 3, input.width());
      const int height = between(input.height() / 3, input.height());
      const std::array own{between(0, input.width() - width), between(0, input.height() - height), width, height,
                           between(0, 1)};
      for (std::size_t i = 0; i < own.size(); ++i) numbers[i].push_back(own[i]);
    }
    options_.each = {
        {"x", numbers[0]}, {"y", numbers[1]}, {"w", numbers[2]}, {"h", numbers[3]}, {"mirror", numbers[4]}};
  }

  double time(const Engine& engine) {
    const Images outputs =
        Images::stack(ImageView(results_.view().address(0, 0), result, {.location = results_.location()}), count,
                      results_.view().planes()[0].row_stride);
    const auto run = [&] { engine.run_batch(pipeline_, inputs_, outputs, options_); };
    // A plan waits for the kernels that the engine would compile in the background.
    for (int i = 0; i < 3 && engine.options().backend == Backend::cuda; ++i) {
      draw();
      for (std::size_t first = 0; first < count; ++first) {
        RunOptions own;
        for (const Each& each : options_.each) own.values.push_back({each.name(), each.value(first)});
        engine.prepare(pipeline_, inputs_[first].spec())
            .run_batch(Images::stack(inputs_[first], 2, 0), outputs.slice(0, 2), own);
      }
    }
    const double ms = time_in_turns({run}, 200, 500, [&] { draw(); })[0];
    checking_ms_ = time_in_turns({[&] { engine.check(pipeline_, inputs_, {{"", outputs}}, options_); }}, 0, 50,
                                 [&] { draw(); })[0];
    options_.timings = &parts_;
    run();
    return ms;
  }

  [[nodiscard]] std::string parts() const {
    return fmt::format("checking {:.3f}, kernels {:.3f}", checking_ms_, parts_.compute_ms);
  }

  [[nodiscard]] double plain_upload() const {
    std::size_t bytes = 0;
    for (const Image& image : images_) bytes += image.spec().bytes();
    const Image pinned({static_cast<int>(bytes), 1, gray8}, {Memory::pinned});
    const Image device(pinned.spec(), {Memory::device});
    return time_in_turns({[&] { copy(pinned, device); }}, 50, 100)[0];
  }

 private:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  Pipeline pipeline_ =
      "crop($x, $y, $w, $h) | resize(224, 224) | flip(x, when=$mirror) | "
      "normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]) | layout(planar)";
  std::mt19937 random_{1};  // NOLINT(cert-msc51-cpp): every run times the same boxes.
  std::vector<Image> images_;
  std::vector<ImageView> inputs_;
  Image results_;
  RunOptions options_;
  Timings parts_;
  double checking_ms_ = 0;
};

void time_crops_on_gpu() {
  const Engine engine({.backend = Backend::cuda});
  Crops on_gpu(Memory::device, Memory::device);
  const double whole = on_gpu.time(engine);
  report("256 crops on the GPU", whole, on_gpu.parts() + "; target 0.5");
  report("256 crops on the GPU, without NVRTC",
         Crops(Memory::device, Memory::device).time(Engine({.backend = Backend::cuda, .compile = Compile::never})), "");
  Crops pageable(Memory::pageable, Memory::device);
  const double ms = pageable.time(engine);
  report("256 crops from pageable memory to the GPU", ms,
         fmt::format("{:.2f} plain uploads; target 1.5", ms / pageable.plain_upload()));
  report("256 crops from and to pageable memory, by the GPU", Crops(Memory::pageable, Memory::pageable).time(engine),
         "");
}

void time_stack(const Engine& engine, const Pipeline& pipeline, const Image& pixels, const Image& results) {
  constexpr std::size_t count = 4096;
  const auto in = [](const Image& block, const ImageSpec& spec) {
    return ImageView(block.view().address(0, 0), spec, {.location = block.location()});
  };
  for (const Format format : {rgb8, gray8, gray32f}) {
    const ImageSpec small{64, 64, format};
    const ImageSpec large{4096, 4096, format};
    try {
      const ImageSpec small_result = pipeline.output_spec(small);
      const ImageSpec large_result = pipeline.output_spec(large);
      Plan many = engine.prepare(pipeline, small);
      Plan one = engine.prepare(pipeline, large);
      const std::vector<double> ms = time_in_turns({[&] {
                                                      many.run_batch(Images::stack(in(pixels, small), count),
                                                                     Images::stack(in(results, small_result), count));
                                                    },
                                                    [&] { one.run(in(pixels, large), in(results, large_result)); }},
                                                   0, 10);
      return report(fmt::format("stack of {}: {}", format.name(), pipeline.text().substr(0, 48)), ms[0],
                    fmt::format("{:.2f} times one image; target 3", ms[0] / ms[1]));
    } catch (const PipelineError&) {
      continue;  // It takes another format.
    }
  }
}

// Stages whose work is not in proportion to their input get a size that is.
void time_stacks(const Engine& engine) {
  const Image pixels = apps::noise({1 << 26, 1, gray8}, 1)
                           .to({engine.options().backend == Backend::cuda ? Memory::device : Memory::pageable});
  const Image results({1 << 29, 1, gray8}, pixels.location());
  for (const char* text :
       {"gaussian(1, 5)", "resize(scale=0.5)", "resize(scale=1.5, filter=cubic)", "median(9)", "tile_median(8)"})
    time_stack(engine, text, pixels, results);
  const std::vector<std::string_view> sized{"crop", "center_crop", "letterbox", "resize"};
  for (const StageInfo& info : stages()) {
    if (std::ranges::count(sized, info.name) == 0 && info.kind != StageKind::stack)
      time_stack(engine, info.examples[0], pixels, results);
  }
}

void time_frames(Backend backend) {
  const Engine engine({.backend = backend});
  const Image frame =
      apps::noise({1920, 1080, rgb8}, 1).to({backend == Backend::cuda ? Memory::device : Memory::pageable});
  const Image output(frame.spec(), frame.location());
  // Each value stays within one class of kernel.
  for (const auto& [text, first] : {std::pair{"linear($v)", 1.2},
                                    {"gamma($v)", 1.2},
                                    {"rotate($v)", 5.0},
                                    {"gaussian($v)", 1.41},
                                    {"gaussian($v)", 5.05}}) {
    const Pipeline pipeline = text;
    Plan fixed = engine.prepare(pipeline.with_values({{"v", first}}), frame.spec());
    Plan changing = engine.prepare(pipeline, frame.spec());
    RunOptions options{.values = {{"v", first}}};
    const std::vector<double> ms =
        time_in_turns({[&] { fixed.run(frame, output); }, [&] { changing.run(frame, output, options); },
                       [&] { engine.run(pipeline, frame, output, options); }},
                      50, 300, [&] { options.values[0].value = options.values[0].value.number() + 1e-6; });
    for (const auto& [how, own] : {std::pair{"a plan", ms[1]}, {"the engine", ms[2]}}) {
      report(fmt::format("1080p on {}, by {}: {} from {}", to_string(backend), how, text, first), own,
             fmt::format("{:.2f} times a fixed one, {:+.1f} us; target 1.15 or +10", own / ms[0], 1e3 * (own - ms[0])));
    }
  }
}

void time_idle_wait() {
#ifdef PIXLANE_BENCH_CUDA
  const Engine engine({.backend = Backend::cuda});
  const Image image = apps::noise({400, 400, gray8}, 1).to({Memory::device});
  const Image output({32, 32, gray8}, {Memory::device});
  const Pipeline pipeline = "resize(32, 32)";
  const auto run = [&](int i) {
    engine.run(pipeline, image.view().region({0, 0, 400 - i % 320, 400 - i / 320}), output);
  };
  const auto idle = [] { return time_in_turns({[] { cudaDeviceSynchronize(); }}, 5, 20)[0]; };
  run(0);
  report("an idle cudaDeviceSynchronize, at first", idle(), "");
  constexpr int sizes = 100'000;
  const core::Stopwatch stopwatch;
  for (int i = 0; i < sizes; ++i) run(i);
  report("a call with a new size", stopwatch.milliseconds() / sizes, "");
  report("an idle cudaDeviceSynchronize, after 100,000 sizes", idle(), "target: as at first");
#endif
}

void time_chosen(const std::vector<std::string_view>& chosen) {
  const auto wants = [&](std::string_view name) { return chosen.empty() || std::ranges::count(chosen, name) > 0; };
  const Devices machine = devices();
  if (!machine.cuda_usable()) fmt::print("The GPU's rows are skipped: {}\n", machine.cuda_problem);
  if (wants("cpu-crops"))
    report("256 crops on the CPU", Crops(Memory::pageable, Memory::pageable).time(Engine({.backend = Backend::cpu})),
           "");
  if (wants("crops") && machine.cuda_usable()) time_crops_on_gpu();
  if (wants("stacks")) time_stacks(Engine({.backend = machine.cuda_usable() ? Backend::cuda : Backend::cpu}));
  if (wants("cpu-frames")) time_frames(Backend::cpu);
  if (wants("frames") && machine.cuda_usable()) time_frames(Backend::cuda);
  if (wants("idle") && machine.cuda_usable()) time_idle_wait();
}

}  // namespace
}  // namespace pixlane::bench

// The arguments choose among `cpu-crops`, `crops`, `stacks`, `cpu-frames`, `frames` and `idle`.
int main(int count, char** arguments) try {
  pixlane::bench::time_chosen({arguments + 1, arguments + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
