// What the commands that take a pipeline share: the pipeline, its further inputs and the engine's options.
#pragma once

#include <string>
#include <string_view>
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

/// From `--format`.
Format format_of(const Arguments& arguments);

/// `WIDTHxHEIGHT`, or one number for both if `square_allowed`; `flag` is for the message.
ImageSpec parse_size(std::string_view text, Format format, std::string_view flag, bool square_allowed = false);

/// A file's only page. One of several pages is refused, with a command that takes one out.
Image read_one(const std::string& path, ReadOptions options);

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

}  // namespace pixlane::cli
