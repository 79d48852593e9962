// What `run`, `verify` and `bench` share: the pipeline, its further inputs and the engine's options.
#pragma once

#include <string>
#include <vector>

#include "apps/cli/commands.hpp"

namespace pixlane::cli {

/// Calls `parse`, and reports a failure as wrong usage.
template <class Parse>
auto as_usage(const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

struct Request {
  /// Parses the pipeline and the flags, and only then reads the files of `--with`.
  explicit Request(const Arguments& arguments);

  [[nodiscard]] std::vector<NamedSpec> specs() const;
  [[nodiscard]] RunOptions run_options() const;

  EngineOptions engine;
  Pipeline pipeline;
  std::vector<std::string> names;
  std::vector<std::string> paths;
  std::vector<Image> images;
};

/// The variants that can be asked for by name.
std::vector<Variant> named_variants();

/// Prints an error to stderr, with control characters made harmless.
void report(const std::exception& error);

}  // namespace pixlane::cli
