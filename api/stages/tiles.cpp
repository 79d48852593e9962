// The stages that reduce each tile to one pixel.
#include <fmt/core.h>

#include "api/language/stage.hpp"
#include "api/stages/transforms.hpp"
#include "pixlane/stages.hpp"

namespace pixlane {
namespace core {
namespace {

template <ops::Statistic Statistic>
Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const int size = arguments.integer("size");
  builder.note_transform(scaling(1.0 / size, 1.0 / size));
  return size == 1 ? input : builder.tiles({size, Statistic, 50}, input);
}

Planes lower_percentile(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const int size = arguments.integer("size");
  builder.note_transform(scaling(1.0 / size, 1.0 / size));
  return size == 1 ? input : builder.tiles({size, ops::Statistic::rank, arguments.number("percent")}, input);
}

// `rest` ends each example's arguments.
StageInfo describe(const std::string& name, const char* what, const char* rest = "") {
  return {.name = name,
          .kind = StageKind::reduce,
          .help = fmt::format("One pixel for each square tile, per channel: {}. An edge tile uses the pixels it has.",
                              what),
          .parameters = {{.name = "size",
                          .kind = ParameterKind::integer,
                          .help = "the side of a tile",
                          .default_value = 32,
                          .minimum = 1,
                          .maximum = std::numeric_limits<int>::max()}},
          .examples = {fmt::format("gray | {}(32{})", name, rest), fmt::format("{}(3{})", name, rest),
                       fmt::format("{}(20{})", name, rest), fmt::format("gray | {}(300{})", name, rest)}};
}

}  // namespace

Stage tile_median_stage() {
  return {describe("tile_median", "element n / 2, from 0, of its n sorted samples"), lower<ops::Statistic::rank>,
          GridEffect::scales};
}

Stage tile_percentile_stage() {
  StageInfo info = describe("tile_percentile",
                            "element min(n - 1, floor(n * percent / 100)), from 0, of its n sorted samples", ", 87.5");
  info.parameters.push_back({.name = "percent",
                             .help = "0 is the least sample, and 100 the greatest",
                             .required = true,
                             .minimum = 0,
                             .maximum = 100});
  return {info, lower_percentile, GridEffect::scales};
}

Stage tile_min_stage() {
  return {describe("tile_min", "its least sample"), lower<ops::Statistic::minimum>, GridEffect::scales};
}

Stage tile_max_stage() {
  return {describe("tile_max", "its greatest sample"), lower<ops::Statistic::maximum>, GridEffect::scales};
}

Stage tile_mean_stage() { return {describe("tile_mean", "its mean"), lower<ops::Statistic::mean>, GridEffect::scales}; }

}  // namespace core

Pipeline tile_median(const TileOptions& options) { return stage("tile_median", {{"size", options.size}}); }
Pipeline tile_min(const TileOptions& options) { return stage("tile_min", {{"size", options.size}}); }
Pipeline tile_max(const TileOptions& options) { return stage("tile_max", {{"size", options.size}}); }
Pipeline tile_mean(const TileOptions& options) { return stage("tile_mean", {{"size", options.size}}); }
Pipeline tile_percentile(const TilePercentileOptions& options) {
  return stage("tile_percentile", {{"size", options.size}, {"percent", options.percent}});
}

}  // namespace pixlane
