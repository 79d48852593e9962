// The results of one input: the checked way to them, and their files.
#include "io/convert/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/convert/video_colors.hpp"

namespace pixlane::converting {
namespace {

std::vector<Pipeline> branches_of(const Pipeline& pipeline) {
  std::vector<Pipeline> branches;
  for (const std::string& name : pipeline.results()) branches.push_back(pipeline.only(name));
  return branches.empty() ? std::vector{pipeline} : branches;
}

}  // namespace

std::uint64_t Route::output_bytes() const {
  std::uint64_t bytes = 0;
  for (const Branch& branch : branches) bytes += branch.output.bytes();
  return bytes;
}

std::vector<Image> Route::results(const std::function<Tables(const std::vector<NamedImages>& outputs)>& run) const {
  const std::vector<std::string> names = pipeline.results();
  const auto name_of = [&](std::size_t i) { return names.empty() ? std::string_view() : names[i]; };
  std::vector<Image> made(branches.size());
  std::vector<NamedImages> outputs;
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (!branches[i].output.is_object_table()) outputs.push_back({name_of(i), made[i] = Image(branches[i].output)});
  }
  Tables tables = run(outputs);
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (made[i].empty()) made[i] = std::move(tables.find(name_of(i))->second[0]);
  }
  return made;
}

Route Outputs::route_from(const ImageSpec& input) {
  const auto reads_no_frame = [&](const Pipeline& branch) {
    return needs_rgb(branch, input, batch_.specs, !batch_.options.raw);
  };
  const bool decodes = input_.reader.frames && std::ranges::any_of(branches_of(batch_.pipeline), reads_no_frame);
  const Pipeline whole = decodes ? color(ColorModel::rgb).then(batch_.pipeline) : batch_.pipeline;
  const std::vector<std::string> names = whole.results();
  Route route{input};
  std::vector<NamedPipeline> results;
  for (const Pipeline& pipeline : branches_of(whole)) {
    const std::size_t index = route.branches.size();
    route.pipeline = route.branches.emplace_back(branch_to(index, pipeline, input, decodes)).pipeline;
    if (!names.empty()) results.push_back({"result" + std::to_string(index), route.pipeline});
  }
  if (!names.empty()) route.pipeline = output(results);
  route.working_bytes = batch_.engine.working_memory(route.pipeline, input, batch_.specs);
  check_memory(route);
  return route;
}

// The first call also settles the destination, whose format on standard output can depend on the result.
Branch Outputs::branch_to(std::size_t index, const Pipeline& pipeline, const ImageSpec& input, bool decodes) {
  Branch branch{pipeline, result_of(pipeline, input)};
  if (destinations_.size() == index) {
    const std::string same = input_.reader.pages ? input_.reader.pages->format() : batch_.options.raw ? "raw" : "y4m";
    destinations_.emplace_back(batch_, batch_.names[index], input_.file, pages_,
                               branch.output.format.is_table() ? "csv" : same);
  }
  const std::string format = destinations_[index].format();
  if (format == "Y4M" || (format == "raw" && decodes)) {
    branch.pipeline = pipeline | back_to_video(branch.output.format, input.format, format == "Y4M");
    branch.output = result_of(branch.pipeline, input);
  }
  destinations_[index].check(branch.output);
  check_pixels(branch.output);
  if (format == "raw" && branch.output != input && batch_.options.notice)
    batch_.options.notice(
        fmt::format("the raw frames from {} are {}", core::in_quotes(input_.file.path), branch.output.name()));
  return branch;
}

void Outputs::check_pixels(const ImageSpec& result) const {
  const std::uint64_t most = batch_.options.reading.max_pixels.value_or(default_max_pixels);
  if (static_cast<std::uint64_t>(result.width) * result.height > most) {
    throw Error(fmt::format("a result of {} is more than the limit of {} pixels; --max-pixels raises that",
                            result.name(), most));
  }
}

void Outputs::check_memory(const Route& route) const {
  const std::uint64_t bytes = route.input.bytes() + route.output_bytes() + route.working_bytes;
  if (bytes > batch_.budget.available()) {
    throw Error(fmt::format(
        "an input of {}, its result of {} and the work between them need {} MiB of memory, and {} MiB are available",
        route.input.name(), route.branches[0].output.name(), bytes >> 20, batch_.budget.available() >> 20));
  }
}

std::vector<Route> Outputs::routes_from(std::span<const int> input_pages) {
  ImageReader& reader = *input_.reader.pages;
  std::vector<Route> routes;
  for (const int page : input_pages) {
    const ImageSpec spec = reader.info(page).spec;
    // What is available depends on what the other files hold just now.
    const MemoryBudget::Share share(batch_.budget, 2 * spec.bytes());
    reader.check_limits(page);
    routes.push_back(!routes.empty() && routes.back().input == spec ? routes.back() : route_from(spec));
  }
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    std::uint64_t bytes = 0;
    for (const Route& route : routes) bytes += route.branches[i].output.bytes();
    destinations_[i].writing().big_tiff = !batch_.names[i].one_for_each_page() && bytes >= big_tiff_bytes;
  }
  return routes;
}

Route Outputs::route_from_video() {
  const VideoReader& reader = *input_.reader.frames;
  Route route = route_from(reader.spec());
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    destinations_[i].writing().video = reader.info().after(route.branches[i].pipeline, route.input, batch_.specs);
    destinations_[i].writing().big_tiff = !batch_.names[i].one_for_each_page() && pages_.count() == 0;
  }
  return route;
}

bool Outputs::wants(int page) const {
  return !std::ranges::all_of(destinations_, [&](const Destination& destination) { return destination.has(page); });
}

void Outputs::add(int page, const Route& route, std::vector<Image> results, const Metadata& metadata) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Branch& branch = route.branches[i];
    if (!destinations_[i].has(page))
      destinations_[i].add(page, std::move(results[i]), metadata.after(branch.pipeline, route.input, branch.output));
  }
}

void Outputs::finish() {
  for (Destination& destination : destinations_) destination.finish();
}

}  // namespace pixlane::converting
