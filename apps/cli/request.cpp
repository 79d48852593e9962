// What the commands that take a pipeline share: the pipeline, its further inputs and the engine's options.
#include "apps/cli/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>

#include "apps/cli/console.hpp"
#include "pixlane/pipeline_text.hpp"
#include "support/printable.hpp"
#include "support/text_file.hpp"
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
    throw FileError(fmt::format("cannot read the pipeline in {}: {}", in_quotes(path), error.what()));
  }
}

Values values_of(const std::vector<std::string>& pairs) {
  Values values;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("--set takes NAME=VALUE, not {}", in_quotes(pair)));
    try {
      values.push_back({pair.substr(0, equals), parse_value(pair.substr(equals + 1))});
    } catch (const PipelineError& error) {
      throw UsageError(fmt::format("--set {}: {}", core::printable(pair.substr(0, equals)), error.what()));
    }
  }
  return values;
}

void print_message(const char* kind, std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s: %s\n", kind, printable_lines(message).c_str());
}

}  // namespace

Image read_one(const std::string& path, ReadOptions options) {
  options.notice = notice;
  ImageReader reader(path, options);
  if (reader.pages() > 1) {
    throw FileError(
        fmt::format("{} has {} pages or frames, where one image is wanted; take one out with `pixlane run "
                    "input FILE --page 1 -o page.tif`",
                    in_quotes(path), reader.pages()));
  }
  return reader.read();
}

std::function<void(std::string_view)> once_each(std::function<void(std::string_view)> listener) {
  struct Told {
    std::mutex mutex;
    std::set<std::string> notices;
  };
  return [listener = std::move(listener), told = std::make_shared<Told>()](std::string_view message) {
    const std::scoped_lock lock(told->mutex);
    if (told->notices.emplace(message).second) listener(message);
  };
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
    if (equals == std::string::npos) throw UsageError(fmt::format("--with takes NAME=FILE, not {}", in_quotes(pair)));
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
      notice(fmt::format("the pipeline does not use {}, which --with gives", in_quotes(names[i])));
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
  return results.empty() ? std::vector{NamedPipeline{{}, pipeline}} : results;
}

std::vector<Variant> named_variants() {
  return {Variant::global, Variant::readonly, Variant::constant, Variant::shared, Variant::texture, Variant::warp};
}

std::string printable_lines(std::string_view text) {
  std::string result;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    result += core::printable(text.substr(0, end)) + '\n';
  return result + core::printable(text);
}

// The standard library quotes a file's name as it is, line breaks included.
void report(const std::exception& error) {
  const bool quotes_names = dynamic_cast<const std::filesystem::filesystem_error*>(&error) != nullptr;
  print_message("error", quotes_names ? core::printable(error.what()) : error.what());
}

void notice(std::string_view message) { print_message("notice", message); }

}  // namespace pixlane::cli
