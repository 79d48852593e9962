// The name of each output, and making sure that none of them costs the user a file.
#include "io/convert/output_names.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/convert/page_range.hpp"
#include "support/files/file_names.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane::converting {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> markers{"{dir}", "{stem}", "{ext}", "{page}"};
// Enough for nine hours of video to sort by name.
constexpr int frame_digits = 6;

// One spelling for each file, through links and dots.
std::string spelling(const std::string& path) {
  if (path == standard_stream || path.empty()) return path;
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(core::follow_links(path).path, error);
  return error ? path : resolved.string();
}

// The same, but hard links are one file too, since writing one changes all.
std::string identity(const std::string& output) {
  struct stat status{};
  if (output == standard_stream || stat(output.c_str(), &status) != 0 || status.st_nlink < 2) return spelling(output);
  return fmt::format("{}:{}", status.st_dev, status.st_ino);
}

std::string pattern_from(const std::string& given, const BatchOptions& options) {
  std::error_code unknown;
  if (given == standard_stream || !(given.ends_with('/') || fs::is_directory(given, unknown))) return given;
  const std::string& format = options.writing.format;
  return fs::path(given) / fmt::format("{{dir}}/{{stem}}.{}", format.empty() ? "{ext}" : format);
}

bool holds_tables(const std::string& pattern, const NamedOutput& output, const WriteOptions& writing) {
  if (pattern == standard_stream && writing.format.empty()) return output.is_table;
  const std::string name = core::lowercase(writing.format.empty() ? pattern : '.' + writing.format);
  return name.ends_with(".csv") || name.ends_with(".json");
}

}  // namespace

bool is_written(const std::string& output) {
  std::error_code unknown;
  return output != standard_stream && fs::is_regular_file(output, unknown) &&
         !core::follow_links(output).names_descriptor;
}

OutputNames::OutputNames(const NamedOutput& output, const BatchOptions& options)
    : options_(options),
      pattern_(pattern_from(output.output, options)),
      holds_tables_(holds_tables(pattern_, output, options.writing)) {}

bool OutputNames::varies() const {
  return std::ranges::any_of(markers,
                             [&](std::string_view marker) { return pattern_.find(marker) != std::string::npos; });
}

std::string OutputNames::name(const InputFile& input, int page, int page_count) const {
  return filled(input,
                fmt::format("{:0{}}", page + 1, page_count == 0 ? frame_digits : std::to_string(page_count).size()));
}

// The pattern is read once, so a marker in an input's own name stays as it is.
std::string OutputNames::filled(const InputFile& input, const std::string& page) const {
  if (!input.output.empty()) return input.output;
  const fs::path path = input.path == standard_stream ? "stdin" : input.path;
  const std::string folder = pattern_.starts_with("{dir}") ? path.parent_path().string() : input.subfolder;
  const std::array<std::string, markers.size()> values{folder.empty() ? "." : folder, path.stem(),
                                                       path.has_extension() ? path.extension().string().substr(1) : "",
                                                       page};
  std::string result;
  for (std::string_view rest = pattern_; !rest.empty();) {
    const auto* marker = std::ranges::find_if(markers, [&](std::string_view one) { return rest.starts_with(one); });
    result += marker != markers.end() ? values[marker - markers.begin()] : rest.substr(0, 1);
    rest.remove_prefix(marker != markers.end() ? marker->size() : 1);
  }
  if (pattern_.ends_with(".{ext}") && !path.has_extension()) result.pop_back();
  for (std::size_t at = 0; (at = result.find("/./")) != std::string::npos;) result.erase(at, 2);
  return result == standard_stream && varies() ? "./-" : result;
}

std::optional<OutputNames::FileId> OutputNames::id_of(const std::string& path, int standard_descriptor) {
  struct stat status{};
  const int failed = path == standard_stream ? fstat(standard_descriptor, &status) : stat(path.c_str(), &status);
  if (failed != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

std::vector<std::string> OutputNames::names(const InputFile& input) const {
  PageRange range;
  if (one_for_each_page() && input.path != standard_stream && id_of(input.path, STDIN_FILENO)) {
    try {
      range = PageRange(InputReader(input.path, options_.raw, {.max_pixels = options_.reading.max_pixels}), options_);
    } catch (const Error&) {
      return {};  // It fails again in its turn, and is reported then.
    }
  }
  std::vector<std::string> result;
  for (const int page : range.listed()) result.push_back(name(input, page, range.count()));
  return result;
}

void OutputNames::drop_earlier_results(std::vector<InputFile>& inputs) const {
  std::set<std::string> made;
  for (const InputFile& input : inputs) {
    for (const std::string& output : names(input)) {
      if (spelling(output) != spelling(input.path)) made.insert(spelling(output));
    }
  }
  std::erase_if(inputs,
                [&](const InputFile& input) { return input.found_in_folder && made.contains(spelling(input.path)); });
}

void OutputNames::reserve(std::vector<InputFile>& inputs) {
  if (std::ranges::count(inputs, standard_stream, &InputFile::path) > 1)
    throw NameClash("standard input is named twice");
  std::set<std::pair<std::string, std::string>> seen;
  std::erase_if(inputs, [&](const InputFile& input) {
    return !seen.emplace(spelling(input.path), spelling(name(input))).second;
  });

  const auto protect = [&](const std::string& path) {
    if (const std::optional<FileId> id = id_of(path, STDIN_FILENO)) sources_.insert(*id);
  };
  std::ranges::for_each(options_.protected_files, protect);
  std::ranges::for_each(inputs, protect, &InputFile::path);
  gathers_ = holds_tables_ && !options_.stack && !one_for_each_page() && pattern_.find("{stem}") == std::string::npos &&
             std::ranges::all_of(inputs, &std::string::empty, &InputFile::output) &&
             (inputs.size() > 1 || std::ranges::any_of(inputs, &InputFile::found_in_folder));
  for (const InputFile& input : std::span(inputs).first(std::min(inputs.size(), options_.stack ? 1 : inputs.size()))) {
    if (one_for_each_page() && !input.output.empty()) {
      throw NameClash(fmt::format("{} has an output of its own, so {{page}} cannot tell its pages apart",
                                  core::in_quotes(input.path)));
    }
    for (const std::string& output : names(input)) {
      check(input, output);
      writers_.emplace(identity(output), input.path);
    }
  }
}

void OutputNames::refuse_clashes_with(const OutputNames& other) const {
  for (const auto& [output, input] : writers_) {
    if (!other.writers_.contains(output)) continue;
    throw NameClash(
        fmt::format("two results would be written to one file, by {} and by {}; give each a name of its own",
                    core::in_quotes(other.pattern_), core::in_quotes(pattern_)));
  }
}

void OutputNames::check(const InputFile& input, const std::string& output) const {
  if (const auto writer = writers_.find(identity(output));
      !gathers_ && writer != writers_.end() && writer->second != input.path) {
    throw NameClash(
        fmt::format("{} and {} would both be written to {}; {{dir}}, {{stem}} and {{ext}} in the output's "
                    "name stand for each input's own",
                    core::in_quotes(writer->second), core::in_quotes(input.path), core::in_quotes(output)));
  }
  const std::optional<FileId> id = id_of(output, STDOUT_FILENO);
  if (!id || !sources_.contains(*id)) return;
  if (options_.in_place && id == id_of(input.path, STDIN_FILENO)) return;
  throw NameClash(
      fmt::format("the output {} would overwrite an input; choose another name, or give --in-place to "
                  "replace each input by its own result",
                  core::in_quotes(output)));
}

}  // namespace pixlane::converting
