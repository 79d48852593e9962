// The name of each output, and making sure that none of them costs the user a file.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "apps/cli/run/inputs.hpp"

namespace pixlane::cli {

/// The pages of an input that are wanted: from `first` up to `end`, of `count`. A video's count is unknown, and is 0.
struct PageRange {
  int first = 0;
  int end = 1;
  int count = 1;

  /// `page` counts from 1, and 0 means all.
  static PageRange of(const OpenInput& input, int page);
};

/// Whether an output of this name is there already. A stream never is, wherever it leads.
bool is_written(const std::string& output);

class OutputNames {
 public:
  /// `others` are the further files that the run reads.
  OutputNames(const FileArguments& arguments, std::vector<std::string> others);

  [[nodiscard]] bool one_for_each_page() const { return pattern_.find("{page}") != std::string::npos; }
  [[nodiscard]] bool keeps_extension() const { return pattern_.ends_with("{ext}"); }
  /// Whether names come from the inputs, so that their folders are made as needed.
  [[nodiscard]] bool varies() const;
  [[nodiscard]] std::string name(const Input& input, int page = 0, int page_count = 1) const;

  /// Throws `UsageError` unless every page has an output of its own, which is no input. It drops an input that is
  /// listed twice and, when resuming, one that was found in a folder and is the output of another.
  void reserve(std::vector<Input>& inputs, const std::optional<ImageSpec>& raw);
  /// The same check for one name, since those of a stream's pages cannot be known beforehand. Any thread may call it.
  void check(const Input& input, const std::string& output) const;

 private:
  /// A device and an inode. It also sees through a file system that ignores letter case.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  static std::optional<FileId> id_of(const std::string& path, int standard_descriptor);
  [[nodiscard]] std::vector<std::string> names(const Input& input, const std::optional<ImageSpec>& raw) const;
  void drop_earlier_results(std::vector<Input>& inputs, const std::optional<ImageSpec>& raw) const;

  const FileArguments& arguments_;
  std::string pattern_;
  std::vector<std::string> others_;
  std::set<FileId> sources_;
  std::map<std::string, std::string> writers_;  // From each output's one true spelling to its input.
};

}  // namespace pixlane::cli
