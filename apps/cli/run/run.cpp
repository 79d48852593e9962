// `pixlane run`: a batch of files, with its messages and its progress bar.
#include "apps/cli/run/run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "apps/cli/messages.hpp"
#include "apps/cli/request.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane::cli {
namespace {

std::optional<ImageSpec> raw_spec(const FileArguments& arguments) {
  if (arguments.size.empty()) return std::nullopt;
  return parse_size(arguments.size, format_of(arguments), "--size");
}

std::vector<std::string> further_files(const FileArguments& arguments, const Request& request) {
  std::vector<std::string> paths = request.paths;
  if (arguments.pipeline.starts_with('@')) paths.push_back(arguments.pipeline.substr(1));
  return paths;
}

// Compiling takes a second, and saves a fraction of a millisecond an image.
bool repays_compiling(const std::vector<InputFile>& inputs, bool raw) {
  constexpr std::size_t enough_images = 100;
  return raw || inputs.size() >= enough_images || std::ranges::any_of(inputs, [](const InputFile& input) {
           return input.path == standard_stream ? isatty(STDIN_FILENO) == 0 && starts_like_video(stdin)
                                                : input.path.ends_with(".y4m");
         });
}

void show_timings(std::string_view input, const Timings& timings, Console& console) {
  console.line(fmt::format(
      "{}: {}, upload {:.3f} ms, compute {:.3f} ms, download {:.3f} ms, total {:.3f} ms{}", input,
      to_string(timings.backend), timings.upload_ms, timings.compute_ms, timings.download_ms, timings.total_ms,
      timings.decode_ms > 0 ? fmt::format(", of which decoding {:.3f} ms", timings.decode_ms) : ""));
}

// The bar counts the pages of an input that is `alone`, and otherwise files.
void listen(BatchOptions& options, Console& console, const bool& alone) {
  options.notice = [&](const std::string& message) { console.notice(message); };
  options.progress = [&](const PageProgress& page) {
    if (page.timings) show_timings(page.input, *page.timings, console);
    if (!alone || page.total == 1) return;
    page.done == 0 ? console.start_progress(page.total, page.total > 0 ? "pages" : "frames")
                   : console.advance(!page.skipped);
  };
  options.progress_in_page = [&](std::string_view input, double share) { console.advance_within(input, share); };
  options.finished = [&](const FileResult& result) {
    if (!result.error.empty()) console.error(Error(result.error));
    console.advance_within(result.input, 1);
    if (!alone) console.advance(!result.skipped);
  };
}

// A file's name may hold a '=', so it is split there only for a pipeline whose results have names.
std::vector<NamedOutput> outputs_of(const std::vector<std::string>& patterns, const Pipeline& pipeline) {
  const std::vector<std::string> results = pipeline.results();
  if (results.empty() && patterns.size() > 1)
    throw UsageError("-o is given twice, but the pipeline has one result; end it in output(...) for several");
  if (results.empty()) return {{{}, patterns[0], result_kind(pipeline) != ResultKind::image}};
  std::vector<NamedOutput> outputs;
  for (const std::string& pattern : patterns) {
    const std::size_t equals = pattern.find('=');
    if (equals == std::string::npos || equals + 1 == pattern.size())
      throw UsageError(fmt::format("the pipeline's results have names, so -o takes NAME=FILE, not {}; NAME is {}",
                                   core::in_quotes(pattern), core::one_of(results)));
    const std::string name = core::lowercase(pattern.substr(0, equals));
    const ResultKind kind = result_kind(as_usage([&] { return pipeline.only(name); }));
    if (std::ranges::count(outputs, name, &NamedOutput::result) != 0)
      throw UsageError(fmt::format("-o names the result '{}' twice", name));
    outputs.push_back({name, pattern.substr(equals + 1), kind != ResultKind::image});
  }
  return outputs;
}

FileBatch batch_of(std::vector<InputFile> inputs, const std::vector<NamedOutput>& outputs, const BatchOptions& options,
                   const Pipeline& pipeline) {
  const bool may_mean_stack = projects(pipeline) && !options.stack && inputs.size() > 1;
  try {
    return {std::move(inputs), outputs, options};
  } catch (const NameClash& error) {
    throw UsageError(std::string(error.what()) +
                     (may_mean_stack ? "; to fold all the inputs into one, give --stack" : ""));
  }
}

int sum_up(const std::vector<FileResult>& results, std::size_t failed_folders, Console& console) {
  const std::size_t total = results.size() + failed_folders;
  const std::size_t skipped = std::ranges::count_if(results, &FileResult::skipped);
  const std::size_t failed =
      failed_folders + std::ranges::count_if(results, [](const FileResult& each) { return !each.error.empty(); });
  const bool watched = console.end_progress();
  if (skipped > 0 || (total > 1 && (watched || failed > 0))) {
    console.line(fmt::format("{}{} written{}", failed > 0 ? fmt::format("{} of {} inputs failed; ", failed, total) : "",
                             total - failed - skipped,
                             skipped > 0 ? fmt::format(", {} skipped as already done", skipped) : ""));
  }
  return failed > 0 ? exit_failed : 0;
}

}  // namespace

FoundFiles find_inputs(const FileArguments& arguments, Console& console) {
  FoundFiles found = find_files(arguments.inputs, {.recursive = arguments.recursive,
                                                   .any_content = !arguments.size.empty(),
                                                   .notice = [&](const std::string& text) { console.notice(text); }});
  for (const std::string& failure : found.failures) console.error(FileError(failure));
  return found;
}

ReadOptions read_options(const FileArguments& arguments, Console& console) {
  ReadOptions options = arguments.reading;
  options.notice = [&console](const std::string& message) { console.notice_of_file(message); };
  options.level = arguments.level;
  for (const int band : arguments.bands) options.bands.push_back(band - 1);
  return options;
}

int run_files(const FileArguments& arguments) {
  const std::optional<ImageSpec> raw = raw_spec(arguments);
  Request request(arguments);
  const std::vector<NamedOutput> outputs = outputs_of(arguments.patterns, request.pipeline);
  if (arguments.stack && !projects(request.pipeline))
    throw UsageError("a stack of files needs a stage that folds it, such as project(max)");
  Console console;
  for (const std::string& doubt : doubts_about(request.text, request.names)) console.notice(doubt);
  BatchOptions options{.with = request.run_options().with,
                       .reading = read_options(arguments, console),
                       .writing = arguments.writing,
                       .raw = raw,
                       .skip_existing = arguments.skip_existing,
                       .in_place = arguments.replace_inputs,
                       .protected_files = further_files(arguments, request),
                       .files_at_once = std::max(arguments.threads, 0),
                       .timings = arguments.print_timings,
                       .shrink_on_load = arguments.shrink_on_load,
                       .pages = arguments.pages,
                       .stack = arguments.stack,
                       .memory = arguments.memory};
  bool alone = false;
  listen(options, console, alone);
  FoundFiles found = find_inputs(arguments, console);
  // A fold of some of the files would pass for one of all.
  if (arguments.stack && !found.failures.empty()) return exit_failed;
  const FileBatch batch = batch_of(std::move(found.files), outputs, options, request.pipeline);
  const std::size_t count = batch.inputs().size();
  alone = count == 1 || arguments.stack;

  if (!repays_compiling(batch.inputs(), raw.has_value())) request.engine.compile = Compile::cached;
  // Left at 0, as it must be for a video, the engine counts for itself what doing without CUDA has cost.
  if (count > 1 && !arguments.skip_existing) request.engine.expected_images = count;
  request.engine.notify = once_each([&console](std::string_view message) { console.notice(std::string(message)); });
  const Engine engine(request.engine);
  if (!alone && count > 1) console.start_progress(count, "files");
  return sum_up(batch.convert(engine, request.pipeline), found.failures.size(), console);
}

}  // namespace pixlane::cli
