// `pixlane run` and `pixlane info`, and what the command line tells them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "apps/cli/commands.hpp"
#include "apps/cli/console.hpp"

namespace pixlane::cli {

struct FileArguments : Arguments {
  std::vector<std::string> patterns;  ///< Of the outputs' names; for several results, each after `NAME=`.
  bool recursive = false;
  bool replace_inputs = false;
  bool skip_existing = false;
  bool print_timings = false;

  std::vector<PageSpan> pages;
  bool stack = false;
  int level = 0;
  std::vector<int> bands;  ///< From 1.
  std::uint64_t memory = 0;
  WriteOptions writing;
};

/// The files that the arguments name. What fails is reported, and stays in the result to be counted.
FoundFiles find_inputs(const FileArguments& arguments, Console& console);
/// The flags' options, with notices going to the console.
ReadOptions read_options(const FileArguments& arguments, Console& console);

int run_files(const FileArguments& arguments);
int info(const FileArguments& arguments);

}  // namespace pixlane::cli
