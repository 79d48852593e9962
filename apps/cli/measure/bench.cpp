// `pixlane bench`: how long a pipeline takes, and how near that is to a copy of as many bytes.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "apps/cli/json.hpp"
#include "apps/cli/measure/busy.hpp"
#include "apps/cli/measure/frames.hpp"
#include "apps/cli/measure/measure.hpp"
#include "apps/cli/measure/subject.hpp"
#include "apps/cli/messages.hpp"
#include "support/quantities.hpp"
#include "support/words.hpp"

namespace pixlane::cli {
namespace {

// The same backend and memory, moving as many bytes in all.
double copy_speed(std::size_t bytes, EngineOptions options, const Placement& placement) {
  constexpr std::size_t widest = 8192;
  const std::size_t width = std::clamp<std::size_t>(bytes / 2, 1, widest);
  const ImageSpec spec{static_cast<int>(width), static_cast<int>(std::max<std::size_t>(bytes / 2 / width, 1)), gray8};
  options.variant = Variant::automatic;
  return Workload(Pipeline(), subject_of(spec, {}, false), {}, {placement.input, placement.results})
      .measure(Engine(options))
      .gigabytes_a_second();
}

Json json_of(const Measurement& result, double copy) {
  return {{"backend", to_string(result.median.backend)},
          {"median_ms", result.median.total_ms},
          {"p99_ms", result.p99_ms},
          {"decode_ms", result.median.decode_ms},
          {"upload_ms", result.median.upload_ms},
          {"compute_ms", result.median.compute_ms},
          {"download_ms", result.median.download_ms},
          {"sustained_ms", result.sustained_ms},
          {"gb_per_s", result.gigabytes_a_second()},
          {"share_of_copy", result.gigabytes_a_second() / copy},
          {"runs", result.runs}};
}

void print_row(std::string_view name, const Measurement& result, double copy) {
  const Timings& time = result.median;
  fmt::print("{:<10} {:>9.4f} {:>9.4f} {:>9.4f} {:>9.4f} {:>9.4f} {:>10.4f} {:>8.1f} {:>7.0f}%\n", name, time.total_ms,
             result.p99_ms, time.upload_ms, time.compute_ms, time.download_ms, result.sustained_ms,
             result.gigabytes_a_second(), 100 * result.gigabytes_a_second() / copy);
}

void bench_frames(const Arguments& arguments, const Workload& workload, const Engine& engine, Json json) {
  const FrameTimes times = time_frames(workload, engine, arguments.fps, arguments.frames);
  const double budget_ms = 1e3 / arguments.fps;
  if (arguments.json) {
    json.update({{"backend", to_string(times.parts.backend)},
                 {"fps", arguments.fps},
                 {"frames", arguments.frames},
                 {"budget_ms", budget_ms},
                 {"median_ms", times.p50_ms},
                 {"p50_ms", times.p50_ms},
                 {"p99_ms", times.p99_ms},
                 {"worst_ms", times.worst_ms},
                 {"over_budget", times.over_budget},
                 {"upload_ms", times.parts.upload_ms},
                 {"compute_ms", times.parts.compute_ms},
                 {"download_ms", times.parts.download_ms},
                 {"memory_growth_bytes", times.growth_bytes}});
    fmt::print("{}", text_of(json));
    return;
  }
  fmt::print("{} frames at {} fps on {}, each timed from when it was due\n\n", arguments.frames, arguments.fps,
             to_string(times.parts.backend));
  fmt::print("p50 {}, p99 {}, worst {}\n", core::time_text(times.p50_ms), core::time_text(times.p99_ms),
             core::time_text(times.worst_ms));
  fmt::print("{} over the budget of {}\n", times.over_budget, core::time_text(budget_ms));
  fmt::print("resident memory grew by {}\n", core::size_text(std::max<std::ptrdiff_t>(times.growth_bytes, 0)));
}

}  // namespace

int bench(const Arguments& arguments) {
  const bool all = core::lowercase(arguments.variant) == "all";
  Arguments single = arguments;
  if (all) single.variant = "auto";
  Request request(single);
  if (all && request.engine.backend == Backend::automatic) request.engine.backend = Backend::cuda;
  if (all && request.engine.backend != Backend::cuda)
    throw UsageError("variants are kernels of the CUDA backend; give --backend cuda");
  if (all && arguments.fps > 0) throw UsageError("--fps times one variant; name it, or leave --variant out");
  // Frames and variants are of pixels.
  const bool takes_pixels = all || arguments.fps > 0;
  const bool decodes = (!takes_pixels || !arguments.data.empty()) && counts_decoding(arguments);
  if (decodes && takes_pixels) throw UsageError("--fps and --variant all time pixels; leave --data jpeg out");
  const Placement placement = placement_of(arguments, all ? Memory::device : Memory::pageable);
  // It times the steady state, which owes nothing to starting CUDA.
  request.engine.expected_images = std::numeric_limits<std::size_t>::max();
  const Engine engine(request.engine);  // Fails before the images are made.

  const Subject input = subject_of(arguments, decodes);
  const Workload workload(request.pipeline, input, FurtherInputs(request, input.spec).options(), placement);
  Json json = {{"pipeline", request.pipeline.text()},
               {"input", input.spec.name()},
               {"data", decodes ? "jpeg" : to_string(placement.input.memory)},
               {"results", to_string(placement.results.memory)},
               {"batch", placement.batch},
               {"variant", to_string(request.engine.variant)},
               {"busy", warn_if_busy()}};
  const std::string subject =
      fmt::format("{} on {}", printable_lines(request.pipeline.text()), text_of(input, placement));
  if (arguments.fps > 0) {
    if (!arguments.json) fmt::print("{}\n", subject);
    bench_frames(arguments, workload, engine, json);
    return 0;
  }
  const Measurement result = workload.measure(engine);
  request.engine.backend = result.median.backend;
  const double copy = copy_speed(workload.bytes(), request.engine, placement);
  json["copy_gb_per_s"] = copy;
  json.update(json_of(result, copy));
  if (!arguments.json) {
    fmt::print("{}; a copy moves {:.1f} GB/s\n\n", subject, copy);
    fmt::print("{:<10} {:>9} {:>9} {:>9} {:>9} {:>9} {:>10} {:>8} {:>8}\n", all ? "variant" : "backend", "median ms",
               "p99", "upload", "compute", "download", "sustained", "GB/s", "of copy");
    print_row(all ? "auto" : to_string(result.median.backend), result, copy);
    if (decodes) fmt::print("\nDecoding takes {} of that.\n", core::time_text(result.median.decode_ms));
    if (decodes || placement.batch > 1)
      fmt::print("{}That is {:.0f} images a second.\n", decodes ? "" : "\n",
                 1e3 * static_cast<double>(placement.batch) / result.sustained_ms);
  }
  for (const Variant variant : all ? named_variants() : std::vector<Variant>()) {
    request.engine.variant = variant;
    Json& entry = json["variants"][std::string(to_string(variant))];
    try {
      const Measurement each = workload.measure(Engine(request.engine));
      entry = json_of(each, copy);
      if (!arguments.json) print_row(to_string(variant), each, copy);
    } catch (const VariantError& refusal) {
      entry = {{"refused", refusal.what()}};
      if (!arguments.json) fmt::print("{:<10} {}\n", to_string(variant), refusal.what());
    }
  }
  if (arguments.json) fmt::print("{}", text_of(json));
  return 0;
}

}  // namespace pixlane::cli
