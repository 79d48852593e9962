// `pixlane run`: a batch of files. Each thread takes one through decoding, computing and encoding, so these overlap.
#include "apps/cli/run/run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "apps/cli/measure/subject.hpp"
#include "apps/cli/run/conversion.hpp"
#include "support/printable.hpp"
#include "support/resources.hpp"

namespace pixlane::cli {
namespace {

struct FileCounts {
  std::atomic<std::size_t> written = 0;
  std::atomic<std::size_t> skipped = 0;
  std::atomic<std::size_t> failed = 0;
};

std::size_t thread_count(const FileArguments& arguments) {
  return arguments.threads > 0 ? arguments.threads : core::available_processors();
}

std::optional<ImageSpec> raw_spec(const FileArguments& arguments) {
  if (arguments.size.empty()) return std::nullopt;
  return parse_size(arguments.size, format_of(arguments), "--size");
}

std::vector<std::string> further_files(const FileArguments& arguments, const Request& request) {
  std::vector<std::string> paths = request.paths;
  if (arguments.pipeline.starts_with('@')) paths.push_back(arguments.pipeline.substr(1));
  return paths;
}

// A mistake that every input would meet is reported once.
void check_output_format(const FileArguments& arguments, const OutputNames& names) {
  const std::string name = names.name({"{stem}.{ext}"});
  if (arguments.writing.format.empty() && (name == standard_stream || name.ends_with("{ext}"))) return;
  const ImageWriter unused(name, arguments.writing);
}

// Compiling takes a second, and saves a fraction of a millisecond an image.
bool repays_compiling(const std::vector<Input>& inputs, bool raw) {
  constexpr std::size_t enough_images = 100;
  return raw || inputs.size() >= enough_images || std::ranges::any_of(inputs, [](const Input& input) {
           return input.path == standard_stream ? isatty(STDIN_FILENO) == 0 && starts_like_video(stdin)
                                                : input.path.ends_with(".y4m");
         });
}

void convert_all(const Batch& batch, const std::vector<Input>& inputs, FileCounts& counts) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    Image buffer;
    for (std::size_t index = next++; index < inputs.size(); index = next++) {
      bool worked = true;
      try {
        worked = convert_input(batch, inputs[index], buffer);
        ++(worked ? counts.written : counts.skipped);
      } catch (const std::exception& error) {
        const bool names_file = batch.alone || dynamic_cast<const FileError*>(&error) != nullptr;
        const char* cause = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
        batch.console.error(
            Error(names_file ? cause : fmt::format("{}: {}", core::printable(inputs[index].path), cause)));
        ++counts.failed;
      }
      if (!batch.alone) batch.console.advance(worked);
    }
  };
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < batch.threads) helpers.emplace_back(work);
  work();
}

}  // namespace

int run_files(const FileArguments& arguments) {
  const std::optional<ImageSpec> raw = raw_spec(arguments);
  Request request(arguments);
  Console console;
  for (const std::string& doubt : doubts_about(request.text, request.names)) console.notice(doubt);
  OutputNames names(arguments, further_files(arguments, request));
  check_output_format(arguments, names);
  Inputs inputs = find_inputs(arguments, console);
  names.reserve(inputs.files, raw);

  if (!repays_compiling(inputs.files, raw.has_value())) request.engine.compile = Compile::cached;
  // Left at 0, as it must be for a video, the engine counts for itself what doing without CUDA has cost.
  if (inputs.files.size() > 1 && !arguments.skip_existing) request.engine.expected_images = inputs.files.size();
  request.engine.notify = once_each([&console](std::string_view message) { console.notice(std::string(message)); });
  const Engine engine(request.engine);
  const std::uint64_t memory = available_memory();
  MemoryBudget budget(memory / 2);
  const bool alone = inputs.files.size() == 1;
  if (inputs.files.size() > 1) console.start_progress(inputs.files.size(), "files");
  const std::size_t threads = std::min(thread_count(arguments), inputs.files.size());
  FileCounts counts{.failed = inputs.failures};
  convert_all({arguments, request, engine, names, raw, memory, budget, console, threads, alone}, inputs.files, counts);

  const bool watched = console.end_progress();
  const std::size_t total = inputs.files.size() + inputs.failures;
  if (counts.skipped > 0 || (total > 1 && (watched || counts.failed > 0))) {
    console.line(fmt::format(
        "{}{} written{}", counts.failed > 0 ? fmt::format("{} of {} inputs failed; ", counts.failed.load(), total) : "",
        counts.written.load(),
        counts.skipped > 0 ? fmt::format(", {} skipped as already done", counts.skipped.load()) : ""));
  }
  return counts.failed > 0 ? exit_failed : 0;
}

}  // namespace pixlane::cli
