// `pixlane info`: the size, format and pages of files.
#include <fmt/core.h>

#include <cmath>

#include "apps/cli/json.hpp"
#include "apps/cli/run/run.hpp"
#include "support/printable.hpp"

namespace pixlane::cli {
namespace {

// Pages that follow one another and are alike.
struct Run {
  int first = 0;
  int count = 0;
  PageInfo page;
};

struct Description {
  std::string format;
  int pages = 0;  // Unknown for a video.
  std::vector<Run> runs{};
  double frame_rate = 0;
};

Description describe(InputReader input) {
  if (input.frames) {
    const auto [frames, seconds] = input.frames->info().frame_rate;
    return {"Y4M", 0, {{.page = {input.frames->spec()}}}, seconds > 0 ? static_cast<double>(frames) / seconds : 0};
  }
  Description result{input.pages->format(), input.pages->pages()};
  for (int index = 0; index < result.pages; ++index) {
    input.pages->check_convertible(index);
    const PageInfo page = input.pages->info(index);
    if (result.runs.empty() || result.runs.back().page != page) result.runs.push_back({index + 1, 0, page});
    ++result.runs.back().count;
  }
  return result;
}

std::string details(const PageInfo& page) {
  std::string text;
  const Metadata& metadata = page.metadata;
  if (metadata.x_dpi > 0) {
    text += metadata.x_dpi == metadata.y_dpi ? fmt::format(", {:.6g} dpi", metadata.x_dpi)
                                             : fmt::format(", {:.6g}x{:.6g} dpi", metadata.x_dpi, metadata.y_dpi);
  }
  if (!metadata.icc_profile.empty()) text += ", ICC profile";
  if (metadata.gamma > 0) text += fmt::format(", gamma {}", metadata.gamma);
  if (metadata.place) text += ", georeferenced";
  if (metadata.no_data) text += fmt::format(", no-data {}", *metadata.no_data);
  if (const auto& axes = metadata.axes)
    text += fmt::format(", c={} z={} t={}", axes->channels, axes->slices, axes->frames);
  if (const auto& scale = metadata.scale; scale && scale->pixel_width > 0)
    text += fmt::format(", pixels of {:.6g}x{:.6g} {}", scale->pixel_width, scale->pixel_height,
                        core::printable(scale->unit));
  if (page.bands > 0) text += fmt::format(", {} bands", page.bands);
  if (page.levels > 1) text += fmt::format(", {} levels", page.levels);
  if (page.orientation != 1) text += fmt::format(", orientation {}", page.orientation);
  return text;
}

void print(const std::string& path, const Description& file) {
  const PageInfo& first = file.runs[0].page;
  fmt::print("{}: {}, {}, {}{}\n", core::printable(path), file.format, first.spec.name(),
             file.pages == 0 ? fmt::format("video at {:.5g} frames a second", file.frame_rate)
                             : fmt::format("{} page{}", file.pages, file.pages == 1 ? "" : "s"),
             details(first));
  for (const Run& run : std::span(file.runs).subspan(1)) {
    fmt::print("  {}: {}{}\n",
               run.count == 1 ? fmt::format("page {}", run.first)
                              : fmt::format("pages {} to {}", run.first, run.first + run.count - 1),
               run.page.spec.name(), details(run.page));
  }
}

Json to_json(const PageInfo& page) {
  const Metadata& metadata = page.metadata;
  Json result{{"width", page.spec.width},
              {"height", page.spec.height},
              {"format", page.spec.format.name()},
              {"dpi", metadata.x_dpi > 0 ? Json{metadata.x_dpi, metadata.y_dpi} : Json()},
              {"icc_profile", !metadata.icc_profile.empty()},
              {"orientation", page.orientation}};
  if (page.bands > 0) result["bands"] = page.bands;
  if (page.levels > 1) result["levels"] = page.levels;
  if (metadata.gamma > 0) result["gamma"] = metadata.gamma;
  if (metadata.place) result["to_map"] = metadata.place->to_map ? Json(*metadata.place->to_map) : Json();
  if (metadata.no_data)
    result["no_data"] =
        std::isfinite(*metadata.no_data) ? Json(*metadata.no_data) : Json(fmt::format("{}", *metadata.no_data));
  if (const auto& axes = metadata.axes)
    result["axes"] = {{"c", axes->channels}, {"z", axes->slices}, {"t", axes->frames}};
  if (const auto& scale = metadata.scale)
    result["scale"] = {{"unit", scale->unit}, {"pixel", {scale->pixel_width, scale->pixel_height}}};
  return result;
}

Json to_json(const std::string& path, const Description& file) {
  Json result{{"file", path}, {"file_format", file.format}, {"pages", file.pages > 0 ? Json(file.pages) : Json()}};
  result.update(to_json(file.runs[0].page));
  if (file.pages == 0) result["frame_rate"] = file.frame_rate;
  for (const Run& run : std::span(file.runs).subspan(1))
    result["changes"].emplace_back(Json{{"page", run.first}}).update(to_json(run.page));
  return result;
}

}  // namespace

int info(const FileArguments& arguments) {
  Console console;
  const FoundFiles inputs = find_inputs(arguments, console);
  bool failed = !inputs.failures.empty();
  Json files = Json::array();
  for (const InputFile& input : inputs.files) {
    try {
      const Description file = describe({input.path, std::nullopt, read_options(arguments, console)});
      arguments.json ? files.push_back(to_json(input.path, file)) : print(input.path, file);
    } catch (const Error& error) {
      console.error(error);
      failed = true;
    }
  }
  if (arguments.json) fmt::print("{}", text_of(files));
  return failed ? exit_failed : 0;
}

}  // namespace pixlane::cli
