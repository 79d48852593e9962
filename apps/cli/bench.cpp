// `pixlane bench`: how long a pipeline takes, and how near that is to a copy of as many bytes.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "api/src/words.hpp"
#include "apps/cli/measure.hpp"
#include "apps/cli/request.hpp"
#include "apps/support/images.hpp"

namespace pixlane::cli {
namespace {

using Json = nlohmann::ordered_json;

ImageSpec parse_spec(const Arguments& arguments) {
  ImageSpec spec{7680, 4320,
                 arguments.format.empty() ? rgb8 : as_usage([&] { return Format::parse(arguments.format); })};
  if (arguments.size.empty()) return spec;
  const std::string size = core::lowercase(arguments.size);
  const char* end = size.data() + size.size();
  const auto width = std::from_chars(size.data(), end, spec.width);
  const auto height = std::from_chars(std::min(width.ptr + 1, end), end, spec.height);
  if (width.ec != std::errc{} || *width.ptr != 'x' || height.ec != std::errc{} || height.ptr != end ||
      std::min(spec.width, spec.height) < 1) {
    throw UsageError(fmt::format("--size takes WIDTHxHEIGHT, such as 1920x1080, not '{}'", arguments.size));
  }
  return spec;
}

Image input_of(const Arguments& arguments) {
  if (arguments.inputs.empty()) return support::noise(parse_spec(arguments), 1);
  if (!arguments.size.empty() || !arguments.format.empty())
    throw UsageError("--size and --format describe a generated image; leave them out with an input file");
  return read(arguments.inputs[0]);
}

// The same backend and memory, moving as many bytes in all.
double copy_speed(std::size_t bytes, EngineOptions options, Location location) {
  constexpr std::size_t widest = 8192;
  const std::size_t width = std::clamp<std::size_t>(bytes / 2, 1, widest);
  const Image input = support::noise(
      {static_cast<int>(width), static_cast<int>(std::max<std::size_t>(bytes / 2 / width, 1)), gray8}, 2);
  options.variant = Variant::automatic;
  return Workload(Pipeline(), input, {}, location).measure(options).gigabytes_a_second();
}

Json json_of(const Measurement& result, double copy) {
  return {{"backend", to_string(result.median.backend)},
          {"median_ms", result.median.total_ms},
          {"p99_ms", result.p99_ms},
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

}  // namespace

int bench(const Arguments& arguments) {
  const bool all = core::lowercase(arguments.variant) == "all";
  Arguments single = arguments;
  if (all) single.variant = "auto";
  Request request(single);
  if (all && request.engine.backend == Backend::automatic) request.engine.backend = Backend::cuda;
  if (all && request.engine.backend != Backend::cuda)
    throw UsageError("variants are kernels of the CUDA backend; give --backend cuda");
  const std::vector<std::string> memories{"pageable", "pinned", "device"};
  const std::string data = arguments.data.empty() ? memories[all ? 2 : 0] : arguments.data;
  const Location location{
      static_cast<Memory>(as_usage([&] { return core::index_of(data, memories, "kind of memory"); })),
      arguments.device};
  const Engine available(request.engine);  // Fails before the images are made.

  const Image input = input_of(arguments);
  for (const std::string& name : request.pipeline.inputs()) {
    if (std::ranges::count(request.names, name, core::lowercase) != 0) continue;
    request.names.push_back(name);
    request.images.push_back(support::noise(input.spec(), request.names.size() + 2));
  }
  const Workload workload(request.pipeline, input, request.run_options().with, location);
  const Measurement result = workload.measure(request.engine);
  const double copy = copy_speed(workload.bytes(), request.engine, location);
  Json json = {{"pipeline", request.pipeline.text()},
               {"input", input.spec().name()},
               {"data", to_string(location.memory)},
               {"variant", to_string(request.engine.variant)},
               {"copy_gb_per_s", copy}};
  json.update(json_of(result, copy));
  if (!arguments.json) {
    fmt::print("{} on {} in {} memory; a copy moves {:.1f} GB/s\n\n", request.pipeline.text(), input.spec().name(),
               to_string(location.memory), copy);
    fmt::print("{:<10} {:>9} {:>9} {:>9} {:>9} {:>9} {:>10} {:>8} {:>8}\n", all ? "variant" : "backend", "median ms",
               "p99", "upload", "compute", "download", "sustained", "GB/s", "of copy");
    print_row(all ? "auto" : to_string(result.median.backend), result, copy);
  }
  for (const Variant variant : all ? named_variants() : std::vector<Variant>()) {
    request.engine.variant = variant;
    Json& entry = json["variants"][std::string(to_string(variant))];
    try {
      const Measurement each = workload.measure(request.engine);
      entry = json_of(each, copy);
      if (!arguments.json) print_row(to_string(variant), each, copy);
    } catch (const VariantError& refusal) {
      entry = {{"refused", refusal.what()}};
      if (!arguments.json) fmt::print("{:<10} {}\n", to_string(variant), refusal.what());
    }
  }
  if (arguments.json) fmt::print("{}\n", json.dump(2));
  return 0;
}

}  // namespace pixlane::cli
