// Finding the input files, and opening one.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "apps/cli/console.hpp"
#include "apps/cli/run/run.hpp"
#include "pixlane/video.hpp"

namespace pixlane::cli {

struct Input {
  std::string path;
  /// Its folder, seen from the folder argument that holds it. For a file that was named itself, it is seen from the
  /// folder that all such files are in.
  std::string subfolder{};
  bool found_in_folder = false;
};

struct Inputs {
  std::vector<Input> files;
  /// Folders that could not be read or that held no image. Each has been reported.
  std::size_t failures = 0;
};

/// The arguments, with each folder replaced by its images in the order of their names.
Inputs find_inputs(const FileArguments& arguments, Console& console);

/// The reader that suits an input's content: exactly one of the two is set.
class OpenInput {
 public:
  /// With `raw`, the content is frames of that size and format.
  OpenInput(const std::string& path, const std::optional<ImageSpec>& raw, const ReadOptions& options);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;

 public:
  std::optional<ImageReader> pages;
  std::optional<VideoReader> frames;
};

/// The flags' options, with notices going to the console.
ReadOptions read_options(const FileArguments& arguments, Console& console);

}  // namespace pixlane::cli
