// The stage `measure`.
#include "api/stages/measure.hpp"

#include <algorithm>

#include "api/stages/calculator.hpp"
#include "api/stages/common.hpp"
#include "support/arithmetic.hpp"

namespace pixlane {
namespace core {
namespace {

const std::vector<std::string>& measure_names() {
  static const auto& names = lasting_words({"min", "max", "mean", "deviation", "median", "percentile", "count"});
  return names;
}

Measured column_of(const std::vector<PlaneId>& rows, int column, StageBuilder& builder) {
  Measured found;
  for (const PlaneId row : rows) found.push_back(builder.crop(row, {column, 0, 1, 1}));
  return found;
}

// A row of every `Derive::Measure` for each plane.
std::vector<PlaneId> measures_of(const std::vector<PlaneId>& planes, StageBuilder& builder) {
  return summary_of(ops::Derive::Kind::measures, planes, builder);
}

Measured counts_of(const Planes& input, StageBuilder& builder) {
  Calculator calculate(builder, input.ids[0]);
  std::vector<PlaneId> ones;
  for (const PlaneId plane : input.ids) {
    const PlaneId size = calculate(ops::AbsoluteDifference{}, {calculate.samples(plane), calculate.number(0)});
    ones.push_back(calculate.result(calculate(ops::Greater{}, {size, calculate.number(0)}), SampleType::u8));
  }
  builder.tabulate_stage();
  return measured(ops::Derive::sum_of_all, ones, builder);
}

Measured values_of(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const auto ranked = [&](double percent) { return percentiles(input.ids, percent, percent, builder)[0]; };
  switch (arguments.choice<Measure>("what")) {
    case Measure::min: return measured(ops::Derive::minimum, input.ids, builder);
    case Measure::max: return measured(ops::Derive::maximum, input.ids, builder);
    case Measure::mean: return measured(ops::Derive::mean, input.ids, builder);
    case Measure::deviation: return measured(ops::Derive::deviation, input.ids, builder);
    case Measure::median: return ranked(50);
    case Measure::percentile: return ranked(arguments.number("percent"));
    case Measure::count: break;
  }
  builder.note_own_scale();
  return counts_of(input, builder);
}

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  Planes output{{1, 1, input.spec.format}, values_of(arguments, input, builder)};
  output.spec.format.type = SampleType::f32;
  // Unlike the kernels that measure, a point operation can write one plane to several channels.
  for (PlaneId& plane : output.ids) plane = builder.map(ops::Cast{}, {plane}, SampleType::f32);
  return output;
}

void check(const Arguments& arguments) {
  const bool needs_percent = arguments.choice<Measure>("what") == Measure::percentile;
  if (needs_percent && !arguments.has("percent"))
    arguments.fail("what", "say which, as in measure(percentile, percent=99)");
  if (!needs_percent && arguments.has("percent")) arguments.fail("percent", "only percentile takes a percent");
}

}  // namespace

std::vector<PlaneId> summary_of(ops::Derive::Kind kind, const std::vector<PlaneId>& planes, StageBuilder& builder) {
  const Size size = builder.extent_of(planes[0]);
  const auto count = static_cast<int>(planes.size());
  const std::vector<PlaneId> moments =
      builder.node(ops::Moments{}, planes, count, SampleType::f64,
                   {divide_up(size.width, ops::Moments::segment) * ops::Moments::fields, size.height});
  const ops::Derive derive{.kind = kind,
                           .width = size.width,
                           .height = size.height,
                           .may_lack = builder.type_of(planes[0]) == SampleType::f32};
  return kind == ops::Derive::Kind::summary
             ? builder.node(derive, moments, count, SampleType::f64, {ops::Derive::sum_of_all, 1})
             : builder.node(derive, moments, count, SampleType::f32, {ops::Derive::measure_count, 1});
}

Measured measured(ops::Derive::Measure what, const std::vector<PlaneId>& planes, StageBuilder& builder) {
  return column_of(measures_of(planes, builder), what, builder);
}

std::array<Measured, 2> percentiles(const std::vector<PlaneId>& planes, double first, double second,
                                    StageBuilder& builder) {
  const std::vector<PlaneId> rows =
      builder.node(ops::Percentiles{{first, second}}, planes, static_cast<int>(planes.size()), SampleType::f32,
                   {ops::Percentiles::results, 1});
  return {column_of(rows, 0, builder), column_of(rows, 1, builder)};
}

std::array<PlaneId, 2> finite_extremes(PlaneId plane, StageBuilder& builder) {
  if (builder.type_of(plane) == SampleType::f32) {
    // 0 times an infinity is NaN.
    Calculator calculate(builder, plane);
    plane = calculate(ops::Add{}, {plane, calculate(ops::Product{}, {plane, calculate.number(0)})});
  }
  const std::vector<PlaneId> row = measures_of({plane}, builder);
  return {column_of(row, ops::Derive::minimum, builder)[0], column_of(row, ops::Derive::maximum, builder)[0]};
}

Stage measure_stage() {
  return {
      {.name = "measure",
       .kind = StageKind::reduce,
       .help = "One value for each channel, as an f32 image of one pixel that later stages can read. NaN is left out.",
       .parameters = {{.name = "what",
                       .kind = ParameterKind::word,
                       .help = "count is of the samples that are not 0",
                       .required = true,
                       .words = measure_names()},
                      {.name = "percent",
                       .help = "for percentile, which takes the element that tile_percentile does",
                       .named_only = true,
                       .minimum = 0,
                       .maximum = 100}},
       .examples = {"level = measure(mean); subtract(level)", "measure(min)", "measure(max)", "measure(deviation)",
                    "measure(median)", "invert | measure(percentile, percent=99.5)",
                    "threshold(50%) | measure(count)"}},
      lower,
      GridEffect::warps,
      check};
}

}  // namespace core

Pipeline measure(Measure what, const MeasureOptions& options) {
  return stage("measure", {{"what", core::word_for(what, core::measure_names())}, {"percent", options.percent}});
}

}  // namespace pixlane
