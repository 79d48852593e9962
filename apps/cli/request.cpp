// What the commands that take a pipeline share: the pipeline, its further inputs and the engine's options.
#include "apps/cli/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "api/src/printable.hpp"
#include "api/src/text_file.hpp"

namespace pixlane::cli {
namespace {

std::string pipeline_text(const std::string& argument) {
  if (!argument.starts_with('@')) return argument;
  const std::string path = argument.substr(1);
  constexpr std::size_t longest = 4 << 20;  // The parser refuses more.
  try {
    return core::read_text(path, longest);
  } catch (const Error& error) {
    throw FileError(fmt::format("cannot read the pipeline in '{}': {}", path, error.what()));
  }
}

void print_message(const char* kind, std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s: %s\n", kind, printable_lines(message).c_str());
}

}  // namespace

Request::Request(const Arguments& arguments) {
  engine = as_usage([&]() -> EngineOptions {
    return {.backend = parse_backend(arguments.backend),
            .device = arguments.device,
            .threads = arguments.threads,
            .simd = arguments.simd,
            .fusion = !arguments.no_fusion,
            .variant = parse_variant(arguments.variant),
            .gpu_memory = arguments.gpu_memory,
            .notify = notice};
  });
  for (const std::string& pair : arguments.with) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("--with takes NAME=FILE, not '{}'", pair));
    names.push_back(pair.substr(0, equals));
    paths.push_back(pair.substr(equals + 1));
  }
  text = pipeline_text(arguments.pipeline);
  pipeline = as_usage([&] { return Pipeline::parse(text, names); });
  for (const std::string& path : paths) images.push_back(read(path));
}

std::vector<NamedSpec> Request::specs() const {
  std::vector<NamedSpec> result;
  result.reserve(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) result.push_back({names[i], images[i].spec()});
  return result;
}

RunOptions Request::run_options() const {
  RunOptions options;
  for (std::size_t i = 0; i < images.size(); ++i) options.with.push_back({names[i], images[i]});
  return options;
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

void report(const std::exception& error) { print_message("error", error.what()); }
void notice(std::string_view message) { print_message("notice", message); }

}  // namespace pixlane::cli
