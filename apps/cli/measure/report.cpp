// A sweep as one HTML page, with no script and nothing to fetch.
#include <fmt/core.h>

#include <algorithm>

#include "apps/cli/measure/markup.hpp"
#include "apps/cli/measure/sweep.hpp"
#include "support/quantities.hpp"

namespace pixlane::cli {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>pixlane crossover</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222830; background: #fff; max-width: 880px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin-bottom: .3em } h2 { font-size: 1.15em; margin: 1.8em 0 .4em }
pre { background: #f3f5f7; padding: .7em 1em; border-radius: 6px; white-space: pre-wrap; overflow-wrap: anywhere }
.verdict { border-left: 4px solid; padding-left: .8em; margin: .6em 0 }
.note, small { color: #68727d }
.sizes { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 360px), 1fr)); gap: .8em 2.5em }
.bars { display: grid; grid-template-columns: max-content 1fr 4.6em; gap: 3px .7em; align-items: center; font-size: 13px }
.bars b { grid-column: 1 / -1 } .bars > :nth-child(3n + 4) { text-align: right }
.bar { display: flex; height: 14px; position: relative }
.bar u { position: absolute; top: -2px; bottom: -2px; border-left: 2px solid #222830 }
.decode { background: #009e73 } .upload { background: #e69f00 } .compute { background: #56b4e9 } .download { background: #cc79a7 }
.key { display: inline-block; width: .8em; height: .8em; margin-right: .3em }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-size: 13px; width: 100% }
th, td { padding: 3px 8px; text-align: right; white-space: nowrap; vertical-align: top } td small { display: block }
tr > :nth-child(-n + 2) { text-align: left } tbody { border-top: 1px solid #d5d9de }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2em 1.2em } dd { margin: 0; overflow-wrap: anywhere }
dt { color: #68727d }
</style>
<h1>When does the GPU pay?</h1>
)";

std::string time_text(double milliseconds) {
  std::string text = core::time_text(milliseconds);
  return text.ends_with("us") ? text.replace(text.size() - 2, 1, "µ") : text;
}

std::string verdicts(const Sweep& sweep) {
  std::string html;
  for (const std::string& caveat : sweep.caveats()) html += fmt::format("<p><b>{}</b></p>\n", escaped(caveat));
  if (!sweep.gpu_problem.empty()) html += fmt::format("<p class=\"verdict\">{}</p>\n", escaped(sweep.why_only_cpu()));
  for (const Verdict& verdict : verdicts_of(sweep)) {
    html += fmt::format("<p class=\"verdict\" style=\"border-color: {}\">{}</p>\n", way_colors[verdict.way],
                        escaped(verdict.text));
  }
  return html;
}

std::span<const Part> without_total(const Sweep& sweep) { return sweep.parts().first(sweep.parts().size() - 1); }

std::string bars(const Sweep& sweep, const SweepRow& row) {
  double longest = 0;
  for (const Spread& spread : row.times) {
    const Timings& time = spread.median;
    longest = std::max({longest, time.total_ms, time.decode_ms + time.upload_ms + time.compute_ms + time.download_ms});
  }
  std::string html = fmt::format("<div class=\"bars\"><b>{}</b>\n", row.size());
  for (std::size_t way = 0; way < row.times.size(); ++way) {
    const Timings& time = row.times[way].median;
    html += fmt::format("<span>{}</span><div class=\"bar\">", sweep.ways()[way].name);
    for (const Part& part : without_total(sweep)) {
      html += fmt::format(R"(<i class="{0}" style="width: {1:.2f}%" title="{0}: {2}"></i>)", part.name,
                          100 * time.*part.time / longest, time_text(time.*part.time));
    }
    html += fmt::format("<u style=\"left: {:.2f}%\"></u></div><span>{}</span>\n", 100 * time.total_ms / longest,
                        time_text(time.total_ms));
  }
  return html + "</div>\n";
}

std::string table(const Sweep& sweep) {
  std::string html = "<div class=\"scroll\"><table><tr><th>size<th>backend";
  for (const Part& part : sweep.parts()) html += fmt::format("<th>{}", part.name);
  html += "<th>images to repay<br>the start\n";
  for (const SweepRow& row : sweep.rows) {
    html += "<tbody>";
    for (std::size_t way = 0; way < row.times.size(); ++way) {
      const auto& [median, low, high, investment] = row.times[way];
      html += fmt::format("<tr><td>{}<td>{}", way == 0 ? row.size() : "", sweep.ways()[way].name);
      for (const Part& part : sweep.parts()) {
        html += high.*part.time == 0 ? "<td>"
                : sweep.is_predicted ? "<td>" + time_text(median.*part.time)
                                     : fmt::format("<td>{}<small>{} to {}</small>", time_text(median.*part.time),
                                                   time_text(low.*part.time), time_text(high.*part.time));
      }
      html += fmt::format("<td>{}\n", sweep.repayment_text(row, way));
    }
  }
  return html + "</table></div>\n";
}

std::string machine(const Sweep& sweep) {
  const Machine& machine = sweep.machine;
  std::string html = fmt::format("<dl><dt>CPU<dd>{}, {}, {}\n", escaped(machine.cpu),
                                 core::counted(machine.threads, "thread"), escaped(machine.simd));
  if (!sweep.gpu_problem.empty()) return html + "<dt>GPU<dd>none that could be used</dl>\n";
  return html + fmt::format("<dt>GPU<dd>{}, {}<dt>Starting CUDA<dd>{}</dl>\n", escaped(machine.gpu),
                            core::size_text(machine.gpu_memory), time_text(sweep.startup_ms));
}

}  // namespace

std::string report_of(const Sweep& sweep) {
  std::string html = fmt::format("{}<pre>{}</pre>\n{}<h2>Time for one {}</h2>\n{}", head, escaped(sweep.pipeline),
                                 verdicts(sweep), sweep.batch > 1 ? "batch" : "image", plot_of(sweep));
  html += "<h2>Transfer against compute</h2>\n<p class=\"note\">";
  for (const Part& part : without_total(sweep)) html += fmt::format(R"(<i class="key {0}"></i>{0} &nbsp; )", part.name);
  html +=
      "<br>Each size has its own scale. The black mark is the total, which is less than the sum where transfers "
      "overlap.</p>\n<div class=\"sizes\">\n";
  for (const SweepRow& row : sweep.rows) html += bars(sweep, row);
  const char* method = sweep.is_predicted ? "Predicted by the cost model"
                                          : "Medians, and the range of eight runs in ten, on images that no cache held";
  return html + fmt::format(
                    "</div>\n<h2>The machine</h2>\n{}<h2>The figures</h2>\n<p class=\"note\">{}. Results end in "
                    "{}.</p>\n{}</html>\n",
                    machine(sweep), method,
                    sweep.results ? fmt::format("{} memory", to_string(*sweep.results))
                                  : "the memory that their input came from",
                    table(sweep));
}

}  // namespace pixlane::cli
