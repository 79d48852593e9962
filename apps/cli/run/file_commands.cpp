// The flags of the commands that read and write image files.
#include <fmt/core.h>

#include <charconv>
#include <map>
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

// An option of two words, the second of which sets `chosen`.
void add_choice(CLI::App& command, const char* name, const char* help, const std::string& usual,
                const std::string& other, bool& chosen) {
  command
      .add_option_function<std::string>(
          name, [&chosen, other](const std::string& word) { chosen = word == other; }, help)
      ->transform(CLI::IsMember({usual, other}, CLI::ignore_case).description(""))
      ->type_name(usual + "|" + other);
}

void add_reading_options(CLI::App& command, FileArguments& arguments) {
  command.add_option("inputs", arguments.inputs, "Image files, Y4M videos and folders; - is standard input")
      ->required()
      ->type_name("FILE");
  command.add_flag("-r,--recursive", arguments.recursive, "Look in subfolders too");
  command.add_flag_callback(
      "--no-orient", [&arguments] { arguments.reading.orient = false; },
      "Take pixels as stored, whatever their EXIF orientation");
  command
      .add_option_function<std::int64_t>(
          "--max-pixels", [&arguments](std::int64_t most) { arguments.reading.max_pixels = most; },
          "Refuse a larger input or result; by default 2^33")
      ->check(CLI::Range(std::int64_t{1}, INT64_MAX).description(""));
  command.add_option("--level", arguments.level, "The level of a TIFF's pyramid to read; 0 is the full size")
      ->check(CLI::Range(0, 64).description(""))
      ->type_name("N");
  command
      .add_option("--bands", arguments.bands,
                  "Take up to four channels, counting from 1, as in 5,4,3. Three are red, green and blue")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, UINT16_MAX).description(""))
      ->type_name("LIST");
  ReadOptions& reading = arguments.reading;
  add_choice(command, "--palette", "Read a palette's colours, as is usual, or its indices, such as class numbers",
             "colors", "indices", reading.palette_indices);
  add_choice(command, "--nodata", "Keep a GeoTIFF's no-data value, as is usual, or read f32 with NaN in its place",
             "keep", "nan", reading.no_data_as_nan);
  command.add_flag("--to-srgb", reading.to_srgb,
                   "Convert colours to sRGB by each file's ICC profile or gamma, CMYK and Lab included");
  command.add_flag("--keep-yuv", reading.keep_yuv, "Give the pipeline a video's YUV planes, and not RGB");
}

void add_writing_options(CLI::App& command, WriteOptions& writing) {
  command.add_option("--to", writing.format, "The output's format, such as png, y4m or raw, whatever its name")
      ->type_name("FORMAT");
  command.add_option("--quality", writing.quality, "Of JPEG, WebP and AVIF; by default 90")->check(CLI::Range(1, 100));
  command
      .add_option("--compression", writing.compression,
                  "PNG: 0 to 9. TIFF: none, deflate, lzw, packbits, zstd, jpeg or, for black and white, group4. WebP "
                  "and AVIF: lossy or lossless")
      ->type_name("KIND");
  command.add_option("--tile", writing.tile, "Write TIFF in tiles of this side, a multiple of 16")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("N");
  command.add_flag("--pyramid", writing.pyramid, "Write TIFF in tiles, with levels of half the size");
  command.add_flag("--progressive", writing.progressive, "Write progressive JPEG");
  const std::map<std::string, Subsampling> subsamplings{
      {"420", Subsampling::s420}, {"422", Subsampling::s422}, {"444", Subsampling::s444}};
  command
      .add_option_function<std::string>(
          "--subsampling",
          [&writing, subsamplings](std::string text) {
            std::erase(text, ':');
            if (!subsamplings.contains(text)) throw UsageError("--subsampling takes 420, 422 or 444");
            writing.subsampling = subsamplings.at(text);
          },
          "Of the chroma of JPEG and AVIF: 420, as is usual, 422 or 444")
      ->type_name("KIND");
  command.add_flag("--strip", writing.strip, "Write no metadata");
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
  add_writing_options(command, arguments->writing);
  command.add_option("--memory", arguments->memory, "The most memory to work in, such as 300M or 2G")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::uint64_t{1} << 20, std::uint64_t{1} << 60).description(""))
      ->type_name("SIZE");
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
