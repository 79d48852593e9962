// The command line: its flags and help, and its exit status.
#include <fmt/core.h>

#include <cstdio>

#include "apps/cli/command_line.hpp"
#include "apps/cli/messages.hpp"
#include "apps/cli/process.hpp"
#include "support/printable.hpp"

namespace pixlane::cli {
namespace {

constexpr const char* examples = R"(Examples:
  pixlane run 'gray | tile_median(32)' photo.jpg -o medians.png
  pixlane run 'subtract(dark) | gaussian(1.5)' frame.png --with dark=dark.png -o clean.png
  pixlane run @steps.txt scans/*.png -o 'out/{stem}.png' --backend cuda
  pixlane run 'resize(width=1600)' photos/ --recursive -o 'small/{dir}/{stem}.jpg'
  pixlane run 'linear($gain) | rotate($turn)' photo.jpg --set gain=1.2 --set turn=3 -o level.jpg
  pixlane run 'mask = gray | otsu; counts = histogram; output(mask, counts)' photo.jpg -o mask=m.png -o counts=c.csv
  pixlane run 'gray | otsu | label | regions(intensity=input)' parts/ -o objects.csv
  pixlane run 'project(max)' slices/*.tif --stack -o brightest.tif
  pixlane info scans/*.tif
  pixlane verify 'gray | gaussian(1, 5) | dilate(3)' photo.jpg
  pixlane bench 'gaussian(1, 5)' --size 7680x4320 --format gray8 --variant all
  pixlane bench 'gaussian(2) | unsharp' --size 3840x2160 --fps 60 --frames 600
  pixlane explain 'gaussian(3)' --size 4000x3000 --images 500 --profile h100
  pixlane crossover 'gaussian(3)' --report crossover.html
  pixlane crossover 'resize(224, 224)' photo.jpg --batch 64 --results device --profile h200
  pixlane stages gaussian

Exit status: 0 done, 1 something failed, 2 wrong usage.)";

// It is written so that a NaN fails it.
CLI::Validator between(double least, double most) {
  return {[=](const std::string& text) {
            double value = 0;
            const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return fits ? std::string() : fmt::format("'{}' is not a number from {} to {}", text, least, most);
          },
          ""};
}

// An image file, or else a format; where the images and their results are; and how many a call takes.
void add_subject_options(CLI::App& command, Arguments& arguments, const char* data_help) {
  add_pipeline_options(command, arguments);
  command
      .add_option("input", arguments.inputs, "An image file. Decoding a JPEG is counted, unless --data names a memory")
      ->expected(0, 1)
      ->type_name("FILE");
  command.add_option("--format", arguments.format, "Such as gray8, rgb16 or rgb8p; by default rgb8")->type_name("NAME");
  command.add_option("--data", arguments.data, data_help)->type_name("NAME");
  command.add_option("--results", arguments.results, "The kind of memory for the results, if not that of the input")
      ->type_name("NAME");
  add_shrink_option(command, arguments);
  command.add_option("--batch", arguments.batch, "How many images each call takes; by default 1")
      ->check(between(1, 1e6));
  command.add_flag("--json", arguments.json, "Print one JSON object");
}

void add_size_option(CLI::App& command, Arguments& arguments) {
  command.add_option("--size", arguments.size, "Without a file; by default 7680x4320")->type_name("WxH");
}

CLI::Option* add_profile_option(CLI::App& command, Arguments& arguments) {
  return command.add_option("--profile", arguments.profile, "Predict for another machine: its profile, h100 or h200")
      ->type_name("FILE");
}

void add_bench_options(CLI::App& command, Arguments& arguments) {
  add_subject_options(command, arguments,
                      "pageable, pinned or device memory, or jpeg; by default pageable, or device with --variant all");
  add_size_option(command, arguments);
  CLI::Option* fps =
      command.add_option("--fps", arguments.fps, "Send frames through a queue at this rate, and time each")
          ->check(between(0.01, 1e6))
          ->excludes("--batch", "--results");
  command.add_option("--frames", arguments.frames, "How many; by default 600")->check(between(1, 1e7))->needs(fps);
}

void add_explain_options(CLI::App& command, Arguments& arguments) {
  add_subject_options(command, arguments, "pageable (the default), pinned or device memory, or jpeg");
  add_size_option(command, arguments);
  command.add_option("--images", arguments.images, "How many there are to run; by default 1")->check(between(1, 1e15));
  add_profile_option(command, arguments);
}

void add_crossover_options(CLI::App& command, Arguments& arguments) {
  add_subject_options(command, arguments, "jpeg, to count decoding; by default pixels in each kind of memory");
  CLI::Option* profile = add_profile_option(command, arguments);
  CLI::Option* sizes =
      command.add_option("--sizes", arguments.sizes, "Such as 256,1024,1920x1080; by default squares from 64 to 8192")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->type_name("LIST");
  command.add_option("--from", arguments.from, "Measure nothing, and use figures that --json printed")
      ->type_name("FILE")
      ->excludes(command.get_option("pipeline")->required(false), sizes, profile)
      ->excludes("--format", "--data", "--results", "--batch");
  command.add_option("--report", arguments.report, "Write an HTML page with a plot")->type_name("FILE");
  command.add_option("--plot", arguments.plot, "Write the plot alone, as SVG")->type_name("FILE");
  command.add_option("--csv", arguments.csv, "Write the figures as CSV")->type_name("FILE");
}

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

  add_bench_options(add("bench", "Time a pipeline, on a file or on noise", bench), arguments);
  add_explain_options(add("explain", "Predict a pipeline's time on each backend, and say which auto takes", explain),
                      arguments);
  add_crossover_options(add("crossover", "Find the size from which the GPU is faster than the CPU", crossover),
                        arguments);

  CLI::App& calibrating = add("calibrate", "Measure this machine, for auto and explain", calibrate);
  calibrating
      .add_option("-o,--output", arguments.profile, "Where to save the profile; by default where auto looks for it")
      ->type_name("FILE");
  calibrating.add_option("--device", arguments.device, "The GPU to use, from 0")->check(CLI::Range(0, 1 << 16));
  calibrating.add_option("--seconds", arguments.seconds, "The longest to go on measuring; by default 25")
      ->check(between(1, 1e4));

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
    throw UsageError(core::printable(error.what()) + "; see pixlane --help");
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return exit_usage;
  }
  return commands.run(*app.get_subcommands()[0]);
}

}  // namespace

void add_shrink_option(CLI::App& command, Arguments& arguments) {
  command.add_flag(
      "--shrink-on-load", arguments.shrink_on_load,
      "Decode a JPEG at a smaller size if a first resize allows it: faster, but the pixels differ a little");
}

void add_pipeline_options(CLI::App& command, Arguments& arguments) {
  const CLI::Range whole(0, 1 << 16);
  command.add_option("pipeline", arguments.pipeline, "Pipeline text, or @FILE to read it from a file")->required();
  command.add_option("--with", arguments.with, "A further input, which the pipeline calls NAME")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  command.add_option("--set", arguments.values, "A value for the variable $NAME: a number, or a list in brackets")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--backend", arguments.backend, "auto, cpu, cuda, hybrid or reference")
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
  command.add_option("--gpu-memory", arguments.gpu_memory, "The most GPU memory to work in, such as 512M or 2G")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::size_t{1} << 20, std::size_t{1} << 60).description(""))
      ->type_name("SIZE");
  command
      .add_option_function<std::string>(
          "--type", [&arguments](const std::string&) { arguments.reading.type = SampleType::i32; },
          "i32 keeps the 32-bit and 64-bit integers of every file as they are, for labels")
      ->check(CLI::IsMember({"i32"}, CLI::ignore_case).description(""))
      ->type_name("i32");
  command.add_flag("--no-fusion", arguments.no_fusion, "Give each stage its own pass through memory");
}

}  // namespace pixlane::cli

int main(int argc, char** argv) {
  namespace cli = pixlane::cli;
  try {
    cli::set_up_process();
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
