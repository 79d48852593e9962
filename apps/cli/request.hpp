// What the commands that take a pipeline share: the pipeline, its further inputs and the engine's options.
#pragma once

#include <functional>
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

/// A file's only page. One of several pages is refused, with a command that takes one out.
Image read_one(const std::string& path, ReadOptions options);

/// A listener that passes each notice on once, from any thread.
std::function<void(std::string_view)> once_each(std::function<void(std::string_view)> listener);

struct Request {
  enum class Reads : std::uint8_t { pixels, headers };

  /// Parses the pipeline and the flags, and only then reads the files of `--with`.
  explicit Request(const Arguments& arguments, Reads reads = Reads::pixels);

  [[nodiscard]] const std::vector<NamedSpec>& specs() const { return further; }
  [[nodiscard]] RunOptions run_options() const;

  EngineOptions engine;
  std::string text;   ///< Of the pipeline, as the user wrote it.
  Pipeline pipeline;  ///< With the values of `--set` written in.
  bool shrink_on_load = false;
  ReadOptions reading;
  std::vector<std::string> names;
  std::vector<std::string> paths;
  std::vector<NamedSpec> further;
  std::vector<Image> images;  ///< Empty if only headers are read.
};

/// Each by itself. A lone result has an empty name.
std::vector<NamedPipeline> results_of(const Pipeline& pipeline);

/// The variants that can be asked for by name.
std::vector<Variant> named_variants();

/// Text whose control characters, but for the ends of its lines, are made harmless.
std::string printable_lines(std::string_view text);

/// These print to stderr, as printable lines.
void report(const std::exception& error);
void notice(std::string_view message);

}  // namespace pixlane::cli
