// Declaring commands and their flags.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <utility>

#include "apps/cli/commands.hpp"

namespace pixlane::cli {

/// The commands, each with what it does once its flags are parsed.
class CommandLine {
 public:
  explicit CommandLine(CLI::App& app) : app_(&app) {}

  /// `action` returns the exit status. It lives as long as this object, so it may own what the flags fill in.
  CLI::App& add(const char* name, const char* help, std::function<int()> action) {
    CLI::App* command = app_->add_subcommand(name, help);
    actions_[command] = std::move(action);
    return *command;
  }

  [[nodiscard]] int run(const CLI::App& command) const { return actions_.at(&command)(); }

 private:
  CLI::App* app_;
  std::map<const CLI::App*, std::function<int()>> actions_;
};

/// The pipeline, `--with`, and the flags that configure an engine.
void add_pipeline_options(CLI::App& command, Arguments& arguments);
void add_shrink_option(CLI::App& command, Arguments& arguments);

/// The commands that read and write image files.
void add_file_commands(CommandLine& commands);

}  // namespace pixlane::cli
