// `pixlane explain` and `pixlane calibrate`: the cost model's answers, and its figures for this machine.
#include <fmt/core.h>

#include "apps/cli/json.hpp"
#include "apps/cli/measure/busy.hpp"
#include "apps/cli/measure/images.hpp"
#include "apps/cli/measure/progress.hpp"
#include "apps/cli/measure/subject.hpp"
#include "apps/cli/messages.hpp"
#include "support/printable.hpp"
#include "support/quantities.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::cli {
namespace {

Json json_of(const Forecast& forecast) {
  if (!forecast.problem.empty()) return {{"problem", forecast.problem}};
  Json groups = Json::array();
  for (const FusedGroup& group : forecast.groups) {
    groups.push_back({{"stages", group.stages},
                      {"kernel", group.kernel},
                      {"bytes_read", group.bytes_read},
                      {"bytes_written", group.bytes_written}});
  }
  return {{"problem", nullptr},
          {"predicted_ms", forecast.time.total_ms},
          {"decode_ms", forecast.time.decode_ms},
          {"upload_ms", forecast.time.upload_ms},
          {"compute_ms", forecast.time.compute_ms},
          {"download_ms", forecast.time.download_ms},
          {"startup_ms", forecast.startup_ms},
          {"upload_bytes", forecast.upload_bytes},
          {"download_bytes", forecast.download_bytes},
          {"bands", forecast.bands},
          {"memory_bytes", forecast.memory_bytes},
          {"groups", groups}};
}

Json json_of(const Explanation& explanation) {
  Json json = {{"pipeline", explanation.pipeline},     {"input", explanation.input.name()},
               {"output", explanation.output.name()},  {"data", to_string(explanation.memory)},
               {"images", explanation.images},         {"machine", explanation.machine.name()},
               {"calibrated", explanation.calibrated}, {"choice", to_string(explanation.choice)},
               {"reason", explanation.reason},         {"results", to_string(explanation.result_memory)}};
  json.update({{"batch", explanation.batch},
               {"coded_bytes", explanation.coded_bytes},
               {"threads", explanation.machine.threads}});
  for (const Forecast& forecast : explanation.forecasts)
    json["backends"][std::string(to_string(forecast.backend))] = json_of(forecast);
  return json;
}

// Two qualities at each size tell the price of a byte from that of a pixel.
std::vector<std::vector<std::byte>> jpegs_to_calibrate_on() {
  std::vector<std::vector<std::byte>> files;
  for (const auto [width, height] : {std::array{96, 72}, {500, 375}, {2000, 1500}}) {
    const Image picture = apps::terrain({width, height, rgb8}, 1);
    for (const int quality : {70, 95}) files.push_back(encode(picture, "jpg", {.quality = quality}));
  }
  return files;
}

}  // namespace

int explain(const Arguments& arguments) {
  Request request(arguments, Request::Reads::headers);
  const Subject subject = subject_of(arguments, counts_decoding(arguments), Request::Reads::headers);
  ExplainOptions options = explain_options(request, subject, placement_of(arguments));
  options.images = arguments.images;
  if (!arguments.profile.empty()) options.profile = request.engine.profile = Profile::named(arguments.profile);
  // Every backend is explained, whichever is asked for; and an engine for `cuda` would start it.
  const Backend asked = std::exchange(request.engine.backend, Backend::automatic);
  Explanation explanation = Engine(request.engine).explain(request.pipeline, subject.spec, options);
  if (asked != Backend::automatic && asked != explanation.choice) {
    explanation.reason =
        fmt::format("it was asked for; auto would take {}: {}", to_string(explanation.choice), explanation.reason);
    explanation.choice = asked;
  }
  fmt::print("{}", arguments.json ? text_of(json_of(explanation)) : printable_lines(explanation.text()));
  return 0;
}

int calibrate(const Arguments& arguments) {
  const std::string path = arguments.profile.empty() ? Profile::user_path() : arguments.profile;
  if (path.empty()) throw UsageError("there is no place for the profile; give -o FILE, or set PIXLANE_CACHE_DIR");
  warn_if_busy();
  const core::Stopwatch stopwatch;
  const Progress progress;
  progress.show(0, "compiling kernels");
  CalibrateOptions options{arguments.device, arguments.seconds,
                           [&](double share) { progress.show(share, "timing pipelines"); }};
  const std::vector<std::vector<std::byte>> files = jpegs_to_calibrate_on();
  const std::vector<EncodedImage> jpegs(files.begin(), files.end());
  for (const EncodedImage& jpeg : jpegs) options.jpegs.push_back(&jpeg);
  const Calibration calibration = pixlane::calibrate(options);
  progress.clear();
  calibration.profile.save(path);
  std::string text = fmt::format("{}\n", calibration.profile.machine.name());
  if (!calibration.gpu_problem.empty()) text += fmt::format("Only the CPU was measured: {}\n", calibration.gpu_problem);
  text += fmt::format("{} measurements in {}; the model is within {:.0f}% of half of them\nSaved to {}\n",
                      calibration.measurements, core::time_text(stopwatch.milliseconds()),
                      100 * calibration.typical_error, core::printable(path));
  fmt::print("{}", printable_lines(text));
  return 0;
}

}  // namespace pixlane::cli
