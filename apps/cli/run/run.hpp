// `pixlane run` and `pixlane info`, and what the command line tells them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "apps/cli/commands.hpp"

namespace pixlane::cli {

/// The name that stands for standard input or output.
constexpr std::string_view standard_stream = "-";

struct FileArguments : Arguments {
  std::string pattern;  ///< Of the outputs' names.
  bool recursive = false;
  bool replace_inputs = false;
  bool skip_existing = false;
  bool print_timings = false;

  int page = 0;  ///< From 1; 0 means all.
  bool no_orient = false;
  std::optional<std::uint64_t> max_pixels;
  WriteOptions writing;
};

int run_files(const FileArguments& arguments);
int info(const FileArguments& arguments);

}  // namespace pixlane::cli
