// The flags of the commands that read and write image files.
#include <memory>

#include "apps/cli/command_line.hpp"

namespace pixlane::cli {

void add_file_commands(CommandLine& commands) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& running =
      commands.add("run", "Run a pipeline on PNG, JPEG, PNM or NPY files", [arguments] { return run(*arguments); });
  add_pipeline_options(running, *arguments);
  running.add_option("inputs", arguments->inputs, "Image files")->required()->type_name("FILE");
  running
      .add_option("-o,--output", arguments->output,
                  "Its extension picks the format; {stem} is the input's name without its extension")
      ->required()
      ->type_name("FILE");
  running.add_flag("--in-place", arguments->in_place, "Let a result replace its own input");
  running.add_flag("--timings", arguments->timings, "Print upload, compute, download and total times");
}

}  // namespace pixlane::cli
