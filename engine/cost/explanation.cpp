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

std::string text_of(const Forecast& forecast) {
  const std::string_view name = to_string(forecast.backend);
  if (!forecast.problem.empty()) return fmt::format("{:<7} not possible: {}\n", name, forecast.problem);
  const Timings& time = forecast.time;
  std::string text = fmt::format("{:<7} {} an image", name, time_text(time.total_ms));
  if (forecast.startup_ms > 0) text += fmt::format(", after {} to start", time_text(forecast.startup_ms));
  text += "\n";
  if (forecast.upload_bytes + forecast.download_bytes > 0) {
    text += fmt::format("        upload {} in {}, compute {}, download {} in {}{}\n", size_text(forecast.upload_bytes),
                        time_text(time.upload_ms), time_text(time.compute_ms), size_text(forecast.download_bytes),
                        time_text(time.download_ms),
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
  const std::string where = result_memory == memory
                                ? fmt::format("in {}", to_string(memory))
                                : fmt::format("from {} to {}", to_string(memory), to_string(result_memory));
  std::string all = fmt::format("{}\n{} to {}, {} memory, {}\n{}; {}\n\n", pipeline, input.name(), output.name(), where,
                                core::counted(static_cast<double>(images), "image"), machine.name(),
                                calibrated ? "calibrated" : "default costs, which `pixlane calibrate` replaces");
  for (const Forecast& each : forecasts) all += text_of(each);
  return all + fmt::format("\nchoice  {}: {}\n", to_string(choice), reason);
}

}  // namespace pixlane
