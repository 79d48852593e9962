// The command line: its flags and help, and its exit status.
#include <csignal>
#include <cstdio>

#include "apps/cli/command_line.hpp"
#include "apps/cli/request.hpp"

namespace pixlane::cli {
namespace {

constexpr const char* examples = R"(Examples:
  pixlane run 'gray | tile_median(32)' photo.jpg -o medians.png
  pixlane run 'subtract(dark) | gaussian(1.5)' frame.png --with dark=dark.png -o clean.png
  pixlane run @steps.txt scans/*.png -o 'out/{stem}.png' --backend cuda
  pixlane verify 'gray | gaussian(1, 5) | dilate(3)' photo.jpg
  pixlane bench 'gaussian(1, 5)' --size 7680x4320 --format gray8 --variant all
  pixlane stages gaussian

Exit status: 0 done, 1 something failed, 2 wrong usage.)";

int dispatch(int argc, char** argv) {
  CLI::App app("Image pipelines on a CUDA GPU or on the CPU, with the same bytes on both.", "pixlane");
  app.set_version_flag("--version", "pixlane " + std::string(version()));
  app.require_subcommand(0, 1);
  app.footer(examples);
  Arguments arguments;
  CommandLine commands(app);
  const auto add = [&](const char* name, const char* help, int (*action)(const Arguments&)) -> CLI::App& {
    return commands.add(name, help, [&arguments, action] { return action(arguments); });
  };

  add_file_commands(commands);

  CLI::App& verifying = add("verify", "Compare every backend and variant with the reference", verify);
  add_pipeline_options(verifying, arguments);
  verifying.add_option("inputs", arguments.inputs, "Image files")->required()->type_name("FILE");

  CLI::App& timing = add("bench", "Time a pipeline, on a file or on noise", bench);
  add_pipeline_options(timing, arguments);
  timing.add_option("input", arguments.inputs, "An image file")->expected(0, 1)->type_name("FILE");
  timing.add_option("--size", arguments.size, "Of the noise; by default 7680x4320")->type_name("WxH");
  timing.add_option("--format", arguments.format, "Of the noise, such as gray8, rgb16 or rgb8p; by default rgb8")
      ->type_name("NAME");
  timing
      .add_option("--data", arguments.data,
                  "pageable, pinned or device memory; by default pageable, or device with --variant all")
      ->type_name("NAME");
  timing.add_flag("--json", arguments.json, "Print one JSON object");

  CLI::App& listing = add("stages", "List the stages, or describe one", stages);
  listing.add_option("name", arguments.stage, "A stage");
  listing.add_flag("--markdown", arguments.markdown, "Print Markdown tables")
      ->excludes(listing.add_flag("--json", arguments.json, "Print JSON"));

  add("devices", "Say which CPU and GPUs were found, and why not", devices)
      .add_flag("--json", arguments.json, "Print JSON");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see pixlane --help");
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return exit_usage;
  }
  return commands.run(*app.get_subcommands()[0]);
}

}  // namespace

void add_pipeline_options(CLI::App& command, Arguments& arguments) {
  const CLI::Range whole(0, 1 << 16);
  command.add_option("pipeline", arguments.pipeline, "Pipeline text, or @FILE to read it from a file")->required();
  command.add_option("--with", arguments.with, "A further input, which the pipeline calls NAME")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  command.add_option("--backend", arguments.backend, "auto, cpu, cuda or reference")
      ->envname("PIXLANE_BACKEND")
      ->type_name("NAME");
  command.add_option("--device", arguments.device, "The GPU to use, from 0")->check(whole);
  command.add_option("--threads", arguments.threads, "CPU threads; 0, the default, means all")->check(whole);
  command.add_option("--simd", arguments.simd, "The CPU's instruction set; `pixlane devices` lists them")
      ->type_name("NAME");
  command
      .add_option("--variant", arguments.variant,
                  "The CUDA kernel: auto, global, readonly, constant, shared, texture or warp; for bench, also all")
      ->type_name("NAME");
  command.add_flag("--no-fusion", arguments.no_fusion, "Give each stage its own pass through memory");
}

}  // namespace pixlane::cli

int main(int argc, char** argv) {
  namespace cli = pixlane::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then an error like a full disk, and is cleaned up after.
  try {
    const int status = cli::dispatch(argc, argv);
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const cli::UsageError& error) {
    cli::report(error);
    return cli::exit_usage;
  } catch (const std::exception& error) {
    cli::report(error);
    return cli::exit_failed;
  }
}
