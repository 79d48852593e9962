// Finding the input files, and opening one.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "pixlane/convert.hpp"
#include "support/printable.hpp"

namespace pixlane {
namespace {

namespace fs = std::filesystem;

class FolderSearch {
 public:
  FolderSearch(FoundFiles& found, const FindOptions& options) : found_(found), options_(options) {}

  void run(const std::string& folder) {
    const std::size_t before = found_.files.size() + found_.failures.size();
    visit(folder, {});
    if (subfolders_ > 0) {
      notice(fmt::format("{}: {} subfolder(s) left out; {}", core::in_quotes(folder), subfolders_,
                         options_.recursive ? "links to folders are not followed" : "--recursive takes them"));
    }
    if (others_ > 0)
      notice(fmt::format("{}: {} file(s) left out, which are not images", core::in_quotes(folder), others_));
    if (found_.files.size() + found_.failures.size() == before)
      fail(fmt::format("there is no image in {}", core::in_quotes(folder)));
  }

 private:
  void fail(const std::string& message) { found_.failures.push_back(message); }

  void notice(const std::string& message) const {
    if (options_.notice) options_.notice(message);
  }

  void visit(const fs::path& folder, const fs::path& subfolder) {
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
         next.increment(error)) {
      if (!next->path().filename().native().starts_with('.')) entries.push_back(*next);
    }
    if (error) fail(fmt::format("cannot read the folder {}: {}", core::in_quotes(folder), error.message()));
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (!entry.is_directory(error)) {
        // A pipe would keep the run waiting. A broken link is taken, so that it is reported.
        const bool wanted = !entry.is_other(error) && (options_.any_content || looks_like_image(entry));
        if (wanted) found_.files.push_back({entry.path(), subfolder, true});
        others_ += wanted ? 0 : 1;
      } else if (options_.recursive && !entry.is_symlink(error)) {
        visit(entry, subfolder / entry.path().filename());
      } else {
        ++subfolders_;
      }
    }
  }

  FoundFiles& found_;
  const FindOptions& options_;
  std::size_t subfolders_ = 0;
  std::size_t others_ = 0;
};

fs::path folder_of(const InputFile& input) {
  return (fs::current_path() / input.path).lexically_normal().parent_path();
}

void place_named_files(std::vector<InputFile>& files) {
  std::optional<fs::path> common;
  for (const InputFile& input : files) {
    if (input.found_in_folder) continue;
    const fs::path folder = folder_of(input);
    if (!common) common = folder;
    while (*folder.lexically_relative(*common).begin() == "..") common = common->parent_path();
  }
  for (InputFile& input : files) {
    if (!input.found_in_folder) input.subfolder = folder_of(input).lexically_relative(*common);
  }
}

}  // namespace

FoundFiles io::find_files(std::span<const std::string> paths, const FindOptions& options) {
  FoundFiles found;
  for (const std::string& path : paths) {
    if (std::error_code unknown; path != standard_stream && fs::is_directory(path, unknown)) {
      FolderSearch(found, options).run(path);
    } else {
      found.files.push_back({path});
    }
  }
  place_named_files(found.files);
  return found;
}

io::InputReader::InputReader(const std::string& path, const std::optional<ImageSpec>& raw, const ReadOptions& options)
    : file_(path == standard_stream ? nullptr : std::fopen(path.c_str(), "rbe"), std::fclose) {
  const bool piped = path == standard_stream;
  std::FILE* stream = piped ? stdin : file_.get();
  if (stream == nullptr)
    throw FileError(fmt::format("cannot read {}: {}", core::in_quotes(path), std::generic_category().message(errno)));
  if (piped && isatty(STDIN_FILENO) != 0)
    throw FileError("standard input is a terminal; pipe an image or a video to it");
  // A pipe's 64 KiB are a small part of a frame. This is refused for anything else, harmlessly.
  fcntl(fileno(stream), F_SETPIPE_SZ, 1 << 20);
  const std::string name = piped ? "standard input" : path;
  if (raw) {
    frames.emplace(stream, name, *raw, options);
  } else if (starts_like_video(stream)) {
    frames.emplace(stream, name, options);
  } else if (std::error_code unknown; !piped && fs::is_regular_file(path, unknown)) {
    pages.emplace(path, options);
  } else {
    pages.emplace(stream, name, options);
  }
}

}  // namespace pixlane
