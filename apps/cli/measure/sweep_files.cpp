// The figures of `pixlane crossover` as JSON and CSV.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "apps/cli/json.hpp"
#include "apps/cli/measure/subject.hpp"
#include "apps/cli/measure/sweep.hpp"
#include "support/files/saved_json.hpp"

namespace pixlane::cli {
namespace {

using core::number_in;

constexpr core::SavedKind kind{"pixlane crossover", 1};

// To the nanosecond.
double tidy(double milliseconds) { return std::round(milliseconds * 1e6) / 1e6; }

Json json_of(const Sweep& sweep, const SweepRow& row, std::size_t way) {
  const Spread& spread = row.times[way];
  Json json = {{"backend", to_string(sweep.ways()[way].backend)}, {"memory", to_string(sweep.ways()[way].memory)}};
  for (const Part& part : sweep.parts()) {
    json[fmt::format("{}_ms", part.name)] = {{"median", tidy(spread.median.*part.time)},
                                             {"p10", tidy(spread.low.*part.time)},
                                             {"p90", tidy(spread.high.*part.time)}};
  }
  const std::optional<double> images = sweep.images_to_repay(row, way);
  json["images_to_repay_startup"] = images ? Json(static_cast<std::int64_t>(std::min(*images, 1e18))) : Json();
  if (way == 0) return json;
  constexpr std::array outcomes{"loses", "ties", "wins"};
  json["outcome"] = outcomes.at(static_cast<std::size_t>(sweep.outcome(row, way)));
  json["investment_ms"] = tidy(spread.investment_ms);
  return json;
}

SweepRow row_from(const Json& json, const Sweep& sweep) {
  SweepRow row{static_cast<int>(number_in(json, "width", 1, max_side)),
               static_cast<int>(number_in(json, "height", 1, max_side))};
  for (const Way& way : sweep.ways()) {
    const Json& all = json.at("times");
    const auto found = std::find_if(all.begin(), all.end(), [&](const Json& each) {
      return each.at("backend") == to_string(way.backend) && each.at("memory") == to_string(way.memory);
    });
    if (found == all.end()) throw Error(fmt::format("{} has no times for {}", row.size(), way.name));
    Spread& spread = row.times.emplace_back();
    spread.investment_ms =
        found->contains("investment_ms") ? number_in(*found, "investment_ms", 0, 1e12) : sweep.startup_ms;
    for (const Part& part : sweep.parts()) {
      const Json& times = found->at(fmt::format("{}_ms", part.name));
      const double least = part.time == &Timings::total_ms ? 1e-6 : 0;
      spread.median.*part.time = number_in(times, "median", least, 1e9);
      spread.low.*part.time = number_in(times, "p10", least, 1e9);
      spread.high.*part.time = number_in(times, "p90", least, 1e9);
    }
  }
  return row;
}

Sweep sweep_from(const Json& json) {
  Sweep sweep{json.at("pipeline"), json.at("image_format"), Machine::parse(json.at("machine").dump()),
              json.at("gpu_problem").is_null() ? "" : json["gpu_problem"].get<std::string>(),
              number_in(json, "startup_ms", 0, 1e9)};
  // The first files had none of these.
  if (json.contains("batch")) sweep.batch = static_cast<std::size_t>(number_in(json, "batch", 1, 1e6));
  if (!json.value("results", Json()).is_null()) sweep.results = memory_named(json["results"]);
  sweep.is_jpeg = json.value("jpeg", false);
  sweep.is_predicted = json.value("predicted", false);
  sweep.was_busy = json.value("busy", false);
  for (const Json& row : json.at("sizes")) sweep.rows.push_back(row_from(row, sweep));
  if (sweep.rows.empty()) throw Error("it holds no sizes");
  std::ranges::stable_sort(sweep.rows, {}, &SweepRow::pixels);
  return sweep;
}

}  // namespace

std::string json_of(const Sweep& sweep) {
  Json json = kind.header();
  json.update({{"pipeline", sweep.pipeline},
               {"image_format", sweep.format},
               {"machine", core::Json::parse(sweep.machine.json())},
               {"gpu_problem", sweep.gpu_problem.empty() ? Json() : Json(sweep.gpu_problem)},
               {"startup_ms", tidy(sweep.startup_ms)},
               {"batch", sweep.batch},
               {"results", sweep.results ? Json(to_string(*sweep.results)) : Json()},
               {"jpeg", sweep.is_jpeg},
               {"predicted", sweep.is_predicted},
               {"busy", sweep.was_busy},
               {"crossover", Json::object()}});
  for (const Verdict& verdict : verdicts_of(sweep)) {
    json["crossover"][std::string(sweep.data_of(verdict.way))] = {
        {"wins_from", verdict.first_win ? Json(sweep.rows[*verdict.first_win].size()) : Json()},
        {"pixels", verdict.first_win ? Json(std::llround(verdict.crossing_pixels)) : Json()},
        {"verdict", verdict.text}};
  }
  for (const SweepRow& row : sweep.rows) {
    Json times;
    for (std::size_t way = 0; way < sweep.ways().size(); ++way) times.push_back(json_of(sweep, row, way));
    json["sizes"].push_back({{"width", row.width}, {"height", row.height}, {"times", times}});
  }
  return text_of(json);
}

Sweep parse_sweep(std::string_view text) { return core::parse_saved(text, kind, sweep_from); }

// It holds no text of the user's, which a spreadsheet might take for a formula.
std::string csv_of(const Sweep& sweep) {
  std::string text = "width,height,backend,memory";
  for (const Part& part : sweep.parts()) text += fmt::format(",{0}_ms,{0}_p10_ms,{0}_p90_ms", part.name);
  text += sweep.is_predicted ? ",images_to_repay_startup,predicted\n" : ",images_to_repay_startup\n";
  for (const SweepRow& row : sweep.rows) {
    for (std::size_t way = 0; way < sweep.ways().size(); ++way) {
      const auto& [median, low, high, investment] = row.times[way];
      text +=
          fmt::format("{},{},{},{}", row.width, row.height, to_string(sweep.ways()[way].backend), sweep.data_of(way));
      for (const Part& part : sweep.parts())
        text += fmt::format(",{:.6f},{:.6f},{:.6f}", median.*part.time, low.*part.time, high.*part.time);
      const std::optional<double> images = sweep.images_to_repay(row, way);
      text += images ? fmt::format(",{:.0f}", *images) : ",";
      text += sweep.is_predicted ? ",true\n" : "\n";
    }
  }
  return text;
}

}  // namespace pixlane::cli
