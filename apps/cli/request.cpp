// What the commands that take a pipeline share: the pipeline, its further inputs and the engine's options.
#include "apps/cli/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "apps/cli/messages.hpp"
#include "pixlane/pipeline_text.hpp"
#include "support/files/text_file.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane::cli {
namespace {

std::string pipeline_text(const std::string& argument) {
  if (!argument.starts_with('@')) return argument;
  const std::string path = argument.substr(1);
  constexpr std::size_t longest = 4 << 20;  // The parser refuses more.
  try {
    return core::read_text(path, longest);
  } catch (const Error& error) {
    throw FileError(fmt::format("cannot read the pipeline in {}: {}", core::in_quotes(path), error.what()));
  }
}

Values values_of(const std::vector<std::string>& pairs) {
  Values values;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos)
      throw UsageError(fmt::format("--set takes NAME=VALUE, not {}", core::in_quotes(pair)));
    try {
      values.push_back({pair.substr(0, equals), parse_value(pair.substr(equals + 1))});
    } catch (const PipelineError& error) {
      throw UsageError(fmt::format("--set {}: {}", core::printable(pair.substr(0, equals)), error.what()));
    }
  }
  return values;
}

}  // namespace

Format format_of(const Arguments& arguments) {
  return arguments.format.empty() ? rgb8 : as_usage([&] { return Format::parse(arguments.format); });
}

ImageSpec parse_size(std::string_view text, Format format, std::string_view flag, bool square_allowed) {
  const auto side = [&](std::string_view digits) {
    int value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error == std::errc{} && end == digits.data() + digits.size() && value >= 1) return value;
    throw UsageError(fmt::format("{} takes WIDTHxHEIGHT, such as 1920x1080{}, not '{}'", flag,
                                 square_allowed ? ", or the side of a square" : "", text));
  };
  const std::size_t cross = text.find_first_of("xX");
  if (cross == std::string_view::npos) return {side(text), side(square_allowed ? text : ""), format};
  return {side(text.substr(0, cross)), side(text.substr(cross + 1)), format};
}

Image read_one(const std::string& path, ReadOptions options) {
  options.notice = notice;
  ImageReader reader(path, options);
  if (reader.pages() > 1) {
    throw FileError(
        fmt::format("{} has {} pages or frames, where one image is wanted; take one out with `pixlane run "
                    "input FILE --page 1 -o page.tif`",
                    core::in_quotes(path), reader.pages()));
  }
  return reader.read();
}

Request::Request(const Arguments& arguments, Reads reads)
    : shrink_on_load(arguments.shrink_on_load), reading(arguments.reading) {
  engine = as_usage([&]() -> EngineOptions {
    return {.backend = parse_backend(arguments.backend),
            .device = arguments.device,
            .threads = arguments.threads,
            .simd = arguments.simd,
            .fusion = !arguments.no_fusion,
            .variant = parse_variant(arguments.variant),
            .gpu_memory = arguments.gpu_memory,
            .notify = once_each(notice)};
  });
  for (const std::string& pair : arguments.with) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos)
      throw UsageError(fmt::format("--with takes NAME=FILE, not {}", core::in_quotes(pair)));
    names.push_back(pair.substr(0, equals));
    paths.push_back(pair.substr(equals + 1));
  }
  text = pipeline_text(arguments.pipeline);
  const Values values = values_of(arguments.values);
  pipeline = as_usage([&] { return Pipeline::parse(text, names).bound_to(names).with_values(values); });
  const std::vector<std::string> used = pipeline.inputs();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    further.push_back({names[i], reads == Reads::pixels ? images.emplace_back(read_one(paths[i], reading)).spec()
                                                        : ImageReader(paths[i], reading).info().spec});
    if (core::lowercase(names[i]) != "input" && std::ranges::count(used, core::lowercase(names[i])) == 0)
      notice(fmt::format("the pipeline does not use {}, which --with gives", core::in_quotes(names[i])));
  }
}

RunOptions Request::run_options() const {
  RunOptions options{.shrink_on_load = shrink_on_load};
  for (std::size_t i = 0; i < images.size(); ++i) options.with.push_back({names[i], images[i]});
  return options;
}

std::vector<NamedPipeline> results_of(const Pipeline& pipeline) {
  std::vector<NamedPipeline> results;
  for (const std::string& name : pipeline.results()) results.push_back({name, pipeline.only(name)});
  if (results.empty()) results.push_back({{}, pipeline});
  return results;
}

std::vector<Variant> named_variants() {
  return {Variant::global, Variant::readonly, Variant::constant, Variant::shared, Variant::texture, Variant::warp};
}

}  // namespace pixlane::cli
