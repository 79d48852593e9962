// An explanation in words.
#include <fmt/core.h>

#include <algorithm>

#include "pixlane/error.hpp"
#include "pixlane/explain.hpp"
#include "support/quantities.hpp"

namespace pixlane {
namespace {

using core::size_text;
using core::time_text;

std::string text_of(const Forecast& forecast, std::size_t batch) {
  const std::string_view name = to_string(forecast.backend);
  if (!forecast.problem.empty()) return fmt::format("{:<7} not possible: {}\n", name, forecast.problem);
  const Timings& time = forecast.time;
  std::string text = fmt::format("{:<7} {} {}", name, time_text(time.total_ms), batch > 1 ? "a batch" : "an image");
  if (forecast.startup_ms > 0) text += fmt::format(", after {} to start", time_text(forecast.startup_ms));
  text += "\n";
  if (time.decode_ms > 0) text += fmt::format("        decode in {}\n", time_text(time.decode_ms));
  if (forecast.upload_bytes + forecast.download_bytes > 0) {
    const bool uploads_files = time.decode_ms > 0 && time.upload_ms == 0 && forecast.upload_bytes > 0;
    text += fmt::format("        upload {} {}, compute {}, download {} in {}{}\n", size_text(forecast.upload_bytes),
                        uploads_files ? "within that" : "in " + time_text(time.upload_ms), time_text(time.compute_ms),
                        size_text(forecast.download_bytes), time_text(time.download_ms),
                        forecast.bands > 1 ? fmt::format(", overlapped in {} bands", forecast.bands) : "");
  }
  int number = 0;
  for (const FusedGroup& group : forecast.groups) {
    text += fmt::format("        {}. {}: {}; reads {}, writes {}\n", ++number, group.stages, group.kernel,
                        size_text(group.bytes_read), size_text(group.bytes_written));
  }
  if (forecast.backend == Backend::cuda && forecast.groups.empty())
    text += "        this build has no CUDA kernels to name\n";
  if (forecast.backend != Backend::hybrid)
    text += fmt::format("        working memory: {}\n",
                        forecast.memory_bytes > 0 ? size_text(forecast.memory_bytes) : "no whole image");
  return text;
}

}  // namespace

const Forecast& Explanation::forecast(Backend backend) const {
  const auto found = std::ranges::find(forecasts, backend, &Forecast::backend);
  if (found == forecasts.end()) throw Error(fmt::format("there is no forecast for {}", to_string(backend)));
  return *found;
}

std::string Explanation::text() const {
  const std::string from = coded_bytes > 0 ? size_text(coded_bytes) + " encoded" : std::string(to_string(memory));
  const std::string where = result_memory == memory && coded_bytes == 0
                                ? fmt::format("in {}", from)
                                : fmt::format("from {} to {}", from, to_string(result_memory));
  std::string all = fmt::format("{}\n{} to {}, {} memory, {}{}\n{}; {}\n\n", pipeline, input.name(), output.name(),
                                where, core::counted(static_cast<double>(images), "image"),
                                batch > 1 ? fmt::format(" in batches of {}", batch) : "", machine.name(),
                                calibrated ? "calibrated" : "default costs, which `pixlane calibrate` replaces");
  for (const Forecast& each : forecasts) all += text_of(each, batch);
  return all + fmt::format("\nchoice  {}: {}\n", to_string(choice), reason);
}

}  // namespace pixlane
