// What `run`, `verify` and `bench` share: the pipeline, its further inputs and the engine's options.
#include "apps/cli/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace pixlane::cli {
namespace {

std::string pipeline_text(const std::string& argument) {
  if (!argument.starts_with('@')) return argument;
  const std::string path = argument.substr(1);
  const std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    throw FileError(fmt::format("cannot read the pipeline in '{}': {}", path,
                                std::generic_category().message(file ? EISDIR : errno)));
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace

Request::Request(const Arguments& arguments) {
  engine = as_usage([&]() -> EngineOptions {
    return {.backend = parse_backend(arguments.backend),
            .device = arguments.device,
            .threads = arguments.threads,
            .simd = arguments.simd,
            .fusion = !arguments.no_fusion,
            .variant = parse_variant(arguments.variant)};
  });
  for (const std::string& pair : arguments.with) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("--with takes NAME=FILE, not '{}'", pair));
    names.push_back(pair.substr(0, equals));
    paths.push_back(pair.substr(equals + 1));
  }
  const std::string text = pipeline_text(arguments.pipeline);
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

void report(const std::exception& error) {
  std::string message = error.what();
  std::ranges::replace_if(message, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
  std::fflush(stdout);
  std::fprintf(stderr, "error: %s\n", message.c_str());
}

}  // namespace pixlane::cli
