// Running a pipeline from files to files, as `pixlane run` does. Link `pixlane::io`.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/engine.hpp"
#include "pixlane/error.hpp"
#include "pixlane/io.hpp"
#include "pixlane/video.hpp"

namespace PIXLANE_PUBLIC pixlane {
inline namespace PIXLANE_PUBLIC io {

/// The name that stands for standard input or output.
constexpr std::string_view standard_stream = "-";

/// Two results would get one name, or a result an input's.
class NameClash : public FileError {
 public:
  using FileError::FileError;
};

struct InputFile {
  std::string path;
  /// What `{dir}` stands for: its folder, seen from the named folder that holds it. For a file that was named itself,
  /// it is seen from the folder that all such files are in.
  std::string subfolder{};
  bool found_in_folder = false;
  /// If set, it is the name of its output just as it stands, in place of the one that the batch would give it.
  std::string output{};
};

struct FindOptions {
  bool recursive = false;
  /// Whether a folder's files count even if they do not look like images, as raw frames do not.
  bool any_content = false;
  /// Told of what a folder holds beside them.
  std::function<void(const std::string& message)> notice{};
};

struct FoundFiles {
  std::vector<InputFile> files;
  std::vector<std::string> failures;  ///< A message for each folder that could not be read, or held no image.
};

/// The paths, with each folder replaced by its images in the order of their names.
FoundFiles find_files(std::span<const std::string> paths, const FindOptions& options = {});

/// The reader that suits the content of a file, a pipe or `standard_stream`: exactly one of the two is set.
class InputReader {
 public:
  /// With `raw`, the content is frames of that size and format.
  InputReader(const std::string& path, const std::optional<ImageSpec>& raw, const ReadOptions& options);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;

 public:
  std::optional<ImageReader> pages;
  std::optional<VideoReader> frames;
};

/// What became of one input.
struct FileResult {
  std::string input;
  std::string output;    ///< With `{page}` left as it is.
  std::string error{};   ///< Why it was not converted; else empty.
  bool skipped = false;  ///< Whether `skip_existing` found it done.
};

/// Told when an input's work begins, and after each of its pages or frames.
struct PageProgress {
  std::string_view input;
  int done = 0;
  int total = 0;                     ///< 0 for a video.
  bool skipped = false;              ///< Of the last.
  std::optional<Timings> timings{};  ///< Of the last, if they are asked for and it was computed.
};

/// Every `step`th page from `first` to `last`, or to the end. Pages count from 0.
struct PageSpan {
  int first = 0;
  std::optional<int> last{};
  int step = 1;
};

/// The listeners, that of `reading` too, are called from several threads at once.
struct BatchOptions {
  std::vector<NamedImage> with{};
  /// Its limit on pixels holds for results too.
  ReadOptions reading{};
  /// Tiles, pyramids, progression and subsampling apply to the outputs that have them, of which there must be one.
  WriteOptions writing{};
  /// The one page to take, counted from 0; unset means all.
  std::optional<int> page{};
  /// Set if the inputs are raw frames.
  std::optional<ImageSpec> raw{};
  bool skip_existing = false;
  /// Whether a result may replace its own input.
  bool in_place = false;
  /// Files that no result may replace, such as those that `with` came from.
  std::vector<std::string> protected_files{};
  /// Whether the output's folder is made even if its name is fixed.
  bool make_folders = false;
  /// How many files are in hand at once; 0 means one for each processor.
  int files_at_once = 0;
  bool timings = false;
  std::function<void(const std::string& message)> notice{};
  std::function<void(const PageProgress& progress)> progress{};
  std::function<void(const FileResult& result)> finished{};
  /// As in `RunOptions`.
  bool shrink_on_load = false;
  /// In place of `page`: the pages to take. They are taken in the file's order, and each once.
  std::vector<PageSpan> pages{};
  /// Whether all inputs make one stack for `project`. Its outputs are then named after the first.
  bool stack = false;
  /// The most bytes that the batch takes for pixels and for work on them; 0 means what is available. A large page is
  /// streamed from decoder to encoder either way. One that cannot be brought within it fails before any work.
  std::uint64_t memory = 0;
  /// Told, again and again, how much of a page that is streamed is done, from 0 to 1.
  std::function<void(std::string_view input, double share)> progress_in_page{};
};

/// The names of the files for one of a pipeline's several results.
struct NamedOutput {
  std::string result;
  std::string output;
  bool is_table = false;  ///< It need be said only for `standard_stream`, whose name does not tell.
};

/// Inputs, each with the names of its outputs.
class FileBatch {
 public:
  /// `output` is a name that may hold `{dir}`, `{stem}`, `{ext}` and `{page}`, or a folder that ends in `/`, or
  /// `standard_stream`. Throws `NameClash` unless every page has an output of its own. It writes nothing.
  /// Tables may share a name without `{stem}` and `{page}`, and are then gathered with the columns `file` and `page`.
  FileBatch(std::vector<InputFile> inputs, const std::string& output, BatchOptions options = {});
  /// The same for a pipeline that ends in `output`. Results that are not named here are not computed.
  FileBatch(std::vector<InputFile> inputs, const std::vector<NamedOutput>& outputs, BatchOptions options = {});
  FileBatch(FileBatch&& other) noexcept;
  FileBatch& operator=(FileBatch&& other) noexcept;
  ~FileBatch();

  /// Without those that were listed twice and, when skipping, those found in a folder that are another's result.
  [[nodiscard]] const std::vector<InputFile>& inputs() const;
  /// With `{page}` left as it is. Of several outputs, the first.
  [[nodiscard]] std::string output_of(const InputFile& input) const;

  /// Gives a result for each of `inputs()`, or one for a stack. One that fails does not stop the others; only a mistake
  /// that all would meet is thrown. The images that all of a process's batches have in hand fit in half of the
  /// available memory.
  std::vector<FileResult> convert(const Engine& engine, const Pipeline& pipeline) const;

 private:
  struct PIXLANE_PRIVATE State;
  std::unique_ptr<State> state_;
};

/// `find_files`, then `FileBatch::convert`. A folder that fails gives a result with only its error.
std::vector<FileResult> convert_files(const Engine& engine, const Pipeline& pipeline,
                                      const std::vector<std::string>& paths, const std::string& output,
                                      const BatchOptions& options = {});

}  // namespace PIXLANE_PUBLIC io
}  // namespace PIXLANE_PUBLIC pixlane
