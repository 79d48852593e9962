// The stages that give a table: `histogram` and `statistics`.
#include <fmt/core.h>

#include "api/language/stage.hpp"
#include "api/stages/measure.hpp"
#include "pixlane/stages.hpp"

namespace pixlane {
namespace core {
namespace {

constexpr int most_bins = 1 << 20;

Planes table_like(const Planes& input, SampleType type, int rows, std::vector<PlaneId> columns) {
  Format format = input.spec.format;
  format.type = type;
  format.layout = Layout::interleaved;
  return {{rows, 1, format}, std::move(columns)};
}

Planes lower_histogram(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Format format = input.spec.format;
  const double full = full_scale(format.type);
  const double low =
      arguments.has("low") ? arguments.level("low", full) : (format.type == SampleType::i16 ? -full - 1 : 0);
  const double high = arguments.has("high") ? arguments.level("high", full) : full;
  constexpr double narrowest = 1e-60;
  if (high - low < narrowest) arguments.fail(fmt::format("low is {} and high is {}; low must be less", low, high));
  const int bins = arguments.integer("bins");
  const ops::Count count{bins, low, high - low, 1 / (high - low), input.spec.width, input.spec.height};
  return table_like(input, SampleType::u64, bins,
                    builder.node(count, input.ids, format.channels(), SampleType::u64, {bins, 1}));
}

Planes lower_statistics(const Arguments& /*arguments*/, const Planes& input, StageBuilder& builder) {
  return table_like(input, SampleType::f64, ops::Derive::sum_of_all,
                    summary_of(ops::Derive::Kind::summary, input.ids, builder));
}

}  // namespace

Stage histogram_stage() {
  return {{.name = "histogram",
           .kind = StageKind::reduce,
           .help = "A table of 64-bit counts in bins of equal width, per channel. Outliers count in the end bins, and "
                   "NaN in none.",
           .parameters = {{.name = "bins",
                           .kind = ParameterKind::integer,
                           .help = "how many",
                           .default_value = 256,
                           .minimum = 1,
                           .maximum = most_bins},
                          {.name = "low",
                           .kind = ParameterKind::level,
                           .help = "where the first starts; by default 0, or -32768 for i16",
                           .named_only = true},
                          {.name = "high",
                           .kind = ParameterKind::level,
                           .help = "where the last ends; by default full scale",
                           .named_only = true}},
           .examples = {"histogram", "gray | histogram(10, low=20%, high=70%)", "histogram(65536)"},
           .result = ResultKind::table},
          lower_histogram,
          GridEffect::none};
}

Stage statistics_stage() {
  return {{.name = "statistics",
           .kind = StageKind::reduce,
           .help = "A table of the minimum, maximum, mean and population deviation of each channel, in doubles.",
           .examples = {"statistics", "gray | invert | statistics"},
           .result = ResultKind::table},
          lower_statistics,
          GridEffect::none};
}

}  // namespace core

Pipeline histogram(const HistogramOptions& options) {
  return stage("histogram", {{"bins", options.bins}, {"low", options.low}, {"high", options.high}});
}

Pipeline statistics() { return stage("statistics"); }

}  // namespace pixlane
