// `pixlane run`: files in, files out.
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <set>

#include "apps/cli/request.hpp"

namespace pixlane::cli {
namespace {

namespace fs = std::filesystem;

std::string output_for(const std::string& input, std::string pattern) {
  const std::string_view marker = "{stem}";
  const std::string stem = fs::path(input).stem().string();
  for (std::size_t at = 0; (at = pattern.find(marker, at)) != std::string::npos; at += stem.size())
    pattern.replace(at, marker.size(), stem);
  return pattern;
}

// One spelling for each file, through links and dots.
fs::path identity(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : resolved;
}

// Nothing is written unless every input has an output of its own.
void check_outputs(const Arguments& arguments, const Request& request) {
  std::set<fs::path> sources;
  for (const std::string& path : arguments.inputs) sources.insert(identity(path));
  for (const std::string& path : request.paths) sources.insert(identity(path));
  std::map<fs::path, std::string> writers;
  for (const std::string& input : arguments.inputs) {
    const std::string output = output_for(input, arguments.output);
    const fs::path file = identity(output);
    if (const auto [earlier, fresh] = writers.try_emplace(file, input); !fresh) {
      throw UsageError(fmt::format(
          "'{}' and '{}' would both be written to '{}'; {{stem}} in the output's name stands for each input's own",
          earlier->second, input, output));
    }
    if (sources.contains(file) && !(arguments.in_place && file == identity(input))) {
      throw UsageError(
          fmt::format("the output '{}' would overwrite an input; choose another name, or give --in-place to replace "
                      "each input by its own result",
                      output));
    }
  }
}

void run_one(const Engine& engine, const Request& request, const std::string& input, const Arguments& arguments) {
  const std::string output = output_for(input, arguments.output);
  const Image image = read(input);
  check_writable(output, request.pipeline.output_spec(image.spec(), request.specs()));
  Timings timings;
  RunOptions options = request.run_options();
  options.timings = arguments.timings ? &timings : nullptr;
  write(output, engine.run(request.pipeline, image, options));
  if (arguments.timings) {
    fmt::print(stderr, "{}: {}, upload {:.3f} ms, compute {:.3f} ms, download {:.3f} ms, total {:.3f} ms\n", input,
               to_string(timings.backend), timings.upload_ms, timings.compute_ms, timings.download_ms,
               timings.total_ms);
  }
}

}  // namespace

int run(const Arguments& arguments) {
  Request request(arguments);
  check_outputs(arguments, request);
  // Compiling takes a second, and saves a fraction of a millisecond an image.
  constexpr std::size_t images_that_repay_compiling = 100;
  if (arguments.inputs.size() < images_that_repay_compiling) request.engine.compile = Compile::cached;
  const Engine engine(request.engine);
  std::size_t failures = 0;
  for (const std::string& input : arguments.inputs) {
    try {
      run_one(engine, request, input, arguments);
    } catch (const Error& error) {
      const bool names_file = arguments.inputs.size() == 1 || dynamic_cast<const FileError*>(&error) != nullptr;
      report(names_file ? error : Error(fmt::format("{}: {}", input, error.what())));
      ++failures;
    }
  }
  if (failures > 0 && arguments.inputs.size() > 1)
    fmt::print(stderr, "{} of {} inputs failed\n", failures, arguments.inputs.size());
  return failures > 0 ? exit_failed : 0;
}

}  // namespace pixlane::cli
