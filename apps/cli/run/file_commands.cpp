// The flags of the commands that read and write image files.
#include <fmt/core.h>

#include <charconv>
#include <memory>

#include "apps/cli/command_line.hpp"
#include "apps/cli/run/run.hpp"
#include "support/printable.hpp"

namespace pixlane::cli {
namespace {

// As in "1,4-9,20-:2".
std::vector<PageSpan> pages_in(const std::string& text) {
  const auto refuse = [&] {
    throw UsageError(
        fmt::format("--page takes pages from 1, as in 3, 2-10, 5- (to the end), 1-99:2 (every second) or 1,4-9, not {}",
                    core::in_quotes(text)));
  };
  std::string_view rest = text;
  const auto skips = [&](char sign) {
    if (!rest.starts_with(sign)) return false;
    rest.remove_prefix(1);
    return true;
  };
  const auto number = [&](int least) {
    int value = 0;
    rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), value).ptr - rest.begin());
    if (value < least) refuse();
    return value;
  };
  std::vector<PageSpan> spans;
  do {
    while (skips(' ')) continue;
    PageSpan& span = spans.emplace_back(PageSpan{number(1) - 1});
    if (!skips('-')) {
      span.last = span.first;
      continue;
    }
    if (!rest.empty() && rest[0] != ':' && rest[0] != ',') span.last = number(span.first + 1) - 1;
    if (skips(':')) span.step = number(1);
  } while (skips(','));
  if (!rest.empty()) refuse();
  return spans;
}

void add_reading_options(CLI::App& command, FileArguments& arguments) {
  command.add_option("inputs", arguments.inputs, "Image files, Y4M videos and folders; - is standard input")
      ->required()
      ->type_name("FILE");
  command.add_flag("-r,--recursive", arguments.recursive, "Look in subfolders too");
  command.add_flag("--no-orient", arguments.no_orient, "Take pixels as stored, whatever their EXIF orientation");
  command
      .add_option_function<std::int64_t>(
          "--max-pixels", [&arguments](std::int64_t most) { arguments.max_pixels = most; },
          "Refuse a larger input or result; by default 2^33")
      ->check(CLI::Range(std::int64_t{1}, INT64_MAX).description(""));
}

void add_run(CommandLine& commands) {
  const auto arguments = std::make_shared<FileArguments>();
  CLI::App& command = commands.add("run", "Run a pipeline on image files, folders or video frames",
                                   [arguments] { return run_files(*arguments); });
  add_pipeline_options(command, *arguments);
  add_reading_options(command, *arguments);
  add_shrink_option(command, *arguments);
  command
      .add_option("-o,--output", arguments->patterns,
                  "Its extension picks the format; {dir}, {stem}, {ext} and {page} come from each input; - is standard "
                  "output. For a pipeline that ends in output(...), give NAME=FILE for each result that you want")
      ->required()
      ->allow_extra_args(false)
      ->type_name("FILE");
  command
      .add_option("--to", arguments->writing.format, "The output's format, such as png, y4m or raw, whatever its name")
      ->type_name("FORMAT");
  command.add_option("--quality", arguments->writing.quality, "Of JPEG and WebP; by default 90")
      ->check(CLI::Range(1, 100));
  command
      .add_option("--compression", arguments->writing.compression,
                  "PNG: 0 to 9. TIFF: none, deflate, lzw, packbits or zstd. WebP: lossy or lossless")
      ->type_name("KIND");
  CLI::Option* page = command
                          .add_option_function<std::string>(
                              "--page", [arguments](const std::string& text) { arguments->pages = pages_in(text); },
                              "Take only these pages, counting from 1: 3, 2-10, 5- (to the end), 1-99:2 (every "
                              "second), or several with commas")
                          ->type_name("PAGES");
  CLI::Option* stack =
      command.add_flag("--stack", arguments->stack, "All the inputs are one stack, for project to fold");
  CLI::Option* skip =
      command.add_flag("--skip-existing", arguments->skip_existing, "Resume: keep the outputs that exist");
  command.add_flag("--in-place", arguments->replace_inputs, "Let a result replace its own input")
      ->excludes(page, skip, stack);
  CLI::Option* size = command.add_option("--size", arguments->size, "The inputs are raw frames of this size");
  CLI::Option* format =
      command.add_option("--format", arguments->format, "Of raw frames, such as rgb8, gray16 or nv12");
  size->type_name("WxH")->needs(format);
  format->type_name("NAME")->needs(size);
  command.add_flag("--timings", arguments->print_timings, "Print the times of decoding, transfers and compute");
}

void add_info(CommandLine& commands) {
  const auto arguments = std::make_shared<FileArguments>();
  CLI::App& command =
      commands.add("info", "Print the size, format and pages of files", [arguments] { return info(*arguments); });
  add_reading_options(command, *arguments);
  command.add_flag("--json", arguments->json, "Print JSON");
}

}  // namespace

void add_file_commands(CommandLine& commands) {
  add_run(commands);
  add_info(commands);
}

}  // namespace pixlane::cli
